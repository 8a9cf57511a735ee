//! What a case asked, for people to read.

use std::collections::HashMap;

use serde_json::Value;

use super::{Case, Request, message_text};

impl Case {
    /// The messages of the request, or else the logged ones.
    pub fn messages(&self, request: Option<&Request>) -> Vec<Value> {
        let body =
            request.and_then(|request| serde_json::from_str::<Value>(request.body.get()).ok());
        let messages = body.as_ref().unwrap_or(&self.row["request"])["messages"].as_array();
        messages.cloned().unwrap_or_default()
    }

    /// What the model was answering: the last of those messages, else the row.
    pub fn input(&self, request: Option<&Request>) -> String {
        let last = self.messages(request).last().and_then(message_text);
        last.unwrap_or_else(|| row_text(&self.row))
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

impl Request {
    /// One request for each task and id, which shows what the case asked.
    pub fn by_case(requests: &[Self]) -> HashMap<(&str, &str), &Self> {
        let earliest_last = requests.iter().rev();
        earliest_last
            .map(|request| ((request.task.as_str(), request.id.as_str()), request))
            .collect()
    }
}
