//! Production text, cut to what a report can show.

use std::collections::HashMap;

use serde_json::Value;

use super::{Case, Request};

/// A chat message's text, whether its content is text or a list of parts.
pub fn content_text(message: &Value) -> String {
    match &message["content"] {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts
            .iter()
            .filter_map(|part| part["text"].as_str())
            .collect(),
        other => other.to_string(),
    }
}

impl Case {
    /// What the model was answering: the last message of the request or the logged one, else the row.
    pub fn input(&self, request: Option<&Request>) -> String {
        let body =
            request.and_then(|request| serde_json::from_str::<Value>(request.body.get()).ok());
        let messages = body.as_ref().unwrap_or(&self.row["request"])["messages"].as_array();
        let last = messages.and_then(|messages| messages.last());
        last.and_then(message_text)
            .unwrap_or_else(|| row_text(&self.row))
    }
}

/// A field a line, with its text unquoted.
fn row_text(row: &Value) -> String {
    let line = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name}: {text}"),
        other => format!("{name}: {other}"),
    };
    let fields = row.as_object().into_iter().flatten();
    fields.map(line).collect::<Vec<_>>().join("\n")
}

/// A chat message's content, with a word in place of each attachment.
pub fn message_text(message: &Value) -> Option<String> {
    let part_text = |part: &Value| match (part["text"].as_str(), part["type"].as_str()) {
        (Some(text), _) => text.to_owned(),
        (None, kind) => format!("[{}]", kind.unwrap_or("attachment")),
    };
    match &message["content"] {
        Value::String(text) => Some(text.clone()),
        Value::Array(parts) => Some(parts.iter().map(part_text).collect::<Vec<_>>().join("\n")),
        _ => None,
    }
}

impl Request {
    /// One request for each task and id, which shows what the case asked.
    pub fn by_case(requests: &[Self]) -> HashMap<(&str, &str), &Self> {
        let earliest_last = requests.iter().rev();
        earliest_last
            .map(|request| ((request.task.as_str(), request.id.as_str()), request))
            .collect()
    }
}
