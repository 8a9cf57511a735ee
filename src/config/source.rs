//! Places in the config's text, and the checks that many keys share.
//!
//! Errors give a file and a line but never quote the line, which may hold a key.

use std::borrow::Cow;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer};

use super::vocabulary::{self, ROW};
use crate::expr::Expr;
use crate::output::Checkout;
use crate::util::error::{Error, Result};
use crate::util::system::Program;
use crate::util::text::suggest;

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

/// The config's text and path, which every check needs to name the line of a mistake.
pub(super) struct Source<'a> {
    pub text: String,
    pub path: PathBuf,
    /// Present if this is the config of a git revision.
    pub checkout: Option<&'a Checkout>,
}

/// Checks a key only if it is given.
pub(super) fn optional<T, U>(
    key: &Option<T>,
    check: impl Fn(&T) -> Result<U>,
) -> Result<Option<U>> {
    key.as_ref().map(check).transpose()
}

pub(super) fn is_amount(number: f64) -> bool {
    number.is_finite() && number >= 0.0
}

/// Checks that the config has an arm or a task of this name. `what` says which of the two.
pub(super) fn check_known<T>(name: &str, among: &IndexMap<String, T>, what: &str) -> Result<()> {
    if among.contains_key(name) {
        return Ok(());
    }
    let hint = suggest(name, among.keys().map(String::as_str));
    Err(Error::input(format!("there is no {what} `{name}`; {hint}")))
}

impl Source<'_> {
    pub fn check_count(&self, what: &str, count: usize, most: usize) -> Result<()> {
        match count <= most {
            true => Ok(()),
            false => Err(Error::input(format!(
                "{}: it has {count} {what}, and the limit is {most}; divide it into several configs",
                self.path.display()
            ))),
        }
    }

    pub fn folder(&self) -> &Path {
        let parent = self.path.parent().filter(|it| !it.as_os_str().is_empty());
        parent.unwrap_or(Path::new("."))
    }

    /// A path from the config, as it is from the working folder.
    pub fn resolve(&self, path: &str) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }

    pub fn line(&self, offset: usize) -> usize {
        let before = self.text.bytes().take(offset);
        1 + before.filter(|byte| *byte == b'\n').count()
    }

    /// Where a value stands, as `file:line`.
    pub fn place<T>(&self, at: &At<T>) -> String {
        format!("{}:{}", self.path.display(), self.line(at.offset))
    }

    pub fn error<T>(&self, at: &At<T>, message: impl AsRef<str>) -> Error {
        self.error_at(at.offset, message.as_ref())
    }

    pub fn error_at(&self, offset: usize, message: &str) -> Error {
        Error::input(message).at(self.place(&At { value: (), offset }))
    }

    /// States `rule` at a value's line unless it `holds`.
    pub fn require<T>(&self, holds: bool, at: &At<T>, rule: &str) -> Result<()> {
        holds.then_some(()).ok_or_else(|| self.error(at, rule))
    }

    /// States `rule` at a key's line if the key is given although it is not `allowed`.
    pub fn only_if<T>(&self, allowed: bool, key: &Option<At<T>>, rule: &str) -> Result<()> {
        key.iter()
            .try_for_each(|key| self.require(allowed, key, rule))
    }

    /// The value of a key, if it is given. One that fails `test` breaks `rule`.
    pub fn valid<T: Copy>(
        &self,
        key: &Option<At<T>>,
        test: fn(T) -> bool,
        rule: &str,
    ) -> Result<Option<T>> {
        let value = key.as_deref().copied();
        self.only_if(value.is_none_or(test), key, rule)?;
        Ok(value)
    }

    pub fn amount(&self, key: &Option<At<f64>>, name: &str) -> Result<Option<f64>> {
        self.valid(key, is_amount, &format!("`{name}` is a number from 0 up"))
    }

    pub fn share(&self, key: &Option<At<f64>>, default: f64) -> Result<f64> {
        let share = key.as_deref().copied().unwrap_or(default);
        let rule = format!("{share} is not a share; write it between 0 and 1, as 0.05 for 5%");
        self.only_if((0.0..=1.0).contains(&share), key, &rule)?;
        Ok(share)
    }

    pub fn timeout(&self, key: &Option<At<f64>>, default: Duration) -> Result<Duration> {
        let is_time = |seconds| Duration::try_from_secs_f64(seconds).is_ok_and(|it| !it.is_zero());
        let seconds = self.valid(key, is_time, "`timeout` is a number of seconds above 0")?;
        Ok(seconds.map_or(default, Duration::from_secs_f64))
    }

    pub fn program(&self, words: &At<Vec<String>>) -> Result<Program> {
        let rule = "a command is a program and its arguments, as a list";
        let program = Program::new(words, self.folder()).ok_or_else(|| self.error(words, rule))?;
        Ok(program.with_variables(self.checkout.map_or(Ok(Vec::new()), Checkout::variables)?))
    }

    /// Compiles an expression that may use only the given names.
    pub fn expr(&self, text: &At<String>, names: &[&str]) -> Result<Expr> {
        vocabulary::check(Expr::compile(text, &self.place(text))?, names, false)
    }

    /// Compiles such an expression whose value is taken as true or false.
    pub fn condition(&self, text: &At<String>, names: &[&str]) -> Result<Expr> {
        vocabulary::check(Expr::compile(text, &self.place(text))?, names, true)
    }

    /// Compiles a table of such expressions.
    pub fn exprs(
        &self,
        texts: &IndexMap<String, At<String>>,
        names: &[&str],
    ) -> Result<IndexMap<String, Expr>> {
        let compile = |(key, text): (&String, _)| Ok((key.clone(), self.expr(text, names)?));
        texts.iter().map(compile).collect()
    }

    /// Compiles an optional expression that sees only the row, as most keys are.
    pub fn of_row(&self, key: &Option<At<String>>) -> Result<Option<Expr>> {
        optional(key, |text| self.expr(text, ROW))
    }
}
