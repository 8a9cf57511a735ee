//! Reads a reply, whole or as the events of a stream.

use serde_json::{Value, json};

use crate::chat::Part;
use crate::chat::dialect::merge;
use crate::chat::json::{as_text, is_set, items};
use crate::chat::reading::{completion, tokens};

/// None for anything but an assistant's message that has this API's marks.
pub fn as_completion(reply: &Value) -> Option<Value> {
    let blocks = reply["content"]
        .as_array()
        .filter(|_| reply["role"] == "assistant")?;
    let (calls, parts): (Vec<_>, Vec<_>) =
        blocks.iter().partition(|block| block["type"] == "tool_use");
    if reply.get("stop_reason").is_none()
        && (calls.is_empty() || !items(&reply["tool_calls"]).is_empty())
    {
        return None;
    }
    let (usage, cached) = (&reply["usage"], "cache_read_input_tokens");
    let counts = [
        tokens(
            usage,
            &["input_tokens", cached, "cache_creation_input_tokens"],
        ),
        tokens(usage, &[cached]),
        tokens(usage, &["output_tokens"]),
    ];
    let message = json!({"role": "assistant", "content": parts, "tool_calls": calls});
    Some(completion(
        reply,
        message,
        reply["stop_reason"].clone(),
        counts,
    ))
}

/// The whole reply that these events make. One that broke off has the stop reason `aborted`.
pub fn assemble(events: &[Value]) -> Option<Value> {
    let start = events
        .iter()
        .find(|event| event["type"] == "message_start")?;
    let mut reply = Some(start["message"].clone()).filter(Value::is_object)?;
    let mut blocks: Vec<(&Value, Value)> = Vec::new();
    (reply["role"], reply["stop_reason"]) = ("assistant".into(), "aborted".into());
    for event in events {
        let delta = &event["delta"];
        match event["type"].as_str().unwrap_or_default() {
            "content_block_start" => blocks.push((&event["index"], event["content_block"].clone())),
            "content_block_delta" => {
                let (_, block) = blocks
                    .iter_mut()
                    .rfind(|it| *it.0 == event["index"] && it.1.is_object())?;
                for (piece, field) in [
                    ("text", "text"),
                    ("thinking", "thinking"),
                    ("partial_json", "input"),
                ] {
                    match (delta[piece].as_str(), block.get_mut(field)) {
                        (Some(more), Some(Value::String(text))) => *text += more,
                        (Some(first), _) => block[field] = first.into(),
                        (None, _) => {}
                    }
                }
            }
            "message_delta" => {
                if is_set(&delta["stop_reason"]) {
                    reply["stop_reason"] = delta["stop_reason"].clone();
                }
                let mut usage = event["usage"].clone();
                merge(&mut usage, &reply["usage"]);
                reply["usage"] = usage;
            }
            "error" => reply["error"] = event["error"].clone(),
            _ => {}
        }
    }
    reply["content"] = blocks.into_iter().map(|(_, block)| block).collect();
    Some(reply)
}

/// The text or reasoning that one event adds.
pub fn piece(event: &Value) -> Option<Part> {
    let delta = &event["delta"];
    match delta["type"].as_str()? {
        "text_delta" => Some(Part::Text(as_text(&delta["text"]))),
        "thinking_delta" => Some(Part::Reasoning(as_text(&delta["thinking"]))),
        _ => None,
    }
}
