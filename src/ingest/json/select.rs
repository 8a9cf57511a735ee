//! Checks a whole row's syntax, and builds values only for the fields that are wanted.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::repair::{MAX_DEPTH, is_too_deep, without_non_finite_numbers};
use super::skim::Skimmer;
use super::strings::backslashes;
use crate::ingest::refill::Refill;
use crate::ingest::selection::Selection;
use crate::util::files::{is_large_json, parse_json, repair_surrogates};

pub struct Parsed<'a> {
    /// The row as strict JSON.
    pub json: Cow<'a, str>,
    pub had_lone_surrogate: bool,
}

/// Keeps its buffers from row to row.
#[derive(Default)]
pub struct Parser {
    skimmer: Skimmer,
    unescaped: String,
}

impl Parser {
    /// Puts the wanted fields in `row`. The same rows are accepted whatever is `wanted`; an error
    /// says why not, without the row's text.
    pub fn parse<'a>(
        &mut self,
        text: &'a str,
        wanted: &Selection,
        row: &mut Value,
    ) -> Result<Parsed<'a>, String> {
        if wanted.is_whole() || self.parse_quickly(text, wanted, row).is_none() {
            return parse_leniently(text, wanted, row);
        }
        Ok(Parsed {
            json: Cow::Borrowed(text),
            had_lone_surrogate: false,
        })
    }

    fn parse_quickly(&mut self, text: &str, wanted: &Selection, row: &mut Value) -> Option<()> {
        let members = self.skimmer.skim(text, wanted)?;
        let mut row = Refill::new(row);
        for ((name, wanted), range) in wanted.fields().iter().zip(members) {
            let Some(range) = range else { continue };
            let json = text.get(range.clone())?;
            match plain_string(json, &mut self.unescaped) {
                Some(text) => row.write_text(name, text),
                None => row
                    .write(name, |value| select(json, wanted).map(|new| *value = new))
                    .ok()?,
            }
        }
        Some(())
    }
}

/// The text of a JSON string that has only the commonest escapes.
pub(super) fn plain_string<'a>(json: &'a str, buffer: &'a mut String) -> Option<&'a str> {
    let text = json.strip_prefix('"')?.strip_suffix('"')?;
    buffer.clear();
    let mut copied = 0;
    for at in backslashes(text.as_bytes()) {
        if at >= copied {
            buffer.push_str(&text[copied..at]);
            buffer.push(match text.as_bytes().get(at + 1)? {
                b'"' => '"',
                b'\\' => '\\',
                b'n' => '\n',
                _ => return None,
            });
            copied = at + 2;
        }
    }
    if copied == 0 {
        return Some(text);
    }
    buffer.push_str(&text[copied..]);
    Some(buffer)
}

fn parse_leniently<'a>(
    text: &'a str,
    wanted: &Selection,
    row: &mut Value,
) -> Result<Parsed<'a>, String> {
    if is_too_deep(text) {
        return Err(format!("it nests deeper than the limit of {MAX_DEPTH}"));
    }
    let mut json = repair_surrogates(text);
    let had_lone_surrogate = matches!(json, Cow::Owned(_));
    let mut fields = select(&json, wanted);
    if fields.is_err()
        && let Some(repaired) = without_non_finite_numbers(&json)
    {
        fields = select(&repaired, wanted);
        json = Cow::Owned(repaired);
    }
    *row = fields.map_err(|error| describe(&error))?;
    Ok(Parsed {
        json,
        had_lone_surrogate,
    })
}

/// Reads JSON that a row holds in a string, as leniently as the row itself.
pub fn parse_whole(text: &str) -> Option<Value> {
    let mut value = Value::Null;
    parse_leniently(text, &Selection::WHOLE, &mut value).ok()?;
    Some(value)
}

fn describe(error: &serde_json::Error) -> String {
    if error.is_eof() {
        return "the JSON is cut off".to_owned();
    }
    let text = error.to_string();
    let cause = text.split(" at line ").next().unwrap_or_default();
    match error.line() {
        _ if error.is_data() => cause.to_owned(),
        0 | 1 => format!("not JSON: {cause} at byte {}", error.column()),
        line => format!("not JSON: {cause} in the row's line {line}"),
    }
}

fn select(json: &str, wanted: &Selection) -> serde_json::Result<Value> {
    if wanted.is_whole() || !json.starts_with('{') {
        return parse_json(json);
    }
    let mut parser = serde_json::Deserializer::from_str(json);
    let fields = parser.deserialize_map(WantedFields(wanted, is_large_json(json)))?;
    parser.end()?;
    Ok(Value::Object(fields))
}

/// In large JSON each member's size is checked before it is parsed.
struct WantedFields<'a>(&'a Selection, bool);

impl<'de> Visitor<'de> for WantedFields<'_> {
    type Value = Map<String, Value>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut fields = Map::with_capacity(self.0.fields().len());
        while let Some(Key(name)) = members.next_key()? {
            let Some(wanted) = self.0.get(&name) else {
                members.next_value::<IgnoredAny>()?;
                continue;
            };
            let value = if wanted.is_whole() && !self.1 {
                members.next_value()?
            } else {
                let part: &RawValue = members.next_value()?;
                select(part.get(), wanted).map_err(serde::de::Error::custom)?
            };
            fields.insert(name.into_owned(), value);
        }
        Ok(fields)
    }
}

/// serde borrows a `Cow` from the text only where it is a field.
#[derive(Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Escapes at every offset in a chunk, and each way to get a number or a bracket wrong.
    #[test]
    fn the_quick_way_takes_exactly_the_rows_that_serde_json_takes() {
        let in_strings = r#"a é \ \\ \" \n \t \x " \u00e9 \ud83d \ude00 \ud83d\ude00 \u12"#;
        let in_values = r#"0 1 - . e + [ ] { } , : "k": true nul "" [1]"#;
        let mut wanted = Selection::default();
        wanted.add(&["a"]);
        let (mut parser, mut row, mut taken) = (Parser::default(), Value::Null, 0);
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for round in 0..20_000 {
            let (pieces, quote) = [(in_strings, "\""), (in_values, "")][round % 2];
            let pieces: Vec<&str> = pieces.split(' ').chain([" ", "\t"]).collect();
            let count = random.random_range(1..5);
            let inner: String = (0..count)
                .map(|_| *pieces.choose(&mut random).unwrap())
                .collect();
            let (padding, key) = (
                "x".repeat(random.random_range(0..70)),
                ["a", "b"][round / 2 % 2],
            );
            let text = format!(r#"{{"{padding}": 0, "{key}": {quote}{inner}{quote}}}"#);

            let expected = serde_json::from_str::<Value>(&text).ok();
            let quick = parser.parse_quickly(&text, &wanted, &mut row);
            let field = |row: &Value| row.get("a").cloned();
            assert_eq!(
                quick.map(|()| field(&row)),
                expected.as_ref().map(field),
                "{text}"
            );
            taken += usize::from(quick.is_some());
        }
        assert!(taken > 2000, "{taken}");
    }
}
