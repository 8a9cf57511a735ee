//! Reads a request.

use serde_json::{Value, json};

use crate::chat::dialect::{Dialect, object};
use crate::chat::gap;
use crate::chat::json::{as_text, is_set, items};
use crate::chat::reading::{Reading, format_of, function_call};

const API: Dialect = Dialect::Responses;

pub fn is_item(entry: &Value) -> bool {
    let is_own_part = |part: &Value| {
        matches!(
            part["type"].as_str(),
            Some("input_text" | "output_text" | "input_image" | "input_file")
        )
    };
    match entry["type"].as_str() {
        Some("reasoning" | "item_reference" | "compaction") => true,
        Some(kind)
            if kind.ends_with("_call")
                || kind.ends_with("_call_output")
                || kind.starts_with("mcp_") =>
        {
            true
        }
        _ => {
            entry["role"].is_string()
                && items(&entry["tool_calls"]).is_empty()
                && (is_set(&entry["phase"]) || items(&entry["content"]).iter().any(is_own_part))
        }
    }
}

pub fn add_item(reading: &mut Reading, item: &Value) {
    let (id, name) = (&item["call_id"], &item["name"]);
    let read = [
        "type",
        "role",
        "content",
        "call_id",
        "name",
        "arguments",
        "input",
        "output",
    ];
    let chat = match item["type"].as_str().unwrap_or("message") {
        "reasoning" => return reading.reasoning.push(item.clone()),
        "item_reference" | "compaction" => return reading.lacks(gap::NO_HISTORY),
        "function_call" => function_call(id, name, as_text(&item["arguments"])),
        "custom_tool_call" => {
            json!({"id": id, "type": "custom", "custom": {"name": name, "input": item["input"]}})
        }
        "function_call_output" | "custom_tool_call_output" => {
            json!({"role": "tool", "tool_call_id": id, "content": content(reading, &item["output"])})
        }
        "message" => json!({"role": item["role"], "content": content(reading, &item["content"])}),
        _ => return reading.lacks(gap::HOSTED_TOOL),
    };
    let chat = reading.after_reasoning(API, API.keep_rest(chat, item, &read));
    match chat.get("role") {
        Some(_) => reading.push(chat),
        None => reading.add_call(chat),
    }
}

fn content(reading: &mut Reading, content: &Value) -> Value {
    match content {
        Value::Array(parts) if parts.iter().all(|it| it["type"].is_string()) => {
            parts.iter().map(|it| part(reading, it)).collect()
        }
        other => as_text(other).into(),
    }
}

fn part(reading: &mut Reading, part: &Value) -> Value {
    let fields = |keys: [&str; 2], own: [&'static str; 2]| {
        object([0, 1].map(|at| (own[at], part[keys[at]].clone())))
    };
    let chat = match part["type"].as_str().unwrap_or_default() {
        "input_text" | "output_text" => json!({"type": "text", "text": part["text"]}),
        "input_image" if is_set(&part["image_url"]) => {
            json!({"type": "image_url", "image_url": fields(["image_url", "detail"], ["url", "detail"])})
        }
        "input_file" if is_set(&part["file_data"]) => {
            json!({"type": "file", "file": fields(["filename", "file_data"], ["filename", "file_data"])})
        }
        "input_image" | "input_file" => {
            reading.lacks(gap::NO_ATTACHMENT);
            return part.clone();
        }
        _ => return part.clone(),
    };
    API.keep_rest(
        chat,
        part,
        &[
            "type",
            "text",
            "image_url",
            "detail",
            "filename",
            "file_data",
        ],
    )
}

/// Gives false for a name that is not this API's own.
pub fn read_setting(reading: &mut Reading, name: &str, value: &Value) -> bool {
    match name {
        "instructions" => {
            let content = content(reading, value);
            reading.instruct(json!({"role": "system", "content": content}));
        }
        "max_output_tokens" => reading.set("max_tokens", value.clone()),
        "text" => {
            match value["format"]["type"].as_str() {
                Some("json_schema") => reading.set("response_format", format_of(&value["format"])),
                Some("json_object") => reading.set("response_format", value["format"].clone()),
                _ => {}
            }
            reading.set("verbosity", value["verbosity"].clone());
        }
        "reasoning" => {
            reading.set("reasoning_effort", value["effort"].clone());
            let rest = API.keep_rest(json!({}), value, &["effort"]);
            API.keep(&mut reading.parameters, name, API.kept(&rest).clone());
        }
        "previous_response_id" | "conversation" | "prompt" => reading.lacks(gap::NO_HISTORY),
        // A replay stores nothing at the provider, and waits for its answer.
        "store" | "background" => {}
        _ => return false,
    }
    true
}
