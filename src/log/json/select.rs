//! Checks a whole row's syntax, and builds values only for the fields that are wanted.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::repair::{MAX_DEPTH, is_too_deep, without_lone_surrogates, without_non_finite_numbers};
use crate::log::selection::Selection;

pub struct Parsed<'a> {
    /// The wanted fields.
    pub fields: Value,
    /// The row as strict JSON.
    pub json: Cow<'a, str>,
    pub had_lone_surrogate: bool,
}

/// Accepts and refuses the same rows whatever is `wanted`. An error says why, without the row's text.
pub fn parse<'a>(text: &'a str, wanted: &Selection) -> Result<Parsed<'a>, String> {
    if is_too_deep(text) {
        return Err(format!("it nests deeper than the limit of {MAX_DEPTH}"));
    }
    let mut json = without_lone_surrogates(text);
    let had_lone_surrogate = matches!(json, Cow::Owned(_));
    let mut fields = select(&json, wanted);
    if fields.is_err()
        && let Some(mended) = without_non_finite_numbers(&json)
    {
        fields = select(&mended, wanted);
        json = Cow::Owned(mended);
    }
    Ok(Parsed {
        fields: fields.map_err(|error| describe(&error))?,
        json,
        had_lone_surrogate,
    })
}

/// Reads JSON that a row holds in a string, as leniently as the row itself.
pub fn parse_whole(text: &str) -> Option<Value> {
    parse(text, &Selection::WHOLE).ok().map(|row| row.fields)
}

fn describe(error: &serde_json::Error) -> String {
    if error.is_eof() {
        return "the JSON is cut off".to_owned();
    }
    let text = error.to_string();
    let cause = text.split(" at line ").next().unwrap_or_default();
    match error.line() {
        0 | 1 => format!("not JSON: {cause} at byte {}", error.column()),
        line => format!("not JSON: {cause} in the row's line {line}"),
    }
}

fn select(json: &str, wanted: &Selection) -> serde_json::Result<Value> {
    if wanted.is_whole() || !json.starts_with('{') {
        return serde_json::from_str(json);
    }
    let mut parser = serde_json::Deserializer::from_str(json);
    let fields = parser.deserialize_map(WantedFields(wanted))?;
    parser.end()?;
    Ok(Value::Object(fields))
}

struct WantedFields<'a>(&'a Selection);

impl<'de> Visitor<'de> for WantedFields<'_> {
    type Value = Map<String, Value>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut fields = Map::with_capacity(self.0.fields().len());
        while let Some(position) = members.next_key_seed(FieldPosition(self.0))? {
            let Some((name, wanted)) = position.map(|at| &self.0.fields()[at]) else {
                members.next_value::<IgnoredAny>()?;
                continue;
            };
            let value = if wanted.is_whole() {
                members.next_value()?
            } else {
                let part: &RawValue = members.next_value()?;
                select(part.get(), wanted).map_err(serde::de::Error::custom)?
            };
            fields.insert(name.clone(), value);
        }
        Ok(fields)
    }
}

/// Reads a key without keeping it.
struct FieldPosition<'a>(&'a Selection);

impl<'de> DeserializeSeed<'de> for FieldPosition<'_> {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, key: D) -> Result<Self::Value, D::Error> {
        key.deserialize_str(self)
    }
}

impl Visitor<'_> for FieldPosition<'_> {
    type Value = Option<usize>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(self.0.position(key))
    }
}
