//! Reads JSON from servers and loggers, which differ in how they write a field that has no value.

use serde_json::Value;

/// "Unset" is written as null, as empty text, or not at all.
pub fn is_set(value: &Value) -> bool {
    !value.is_null() && value != ""
}

/// The value of the first of `keys` that is set, or else null.
pub fn first<'a>(object: &'a Value, keys: &[&str]) -> &'a Value {
    let mut values = keys.iter().map(|key| &object[key]);
    values.find(|value| is_set(value)).unwrap_or(&Value::Null)
}

/// The items of a list. Any other value has none.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Text as it is, and JSON that a logger parsed as text again.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
