//! From the config's text to its raw types, with serde's errors put in the user's terms.

use serde::de::DeserializeOwned;
use toml::de::DeTable;

use super::source::Source;
use super::variables;
use crate::util::error::{Error, Result};
use crate::util::text::{invisible_space, suggest};

pub(super) fn deserialize<T: DeserializeOwned>(source: &Source) -> Result<T> {
    let table = DeTable::parse(&source.text).map_err(|error| explain(&error, source))?;
    let values = variables::expand_all(table.get_ref(), source)?;
    // A lone `${VAR}` is tried as a number or a boolean, and is text where that does not fit.
    let mut as_text = Vec::new();
    loop {
        let mut expanded = table.clone();
        let retyped = variables::substitute(expanded.get_mut(), &values, &as_text);
        match T::deserialize(toml::de::Deserializer::from(expanded)) {
            Ok(value) => return Ok(value),
            Err(error) => match error.span().filter(|span| retyped.contains(&span.start)) {
                Some(span) => as_text.push(span.start),
                None => return Err(explain(&error, source)),
            },
        }
    }
}

/// serde gives no kind of error, so its message is all that there is to go by.
fn explain(error: &toml::de::Error, source: &Source) -> Error {
    let offset = error.span().map_or(0, |span| span.start);
    let line = source.text.lines().nth(source.line(offset) - 1);
    let (line, message) = (line.unwrap_or_default(), error.message().trim());
    let mut names = message.split('`').skip(1).step_by(2);
    let name = names.next().unwrap_or_default();
    let (found, expected) = message.rsplit_once(", expected ").unwrap_or_default();
    let mut text = if message.starts_with("unknown field") {
        let quotes = dotted_name_hint(&source.text, line, offset);
        format!("unknown key `{name}`; {}{quotes}", suggest(name, names))
    } else if message.starts_with("unknown variant") {
        let hint = suggest(name, names);
        format!("`{name}` is not one of the choices; {hint}")
    } else if message.starts_with("missing field") {
        format!("this table needs the key `{name}`")
    } else if let Some(found) = found.strip_prefix("invalid type: ") {
        // The found value is left out, since it may be a key.
        let kind = found.split(['"', '`']).next().unwrap_or_default().trim();
        format!("expected {} here, not {}", plain(expected), plain(kind))
    } else if found.starts_with("invalid value") {
        format!("expected {} here", plain(expected))
    } else {
        message.to_owned()
    };
    if line.contains(['“', '”', '‘', '’']) {
        text += "; this line has curly quotes, and TOML needs straight ones";
    }
    source.error_at(offset, &(text + invisible_space(line)))
}

/// TOML reads `[arms.qwen3.5]` as two nested tables, of which the second is an unknown key.
fn dotted_name_hint(text: &str, line: &str, offset: usize) -> &'static str {
    let (before, after) = text.split_at_checked(offset).unwrap_or_default();
    let is_decimal = before.ends_with('.') && after.starts_with(|it: char| it.is_ascii_digit());
    match line.trim_start().starts_with('[') && is_decimal {
        true => "; a name with a dot in it needs quotes, as in [arms.\"qwen3.5\"]",
        false => "",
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
