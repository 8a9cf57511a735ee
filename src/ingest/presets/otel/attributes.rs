//! OpenTelemetry's wrapped values, and the lists that instrumentations flatten into dotted keys.

use serde_json::{Map, Value};

use crate::ingest::presets::values::{into_items, take};

/// Flattened keys are a few steps deep; this only bounds the work on a strange one.
const MAX_STEPS: usize = 16;

/// From a list of `{key, value}` to an object.
pub fn plain_attributes(pairs: Value) -> Value {
    let pair = |pair: Value| {
        let (mut name, mut value) = (String::new(), Value::Null);
        for (key, field) in into_fields(pair) {
            match (key.as_str(), field) {
                ("key", Value::String(text)) => name = text,
                ("value", wrapped) => value = plain_value(wrapped),
                _ => {}
            }
        }
        (name, value)
    };
    into_items(pairs).into_iter().map(pair).collect()
}

pub fn plain_value(wrapped: Value) -> Value {
    let Some((kind, mut value)) = into_fields(wrapped).find(|(_, value)| !value.is_null()) else {
        return Value::Null;
    };
    match (kind.as_str(), &value) {
        ("arrayValue", _) => into_items(take(&mut value, "values"))
            .into_iter()
            .map(plain_value)
            .collect(),
        ("kvlistValue", _) => plain_attributes(take(&mut value, "values")),
        ("intValue", Value::String(digits)) => digits.parse().map_or(Value::Null, Value::Number),
        _ => value,
    }
}

fn into_fields(object: Value) -> impl Iterator<Item = (String, Value)> {
    match object {
        Value::Object(fields) => fields.into_iter(),
        _ => Map::new().into_iter(),
    }
}

/// The tree under `prefix`: `prefix.0.role` is `[{"role": ..}]`. A gap in a list is a null.
pub fn unflattened(attributes: &Value, prefix: &str) -> Value {
    let mut tree = Value::Null;
    for (key, value) in attributes.as_object().into_iter().flatten() {
        let Some(path) = key
            .strip_prefix(prefix)
            .and_then(|rest| rest.strip_prefix('.'))
        else {
            continue;
        };
        let mut place = &mut tree;
        for step in path.splitn(MAX_STEPS, '.') {
            if !place.is_object() {
                *place = Map::new().into();
            }
            place = &mut place[step];
        }
        *place = value.clone();
    }
    with_lists(tree)
}

fn with_lists(tree: Value) -> Value {
    let Value::Object(mut fields) = tree else {
        return tree;
    };
    if fields.is_empty() || fields.keys().any(|key| key.parse::<usize>().is_err()) {
        return fields
            .into_iter()
            .map(|(key, field)| (key, with_lists(field)))
            .collect();
    }
    let indices = 0..fields.len();
    let item = |index: usize| fields.get_mut(&index.to_string()).map(Value::take);
    indices
        .map(item)
        .map(|item| with_lists(item.unwrap_or_default()))
        .collect()
}
