//! Reads values that one export has as JSON and another as text in a cell.

use std::borrow::Cow;

use serde_json::Value;

pub use crate::chat::json::{as_text, first, is_filled, is_set, items};
use crate::expr::{embedded_json, label_of};
use crate::ingest::json::parse_whole;
use crate::ingest::time::{from_epoch, parse_time};

/// The list or object that text holds, even if it was encoded twice; any other value is itself.
pub fn decoded(value: &Value) -> Cow<'_, Value> {
    let inner = |text: &str| {
        let lenient = || text.starts_with(['{', '[']).then(|| parse_whole(text))?;
        embedded_json(text).or_else(lenient)
    };
    let inner = value.as_str().and_then(inner);
    inner.map_or(Cow::Borrowed(value), Cow::Owned)
}

/// The thread that an application named, in its own record or in the metadata that it gave a logger.
pub fn thread(object: &Value) -> Option<String> {
    label(first(
        object,
        &["thread_id", "session_id", "conversation_id"],
    ))
}

pub fn has_keys(object: &Value, keys: &[&str]) -> bool {
    keys.iter().all(|key| object.get(key).is_some())
}

pub fn into_items(list: Value) -> Vec<Value> {
    match list {
        Value::Array(items) => items,
        _ => Vec::new(),
    }
}

/// Takes a field out of what may not be an object.
pub fn take(object: &mut Value, key: &str) -> Value {
    object.get_mut(key).map(Value::take).unwrap_or_default()
}

/// An id or a name.
pub fn label(value: &Value) -> Option<String> {
    label_of(value).filter(|label| !label.is_empty())
}

pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

pub fn count(value: &Value) -> Option<u64> {
    number(value)
        .filter(|count| *count >= 0.0)
        .map(|count| count as u64)
}

pub fn time(value: &Value) -> Option<f64> {
    match value {
        Value::String(text) => parse_time(text, None).ok(),
        other => other.as_f64().map(from_epoch),
    }
}

/// To the microsecond, which is all that the difference of two such times holds.
pub fn seconds_between(start: &Value, end: &Value) -> Option<f64> {
    Some(((time(end)? - time(start)?) * 1e6).round() / 1e6)
}
