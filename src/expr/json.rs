//! JSON values: looking inside them, and carrying them to and from minijinja.

use std::borrow::Cow;

use minijinja::Value as Jinja;
use minijinja::value::ValueKind;
use serde_json::{Number, Value};

use crate::util::files::repair_surrogates;

/// The object or array that a text holds as JSON, even if it was encoded twice.
pub fn embedded_json(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[', '"']) {
        return None;
    }
    match serde_json::from_str(&repair_surrogates(text)).ok()? {
        Value::String(inner) => embedded_json(&inner),
        value => Some(value),
    }
}

/// Follows a path of keys and indices, also into JSON that is held in a string.
pub fn walk<'a>(value: &'a Value, path: &[String]) -> Option<Cow<'a, Value>> {
    let Some((step, rest)) = path.split_first() else {
        return Some(Cow::Borrowed(value));
    };
    match value {
        // A scan's rows have only a few fields, and comparing those is quicker than hashing.
        Value::Object(fields) if fields.len() <= 8 => {
            walk(fields.iter().find(|(key, _)| *key == step)?.1, rest)
        }
        Value::Object(fields) => walk(fields.get(step)?, rest),
        Value::Array(items) => {
            let index: isize = step.parse().ok()?;
            let start = if index < 0 { items.len() } else { 0 };
            walk(items.get(start.checked_add_signed(index)?)?, rest)
        }
        Value::String(text) => match (embedded_json(text), step.parse::<isize>()) {
            (Some(inner), _) => Some(Cow::Owned(walk(&inner, path)?.into_owned())),
            (None, Ok(index)) if rest.is_empty() => {
                let letter = match usize::try_from(index) {
                    Ok(index) => text.chars().nth(index),
                    Err(_) => text.chars().nth_back(index.unsigned_abs() - 1),
                };
                Some(Cow::Owned(letter?.to_string().into()))
            }
            (None, _) => None,
        },
        _ => None,
    }
}

/// A value as a decision or another label: equal values give equal text, whatever their key order
/// or the spelling of their numbers. Null has none.
pub fn label_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(canonical(other).to_string()),
    }
}

/// With sorted keys, and each number in one spelling.
pub fn canonical(value: &Value) -> Value {
    match value {
        Value::Number(number) if number.as_str().contains(['.', 'e', 'E']) => match number.as_f64()
        {
            Some(real) if real.fract() == 0.0 && real.abs() < 9e15 => (real as i64).into(),
            Some(real) => real.into(),
            None => value.clone(),
        },
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(fields) => {
            let mut sorted: Vec<_> = fields.iter().collect();
            sorted.sort_by_key(|(key, _)| *key);
            sorted
                .into_iter()
                .map(|(key, field)| (key.clone(), canonical(field)))
                .collect()
        }
        other => other.clone(),
    }
}

pub(super) fn number_to_jinja(number: &Number) -> Jinja {
    let whole = number.as_i64().map(Jinja::from);
    whole
        .or_else(|| number.as_i128().map(Jinja::from))
        .unwrap_or_else(|| Jinja::from(number.as_str().parse().unwrap_or(f64::NAN)))
}

pub(super) fn to_jinja(value: &Value) -> Jinja {
    match value {
        Value::Null => Jinja::from(()),
        Value::Bool(flag) => Jinja::from(*flag),
        Value::Number(number) => number_to_jinja(number),
        Value::String(text) => Jinja::from(text.as_str()),
        Value::Array(items) => Jinja::from(items.iter().map(to_jinja).collect::<Vec<_>>()),
        Value::Object(fields) => Jinja::from_pairs(
            fields
                .iter()
                .map(|(key, field)| (key.as_str(), to_jinja(field))),
        ),
    }
}

pub(super) fn from_jinja(value: &Jinja) -> Value {
    match value.kind() {
        ValueKind::Undefined | ValueKind::None => Value::Null,
        _ => serde_json::to_value(value).unwrap_or(Value::Null),
    }
}
