//! Bedrock's Converse API, which is only read. Its blocks are Anthropic's under other names.

use serde_json::{Value, json};

use super::dialect::{Dialect, object};
use super::gap::{self, Gap};
use super::json::{as_text, items};
use super::reading::{Reading, format_of, tokens};

/// Anthropic's blocks, for a list whose blocks have no `type` and are told by their key.
pub(super) fn blocks(content: &Value, gap: &mut Option<Gap>) -> Option<Value> {
    const KEYS: [&str; 8] = [
        "text",
        "toolUse",
        "toolResult",
        "image",
        "document",
        "reasoningContent",
        "cachePoint",
        "guardContent",
    ];
    let is_own = |block: &Value| {
        block
            .as_object()
            .is_some_and(|it| it.len() == 1 && KEYS.iter().any(|key| it.contains_key(*key)))
    };
    let own = content.as_array().filter(|all| all.iter().any(is_own))?;
    let mut blocks: Vec<Value> = Vec::new();
    for own in own {
        match blocks.last_mut() {
            Some(Value::Object(last)) if own.get("cachePoint").is_some() => {
                last.insert("cache_control".to_owned(), json!({"type": "ephemeral"}));
            }
            _ => blocks.push(block(own, gap)),
        }
    }
    Some(blocks.into())
}

fn block(own: &Value, gap: &mut Option<Gap>) -> Value {
    let Some((key, it)) = own.as_object().and_then(|fields| fields.iter().next()) else {
        return own.clone();
    };
    let text = |text: &Value| json!({"type": "text", "text": as_text(text)});
    match key.as_str() {
        "text" | "json" => text(it),
        "guardContent" if it["text"].is_object() => text(&it["text"]["text"]),
        "toolUse" => {
            json!({"type": "tool_use", "id": it["toolUseId"], "name": it["name"], "input": it["input"]})
        }
        "toolResult" => object([
            ("type", "tool_result".into()),
            ("tool_use_id", it["toolUseId"].clone()),
            (
                "content",
                items(&it["content"])
                    .iter()
                    .map(|it| block(it, gap))
                    .collect(),
            ),
            ("is_error", (it["status"] == "error").then_some(true).into()),
        ]),
        "reasoningContent" => match it.get("reasoningText") {
            Some(it) => {
                json!({"type": "thinking", "thinking": it["text"], "signature": it["signature"]})
            }
            None => json!({"type": "redacted_thinking", "data": it["redactedContent"]}),
        },
        "image" | "document"
            if it["source"]["bytes"].is_string() && (key == "image" || it["format"] == "pdf") =>
        {
            let family = if key == "image" {
                "image"
            } else {
                "application"
            };
            let media_type = format!("{family}/{}", as_text(&it["format"]));
            json!({"type": key, "source": {"type": "base64", "media_type": media_type, "data": it["source"]["bytes"]}})
        }
        other => {
            let is_attachment = ["image", "document", "video", "audio"].contains(&other);
            *gap = gap.or(Some(if is_attachment {
                gap::NO_ATTACHMENT
            } else {
                gap::UNKNOWN_PART
            }));
            json!({"type": other})
        }
    }
}

