//! Chat messages as JSON, in logs, requests and replies.

use serde_json::Value;

use super::{Reply, StopReason, ToolCall};
use crate::expr::embedded_json;

impl Reply {
    /// Reads text, JSON already parsed, an assistant message or a whole chat completion.
    ///
    /// Null and empty text are no answer: a table cannot tell them apart.
    pub fn from_value(value: &Value) -> Option<Reply> {
        let text = match value {
            Value::Null => return None,
            Value::String(text) if text.is_empty() => return None,
            Value::String(text) => {
                let wrapped = text
                    .contains("assistant")
                    .then(|| embedded_json(text))
                    .flatten();
                if let Some(reply) = wrapped.as_ref().and_then(from_chat) {
                    return Some(reply);
                }
                text.clone()
            }
            other => match from_chat(other) {
                Some(reply) => return Some(reply),
                None => other.to_string(),
            },
        };
        Some(Reply {
            text,
            ..Reply::default()
        })
    }
}

impl StopReason {
    /// None where the reason tells of nothing amiss.
    pub fn of_logged(finish_reason: &Value) -> Option<Self> {
        match finish_reason.as_str()? {
            "length" => Some(Self::CutOff),
            "content_filter" => Some(Self::Declined),
            _ => None,
        }
    }
}

fn from_chat(value: &Value) -> Option<Reply> {
    let choice = value
        .pointer("/choices/0")
        .filter(|choice| choice["message"].is_object());
    let message = choice.map_or(value, |choice| &choice["message"]);
    let has_parts = ["content", "tool_calls"]
        .iter()
        .any(|key| message.get(key).is_some());
    if choice.is_none() && !(message["role"] == "assistant" && has_parts) {
        return None;
    }
    let text = content_text(message);
    let calls = message["tool_calls"].as_array().into_iter().flatten();
    let tool_calls = calls.map(|call| {
        let function = call.get("function").unwrap_or(call);
        ToolCall {
            name: as_text(&function["name"]),
            arguments: as_text(&function["arguments"]),
        }
    });
    let ending = match choice.and_then(|choice| StopReason::of_logged(&choice["finish_reason"])) {
        Some(ending) => ending,
        _ if !as_text(&message["refusal"]).is_empty() => StopReason::Declined,
        _ => StopReason::Finished,
    };
    Some(Reply {
        text,
        tool_calls: tool_calls.collect(),
        ending,
        ..Reply::default()
    })
}

pub fn is_a_conversation(messages: &Value) -> bool {
    let has_a_role = |message: &Value| message["role"].is_string();
    let list = messages.as_array();
    list.is_some_and(|list| !list.is_empty() && list.iter().all(has_a_role))
}

/// The pieces of text in a message's content, whether that is text or a list of parts.
pub fn text_parts(content: &Value) -> impl Iterator<Item = &str> {
    let parts = content.as_array().into_iter().flatten();
    parts
        .map(|part| &part["text"])
        .chain([content])
        .filter_map(Value::as_str)
}

/// A message's text. Content that a logger parsed as JSON is text again.
pub fn content_text(message: &Value) -> String {
    match &message["content"] {
        parts @ Value::Array(_) => text_parts(parts).collect(),
        other => as_text(other),
    }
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

/// Text as it is, and JSON that a logger parsed as text again.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
