//! The config's text: parsing it, and pointing at places in it.
//!
//! Errors give a file and a line but never quote the line, which may hold a key.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use toml::de::DeTable;

use super::variables;
use crate::expr::Expr;
use crate::util::error::{Error, Result};
use crate::util::system::Program;
use crate::util::text::{invisible_space, suggest};

/// A value and where it stands in the config.
#[derive(Debug, Clone)]
pub(super) struct At<T> {
    pub value: T,
    pub offset: usize,
}

impl<T> At<T> {
    /// Another value at the same place, such as the default for a key that a table lacks.
    pub fn with<U>(&self, value: U) -> At<U> {
        At {
            value,
            offset: self.offset,
        }
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = toml::Spanned::<T>::deserialize(deserializer)?;
        Ok(Self {
            offset: spanned.span().start,
            value: spanned.into_inner(),
        })
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

pub(super) struct Source<'a> {
    text: &'a str,
    path: &'a Path,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, path: &'a Path) -> Self {
        Self { text, path }
    }

    pub fn folder(&self) -> &'a Path {
        let parent = self
            .path
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty());
        parent.unwrap_or(Path::new("."))
    }

    /// A path from the config, as it is from the working folder.
    pub fn resolve(&self, path: &str) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }

    pub fn file(&self) -> String {
        self.path.display().to_string()
    }

    pub fn line(&self, offset: usize) -> usize {
        1 + self
            .text
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count()
    }

    /// `file:line`.
    pub fn place<T>(&self, at: &At<T>) -> String {
        format!("{}:{}", self.file(), self.line(at.offset))
    }

    pub fn error<T>(&self, at: &At<T>, message: impl Display) -> Error {
        self.error_at(at.offset, message)
    }

    pub fn error_at(&self, offset: usize, message: impl Display) -> Error {
        Error::input(format!("{}:{}: {message}", self.file(), self.line(offset)))
    }

    /// Compiles an expression that may use only the given names.
    pub fn expr(&self, text: &At<String>, names: &[&str]) -> Result<Expr> {
        self.compile(text, names, false)
    }

    /// The same for one that is taken as true or false.
    pub fn condition(&self, text: &At<String>, names: &[&str]) -> Result<Expr> {
        self.compile(text, names, true)
    }

    pub fn optional_condition(
        &self,
        text: &Option<At<String>>,
        names: &[&str],
    ) -> Result<Option<Expr>> {
        text.as_ref()
            .map(|text| self.condition(text, names))
            .transpose()
    }

    fn compile(&self, text: &At<String>, names: &[&str], is_condition: bool) -> Result<Expr> {
        let expr = Expr::compile(text, &self.place(text))?;
        super::vocabulary::check(&expr, names, is_condition)?;
        Ok(expr)
    }

    pub fn optional_expr(&self, text: &Option<At<String>>, names: &[&str]) -> Result<Option<Expr>> {
        text.as_ref().map(|text| self.expr(text, names)).transpose()
    }

    pub fn program(&self, words: &At<Vec<String>>) -> Result<Program> {
        let rule = "a command is a program and its arguments, as a list";
        Program::new(words, self.folder()).ok_or_else(|| self.error(words, rule))
    }

    pub fn optional_program(&self, words: &Option<At<Vec<String>>>) -> Result<Option<Program>> {
        words.as_ref().map(|words| self.program(words)).transpose()
    }

    pub fn timeout(&self, given: &Option<At<f64>>, default: Duration) -> Result<Duration> {
        let Some(seconds) = given else {
            return Ok(default);
        };
        let timeout = Duration::try_from_secs_f64(seconds.value).ok();
        timeout
            .filter(|timeout| !timeout.is_zero())
            .ok_or_else(|| self.error(seconds, "`timeout` is a number of seconds above 0"))
    }

    /// A share between 0 and 1, or the default.
    pub fn share(&self, given: &Option<At<f64>>, default: f64) -> Result<f64> {
        match given {
            Some(share) if !(0.0..=1.0).contains(&share.value) => Err(self.error(
                share,
                format!(
                    "{} is not a share; write it between 0 and 1, as 0.05 for 5%",
                    share.value
                ),
            )),
            Some(share) => Ok(share.value),
            None => Ok(default),
        }
    }

    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        let table = DeTable::parse(self.text).map_err(|error| self.explain(&error))?;
        let values = variables::expand_all(table.get_ref(), self)?;
        // A lone `${VAR}` is tried as a number or a boolean, and is text where that does not fit.
        let mut as_text = Vec::new();
        loop {
            let mut expanded = table.clone();
            let retyped = variables::substitute(expanded.get_mut(), &values, &as_text);
            match T::deserialize(toml::de::Deserializer::from(expanded)) {
                Ok(value) => return Ok(value),
                Err(error) => match error.span().filter(|span| retyped.contains(&span.start)) {
                    Some(span) => as_text.push(span.start),
                    None => return Err(self.explain(&error)),
                },
            }
        }
    }

    fn explain(&self, error: &toml::de::Error) -> Error {
        let offset = error.span().map_or(0, |span| span.start);
        let message = error.message().trim();
        let mut names = message.split('`').skip(1).step_by(2);
        let explained = if message.starts_with("unknown field") {
            let key = names.next().unwrap_or_default();
            format!(
                "unknown key `{key}`; {}{}",
                suggest(key, names),
                self.dotted_name_hint(offset)
            )
        } else if message.starts_with("unknown variant") {
            let value = names.next().unwrap_or_default();
            format!(
                "`{value}` is not one of the choices; {}",
                suggest(value, names)
            )
        } else if message.starts_with("missing field") {
            format!(
                "this table needs the key `{}`",
                names.next().unwrap_or_default()
            )
        } else if let Some((found, expected)) = message.rsplit_once(", expected ") {
            // The found value is left out, since it may be a key.
            let kind = found
                .trim_start_matches("invalid type: ")
                .split(['"', '`'])
                .next();
            match found.starts_with("invalid type") {
                true => format!(
                    "expected {} here, not {}",
                    plain(expected),
                    plain(kind.unwrap_or_default().trim())
                ),
                false if found.starts_with("invalid value") => {
                    format!("expected {} here", plain(expected))
                }
                false => message.to_owned(),
            }
        } else {
            message.to_owned()
        };
        let line = self
            .text
            .lines()
            .nth(self.line(offset) - 1)
            .unwrap_or_default();
        let quotes = match line.contains(['“', '”', '‘', '’']) {
            true => "; this line has curly quotes, and TOML needs straight ones",
            false => "",
        };
        self.error_at(offset, explained + quotes + invisible_space(line))
    }

    /// `[arms.qwen3.5]` is two nested tables.
    fn dotted_name_hint(&self, offset: usize) -> &'static str {
        let line = self
            .text
            .lines()
            .nth(self.line(offset) - 1)
            .unwrap_or_default();
        let follows_dot = self
            .text
            .get(..offset)
            .is_some_and(|before| before.ends_with('.'));
        let is_digit = self
            .text
            .as_bytes()
            .get(offset)
            .is_some_and(u8::is_ascii_digit);
        match line.trim_start().starts_with('[') && follows_dot && is_digit {
            true => "; a name with a dot in it needs quotes, as in [arms.\"qwen3.5\"]",
            false => "",
        }
    }
}

/// serde's word for a type, in the user's terms.
fn plain(kind: &str) -> &str {
    match kind {
        "u64" | "u32" | "u16" | "usize" => "a whole number from 0 up",
        "a nonzero usize" | "a nonzero u64" | "a nonzero u32" => "a whole number from 1 up",
        "f64" | "floating point" | "integer" => "a number",
        "a string" | "string" => "text in quotes",
        "a sequence" | "sequence" => "a list (`[...]`, or tables under `[[...]]`)",
        "a map" | "map" => "a table",
        "boolean" => "a boolean",
        _ if kind.starts_with("struct ") => "a table",
        other => other,
    }
}
