//! Reads JSON from servers and loggers, which differ in how they write a field that has no value.

use serde_json::Value;

/// "Unset" is written as null, as empty text, or not at all.
pub fn is_set(value: &Value) -> bool {
    !value.is_null() && value != ""
}

/// The value of the first of `keys` that is set, or else null.
pub fn first<'a>(object: &'a Value, keys: &[&str]) -> &'a Value {
    // Most objects here have a few fields, and comparing those is quicker than hashing.
    let field = |key: &&str| match object {
        Value::Object(fields) if fields.len() <= 16 => {
            fields.iter().find(|(own, _)| own == key).map(|it| it.1)
        }
        other => other.get(key),
    };
    let mut values = keys.iter().filter_map(field);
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

/// The role and the text of a message that has nothing else. Most are such, and mean the same everywhere.
pub fn plain_message(message: &Value) -> Option<(&str, &str)> {
    let (mut role, mut text) = (None, None);
    for (key, value) in message.as_object()? {
        match key.as_str() {
            "role" => role = value.as_str(),
            "content" => text = value.as_str(),
            _ if !is_filled(value) => {}
            _ => return None,
        }
    }
    role.zip(text)
}

/// Whether it is set, and no empty list or object.
pub fn is_filled(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        other => is_set(other),
    }
}
