//! Reads a request. Gemini's and Bedrock's turns are put in these blocks first, and then read here.

use serde_json::{Value, json};

use crate::chat::dialect::{Dialect, NATIVE, object};
use crate::chat::json::{as_text, is_set, items};
use crate::chat::reading::{BEFORE, Reading, data_url, format_of, function_call};
use crate::chat::{converse, gap};

const API: Dialect = Dialect::Anthropic;

/// Whether a message has a block that chat completions lacks.
pub fn is_turn(entry: &Value) -> bool {
    let is_own = |block: &Value| match block["type"].as_str().unwrap_or_default() {
        "tool_use" | "tool_result" | "redacted_thinking" => true,
        "thinking" => block["thinking"].is_string(),
        "image" | "document" => block["source"].is_object(),
        other => is_hosted(other),
    };
    entry["role"].is_string()
        && items(&entry["tool_calls"]).is_empty()
        && items(&entry["content"]).iter().any(is_own)
}

fn is_hosted(kind: &str) -> bool {
    kind.ends_with("_tool_use") || kind.ends_with("_tool_result")
}

/// Each tool's result becomes a message of its own, ahead of the rest of its turn.
pub fn add_turn(reading: &mut Reading, entry: &Value) {
    let Value::Array(blocks) = &entry["content"] else {
        return reading.push(json!({"role": entry["role"], "content": entry["content"]}));
    };
    let (mut parts, mut calls, mut opening) = (Vec::new(), Vec::new(), Vec::new());
    for block in blocks {
        match block["type"].as_str().unwrap_or_default() {
            "thinking" | "redacted_thinking" => reading.reasoning.push(block.clone()),
            "tool_use" => {
                let input = Some(&block["input"]).filter(|it| is_set(it));
                let call = function_call(
                    &block["id"],
                    &block["name"],
                    input.map_or("{}".to_owned(), as_text),
                );
                let call = with_rest(call, block, &["id", "name", "input"]);
                calls.push(reading.after_reasoning(API, call));
            }
            "tool_result" => {
                let result = object([
                    ("role", "tool".into()),
                    ("tool_call_id", block["tool_use_id"].clone()),
                    ("name", block["name"].clone()),
                    ("content", content(reading, &block["content"])),
                ]);
                reading.push(with_rest(
                    result,
                    block,
                    &["tool_use_id", "name", "content"],
                ));
            }
            _ => {
                opening.append(&mut reading.reasoning);
                parts.push(part(reading, block));
            }
        }
    }
    opening.append(&mut reading.reasoning);
    if parts.is_empty() && calls.is_empty() {
        return;
    }
    let mut message =
        json!({"role": entry["role"], "content": (!parts.is_empty()).then_some(parts)});
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    API.keep(
        &mut message,
        BEFORE,
        json!((!opening.is_empty()).then_some(opening)),
    );
    reading.push(message);
}

/// A block that was made of another API's brings what was kept of that.
fn with_rest(mut chat: Value, block: &Value, read: &[&str]) -> Value {
    if let Some(kept) = block.get(NATIVE) {
        chat[NATIVE] = kept.clone();
    }
    API.keep_rest(chat, block, &[read, &["type", NATIVE]].concat())
}

fn content(reading: &mut Reading, content: &Value) -> Value {
    match content {
        Value::Array(blocks)
            if !blocks.is_empty() && blocks.iter().all(|it| it["type"].is_string()) =>
        {
            blocks.iter().map(|block| part(reading, block)).collect()
        }
        other => as_text(other).into(),
    }
}

fn part(reading: &mut Reading, block: &Value) -> Value {
    let (kind, source) = (block["type"].as_str().unwrap_or_default(), &block["source"]);
    let inline = || data_url(&source["media_type"], &source["data"]);
    let image = |url: Value| json!({"type": "image_url", "image_url": {"url": url}});
    let chat = match (kind, source["type"].as_str()) {
        ("text", _) => json!({"type": "text", "text": as_text(&block["text"])}),
        ("image", Some("base64")) => image(inline()),
        ("image", Some("url")) => image(source["url"].clone()),
        ("document", Some("base64")) => {
            json!({"type": "file", "file": {"filename": "document", "file_data": inline()}})
        }
        ("image_url" | "file" | "input_audio" | "refusal", _) => return block.clone(),
        (_, source) => {
            if source == Some("file") {
                reading.lacks(gap::NO_ATTACHMENT);
            } else if is_hosted(kind) {
                reading.lacks(gap::HOSTED_TOOL);
            }
            // Only this API knows the block, so it is sent nowhere else.
            return API.keep_rest(json!({"type": kind}), block, &["type"]);
        }
    };
    with_rest(chat, block, &["text", "source"])
}

/// Gives false for a name that is not this API's own.
pub fn read_setting(reading: &mut Reading, name: &str, value: &Value) -> bool {
    match name {
        "system" => {
            let blocks = converse::blocks(value, &mut reading.gap);
            let content = content(reading, blocks.as_ref().unwrap_or(value));
            reading.instruct(json!({"role": "system", "content": content}));
        }
        "stop_sequences" => reading.set("stop", value.clone()),
        "output_format" => reading.set("response_format", format_of(&value["schema"])),
        "output_config" => {
            if value["format"]["schema"].is_object() {
                reading.set("response_format", format_of(&value["format"]));
            }
            let rest = value
                .as_object()
                .into_iter()
                .flatten()
                .filter(|it| it.0 != "format" && is_set(it.1));
            let rest: Value = rest.map(|(key, it)| (key.clone(), it.clone())).collect();
            if rest != object([]) {
                API.keep(&mut reading.parameters, name, rest);
            }
        }
        "thinking" | "cache_control" => API.keep(&mut reading.parameters, name, value.clone()),
        // Bedrock takes these in the body, and Anthropic in headers.
        "anthropic_version" | "anthropic_beta" | "betas" => {}
        _ => return false,
    }
    true
}
