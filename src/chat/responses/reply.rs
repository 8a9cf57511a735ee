//! Reads a reply, whole or as the events of a stream.

use serde_json::{Value, json};

use crate::chat::Part;
use crate::chat::json::{as_text, first, is_set, items};
use crate::chat::reading::{completion, tokens};

/// None for anything but a response.
pub fn as_completion(reply: &Value) -> Option<Value> {
    let output = items(&reply["output"]);
    let is_own = |item: &Value| {
        item["type"] == "message" && item["role"] == "assistant"
            || item["type"] == "reasoning" && item["summary"].is_array()
            || is_call(item) && is_set(&item["call_id"])
    };
    if reply["object"] != "response" && !output.iter().any(is_own) {
        return None;
    }
    let (mut parts, mut calls) = (Vec::new(), Vec::new());
    for item in output {
        match item["type"].as_str().unwrap_or_default() {
            _ if is_call(item) => calls.push(item),
            // What the model says on the way is no part of its answer.
            "message" if item["phase"] == "commentary" => {
                parts.push(json!({"type": "reasoning", "content": item["content"]}))
            }
            "message" if item["content"].is_string() => {
                parts.push(json!({"type": "text", "text": item["content"]}))
            }
            "message" => parts.extend_from_slice(items(&item["content"])),
            "reasoning" if items(&item["summary"]).is_empty() => {
                parts.push(json!({"type": "reasoning", "content": item["content"]}))
            }
            _ => parts.push(item.clone()),
        }
    }
    let logprobs = Vec::from_iter(
        parts
            .iter()
            .flat_map(|part| items(&part["logprobs"]))
            .cloned(),
    );
    let usage = &reply["usage"];
    let counts = [
        tokens(usage, &["input_tokens", "prompt_tokens"]),
        tokens(&usage["input_tokens_details"], &["cached_tokens"]),
        tokens(usage, &["output_tokens", "completion_tokens"]),
    ];
    let is_incomplete = |it: &Value| it["status"] == "incomplete";
    let stop = match first(&reply["incomplete_details"], &["reason"]).as_str() {
        Some("max_output_tokens") => "length".into(),
        Some(reason) => reason.into(),
        None if is_incomplete(reply) || output.iter().any(is_incomplete) => "length".into(),
        None if reply["status"] == "completed" => Value::Null,
        None => reply["status"].clone(),
    };
    let stop = if stop.is_null() && output.is_empty() && is_set(&reply["status"]) {
        "stop".into()
    } else {
        stop
    };
    let message = json!({"role": "assistant", "content": parts, "tool_calls": calls});
    let mut whole = completion(reply, message, stop, counts);
    whole["choices"][0]["logprobs"] = json!({"content": logprobs});
    Some(whole)
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call" || item["type"] == "custom_tool_call"
}

/// The whole reply that these events make. One that broke off has the status `aborted`.
pub fn assemble(events: &[Value]) -> Option<Value> {
    let kind = |event: &Value| as_text(&event["type"]);
    events
        .iter()
        .find(|event| kind(event).starts_with("response."))?;
    let ends = [
        "response.completed",
        "response.incomplete",
        "response.failed",
    ];
    let last = events
        .iter()
        .rfind(|event| ends.contains(&&*kind(event)) && event["response"].is_object());
    let mut reply = last.map_or_else(
        || json!({"status": "aborted"}),
        |event| event["response"].clone(),
    );
    reply["object"] = "response".into();
    if items(&reply["output"]).is_empty() {
        let done = events
            .iter()
            .filter(|event| event["type"] == "response.output_item.done");
        reply["output"] = done.map(|event| event["item"].clone()).collect();
    }
    if let Some(error) = events.iter().find(|event| event["type"] == "error") {
        reply["error"] = error.get("error").unwrap_or(error).clone();
    }
    Some(reply)
}

/// The reasoning that one event adds. Its text may be commentary, and so waits for the whole reply.
pub fn piece(event: &Value) -> Option<Part> {
    let is_reasoning = matches!(
        event["type"].as_str()?,
        "response.reasoning_text.delta" | "response.reasoning_summary_text.delta"
    );
    is_reasoning.then(|| Part::Reasoning(as_text(&event["delta"])))
}