/// Gives false for a name that is not this API's own.
pub(super) fn read_setting(reading: &mut Reading, name: &str, value: &Value) -> bool {
    match name {
        "inferenceConfig" => {
            let names = [
                ("maxTokens", "max_tokens"),
                // Nova's own API.
                ("max_new_tokens", "max_tokens"),
                ("top_p", "top_p"),
                ("temperature", "temperature"),
                ("topP", "top_p"),
                ("stopSequences", "stop"),
            ];
            names
                .iter()
                .for_each(|(own, chat)| reading.set(chat, value[own].clone()));
        }
        "toolConfig" if value["tools"].is_array() => {
            let tool = |tool: &Value| match &tool["toolSpec"] {
                Value::Null => tool.clone(),
                it => object([
                    ("name", it["name"].clone()),
                    ("description", it["description"].clone()),
                    ("parameters", it["inputSchema"]["json"].clone()),
                    ("strict", it["strict"].clone()),
                ]),
            };
            let tools = items(&value["tools"])
                .iter()
                .filter(|it| it.get("cachePoint").is_none());
            reading.set("tools", tools.map(tool).collect());
            let choice = value["toolChoice"]
                .as_object()
                .and_then(|it| it.iter().next());
            reading.set(
                "tool_choice",
                json!(choice.map(|(kind, it)| json!({"type": kind, "name": it["name"]}))),
            );
        }
        "outputConfig" => {
            let schema = value["textFormat"]["structure"]["jsonSchema"]["schema"].as_str();
            let schema = schema.and_then(|text| serde_json::from_str(text).ok());
            reading.set("response_format", schema.as_ref().map(format_of).into());
        }
        "additionalModelRequestFields" => {
            for (name, value) in value.as_object().into_iter().flatten() {
                match name.as_str() {
                    "reasoning_effort" | "seed" | "frequency_penalty" | "presence_penalty" => {
                        reading.set(name, value.clone())
                    }
                    _ => Dialect::Anthropic.keep(&mut reading.parameters, name, value.clone()),
                }
            }
        }
        "promptVariables" => reading.lacks(gap::NO_PROMPT),
        "modelId" | "requestMetadata" => {}
        _ => return false,
    }
    true
}

/// A reply as Anthropic's API would give it.
pub(super) fn as_message(reply: &Value) -> Option<Value> {
    let message = Some(&reply["output"]["message"]).filter(|it| it["role"] == "assistant")?;
    let content =
        blocks(&message["content"], &mut None).unwrap_or_else(|| message["content"].clone());
    let count = |key| tokens(&reply["usage"], &[key]);
    Some(json!({
        "role": "assistant",
        "content": content,
        "stop_reason": reply["stopReason"],
        "usage": {
            "input_tokens": count("inputTokens"),
            "cache_read_input_tokens": count("cacheReadInputTokens"),
            "cache_creation_input_tokens": count("cacheWriteInputTokens"),
            "output_tokens": count("outputTokens"),
        },
    }))
}

/// The whole reply that these events make. One that broke off has the stop reason `aborted`.
pub(super) fn assemble(events: &[Value]) -> Option<Value> {
    let of_kind = |kind: &'static str| events.iter().filter_map(move |event| event.get(kind));
    of_kind("messageStart").next()?;
    let mut blocks: Vec<(&Value, Value)> = Vec::new();
    for event in of_kind("contentBlockStart").chain(of_kind("contentBlockDelta")) {
        let index = &event["contentBlockIndex"];
        if !blocks.iter().any(|it| it.0 == index) {
            blocks.push((
                index,
                event["start"]
                    .as_object()
                    .cloned()
                    .unwrap_or_default()
                    .into(),
            ));
        }
        let (block, delta) = (
            &mut blocks.iter_mut().find(|it| it.0 == index)?.1,
            &event["delta"],
        );
        if let Some(more) = delta["text"].as_str() {
            block["text"] = (as_text(&block["text"]) + more).into();
        } else if let Some(more) = delta["toolUse"]["input"].as_str() {
            let call = block["toolUse"].as_object_mut()?;
            let input = call.get("input").map(as_text).unwrap_or_default();
            call.insert("input".to_owned(), (input + more).into());
        } else if delta.get("reasoningContent").is_some() {
            block["reasoningContent"] = json!({});
        }
    }
    blocks.sort_by_key(|it| it.0.as_u64());
    let content = Vec::from_iter(blocks.into_iter().map(|it| it.1));
    let stop = of_kind("messageStop")
        .next()
        .map_or("aborted".into(), |it| it["stopReason"].clone());
    let usage = of_kind("metadata").next().map(|it| &it["usage"]);
    Some(
        json!({"output": {"message": {"role": "assistant", "content": content}}, "stopReason": stop, "usage": usage}),
    )
}
