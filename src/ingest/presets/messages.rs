//! From the many spellings of a conversation to OpenAI chat messages.
//!
//! Reads chat messages, LangChain's, the GenAI conventions' `parts`, and Responses API items. A
//! message that is in chat form already stays exactly as it is.

use serde_json::{Map, Value, json};

use super::damage::{CUT, HOSTED_TOOL, NO_ATTACHMENT, NO_PROMPT};
use super::values::{as_text, decoded, first, is_set, items};
use crate::records::content_text;

type Damage = &'static str;

#[derive(Default)]
pub struct Chat {
    pub messages: Vec<Value>,
    /// Definitions that were logged among the messages.
    pub tools: Vec<Value>,
}

/// A conversation's entries. Bare text is one user message.
pub fn listed(logged: &Value) -> Vec<Value> {
    match decoded(logged).into_owned() {
        // LangChain logs a batch of one conversation.
        Value::Array(mut batch) if batch.len() == 1 && batch[0].is_array() => {
            listed(&batch.remove(0))
        }
        Value::Array(entries) => entries,
        Value::String(text) if !text.is_empty() => vec![json!({"role": "user", "content": text})],
        entry if is_message(&entry) => vec![entry],
        _ => Vec::new(),
    }
}

fn is_message(entry: &Value) -> bool {
    let is_item = ["function_call", "reasoning", "ai"]
        .iter()
        .any(|kind| entry["type"] == *kind);
    let has_body = ["content", "parts", "tool_calls"]
        .iter()
        .any(|key| entry.get(key).is_some());
    (entry["role"].is_string() && has_body) || entry["kwargs"].is_object() || is_item
}

pub fn to_chat(logged: &Value) -> Result<Chat, Damage> {
    if logged.as_str().is_some_and(is_cut_json) {
        return Err(CUT);
    }
    let mut chat = Chat::default();
    for entry in listed(logged) {
        chat.add(&entry)?;
    }
    Ok(chat)
}

/// Whether text starts as JSON messages do, and stops before they end.
pub fn is_cut_json(text: &str) -> bool {
    let start = text.trim_start_matches(['[', ' ']);
    start.starts_with("{\"") && decoded(&text.into()).is_string()
}

/// The answer's text, or an assistant message where it has more than text. Null where there is none.
pub fn to_answer(logged: &Value) -> Value {
    let inner = decoded(logged);
    let entries = inner
        .as_array()
        .map_or(std::slice::from_ref(&*inner), Vec::as_slice);
    let is_assistant = |entry: &Value| {
        is_message(entry)
            && entry
                .get("role")
                .is_none_or(|role| role == "assistant" || role == "model")
    };
    if !entries.iter().any(is_assistant) {
        let is_empty =
            entries.is_empty() || *inner == json!({}) || *inner == json!({"role": "assistant"});
        let has_none = !is_set(logged) || (is_empty && !logged.is_string());
        return if has_none {
            Value::Null
        } else {
            as_text(logged).into()
        };
    }
    let mut chat = Chat::default();
    if entries
        .iter()
        .try_for_each(|entry| chat.add(entry))
        .is_err()
    {
        return Value::Null;
    }
    let Some(message) = chat.messages.first() else {
        return Value::Null;
    };
    let text = content_text(message);
    let text = Value::from(Some(text).filter(|text| !text.is_empty()));
    let legacy = Some(&message["function_call"]).filter(|call| call.is_object());
    let calls: Vec<Value> = items(&message["tool_calls"])
        .iter()
        .chain(legacy)
        .map(tool_call)
        .collect();
    match (&message["refusal"], calls.is_empty()) {
        (_, false) => json!({"role": "assistant", "content": text, "tool_calls": calls}),
        (refusal, _) if is_set(refusal) => {
            json!({"role": "assistant", "content": text, "refusal": refusal})
        }
        _ => text,
    }
}

impl Chat {
    fn add(&mut self, entry: &Value) -> Result<(), Damage> {
        if entry["kwargs"].is_object() {
            let class = items(&entry["id"]).last().unwrap_or(&Value::Null);
            let fields = &entry["kwargs"];
            let kind = first(fields, &["role", "type"]);
            return self.add_message(if is_set(kind) { kind } else { class }, fields);
        }
        match entry["type"].as_str() {
            Some("function_call") => self.add_call(tool_call(entry)),
            Some("function_call_output") => self.add_result(&entry["call_id"], &entry["output"]),
            Some("reasoning") => {}
            Some(kind) if kind.ends_with("_call") => return Err(HOSTED_TOOL),
            _ if entry["parts"].is_array() => return self.add_parts(entry),
            _ if entry["role"] == "tool" && entry["content"]["function"].is_object() => {
                self.tools.push(entry["content"].clone());
            }
            _ if is_chat_message(entry) => self.messages.push(entry.clone()),
            _ => return self.add_message(first(entry, &["role", "type"]), entry),
        }
        Ok(())
    }

    fn add_message(&mut self, kind: &Value, fields: &Value) -> Result<(), Damage> {
        let role = role_of(kind).ok_or(NO_PROMPT)?;
        let calls = [
            &fields["additional_kwargs"]["tool_calls"],
            &fields["tool_calls"],
        ];
        let calls = calls.map(items).into_iter().find(|calls| !calls.is_empty());
        let calls: Vec<Value> = calls.into_iter().flatten().map(tool_call).collect();
        let content = match &fields["content"] {
            Value::Null if calls.is_empty() => return Err(NO_PROMPT),
            content if !is_set(content) && !calls.is_empty() => Value::Null,
            content if is_part_list(content) => {
                let parts = items(content)
                    .iter()
                    .filter_map(|part| chat_part(part).transpose());
                parts.collect::<Result<Value, _>>()?
            }
            content => as_text(content).into(),
        };
        let mut message = Map::new();
        message.insert("role".to_owned(), role.into());
        if is_set(&fields["tool_call_id"]) {
            message.insert("tool_call_id".to_owned(), fields["tool_call_id"].clone());
        } else if is_set(&fields["name"]) {
            message.insert("name".to_owned(), fields["name"].clone());
        }
        message.insert("content".to_owned(), content);
        if !calls.is_empty() {
            message.insert("tool_calls".to_owned(), calls.into());
        }
        self.messages.push(message.into());
        Ok(())
    }

    fn add_parts(&mut self, entry: &Value) -> Result<(), Damage> {
        let (mut content, mut calls) = (Vec::new(), Vec::new());
        let parts = items(&entry["parts"]);
        for part in parts {
            match part["type"].as_str() {
                Some("tool_call") => calls.push(part.clone()),
                Some("tool_call_response") => {
                    self.add_result(&part["id"], first(part, &["response", "result"]));
                }
                _ => content.extend(chat_part(part)?),
            }
        }
        let content = match &content[..] {
            // One logger writes no part at all for content that was a list.
            [] if parts.is_empty() => return Err(NO_PROMPT),
            [] if calls.is_empty() => return Ok(()),
            [] => Value::Null,
            [only] if only["type"] == "text" => only["text"].clone(),
            _ => content.into(),
        };
        self.add_message(
            &entry["role"],
            &json!({"content": content, "tool_calls": calls}),
        )
    }

    /// Calls that follow each other, or the assistant's text, were one turn.
    fn add_call(&mut self, call: Value) {
        match self.messages.last_mut() {
            Some(last) if last["role"] == "assistant" => {
                let calls = items(&last["tool_calls"]).iter().cloned().chain([call]);
                last["tool_calls"] = calls.collect();
            }
            _ => self
                .messages
                .push(json!({"role": "assistant", "content": null, "tool_calls": [call]})),
        }
    }

    fn add_result(&mut self, id: &Value, result: &Value) {
        let (id, content) = (call_id(id), as_text(result));
        self.messages
            .push(json!({"role": "tool", "tool_call_id": id, "content": content}));
    }
}

fn role_of(kind: &Value) -> Option<&'static str> {
    let kind = kind.as_str()?.to_lowercase();
    Some(
        match kind.trim_end_matches("chunk").trim_end_matches("message") {
            "system" => "system",
            "developer" => "developer",
            "user" | "human" => "user",
            "assistant" | "ai" | "model" => "assistant",
            "tool" => "tool",
            "function" => "function",
            _ => return None,
        },
    )
}

fn is_chat_message(entry: &Value) -> bool {
    const CHAT_PARTS: [&str; 5] = ["text", "image_url", "input_audio", "file", "refusal"];
    let calls = items(&entry["tool_calls"]);
    let content_fits = match &entry["content"] {
        Value::String(_) => true,
        Value::Null => !calls.is_empty() || is_set(first(entry, &["refusal", "function_call"])),
        Value::Array(parts) => parts
            .iter()
            .all(|part| CHAT_PARTS.iter().any(|kind| part["type"] == *kind)),
        _ => false,
    };
    content_fits
        && role_of(&entry["role"]).is_some_and(|role| entry["role"] == role)
        && calls
            .iter()
            .all(|call| call["function"]["arguments"].is_string())
        && ["type", "additional_kwargs"]
            .iter()
            .all(|key| entry.get(key).is_none())
}

/// A list of anything else is a tool's result that the logger parsed.
pub fn is_part_list(content: &Value) -> bool {
    const KINDS: [&str; 7] = [
        "text", "image", "audio", "file", "refusal", "tool_use", "thinking",
    ];
    let is_part = |part: &Value| {
        let kind = part["type"].as_str().unwrap_or_default();
        kind == "reasoning" || KINDS.iter().any(|known| kind.contains(known))
    };
    content
        .as_array()
        .is_some_and(|parts| !parts.is_empty() && parts.iter().all(is_part))
}

/// None for a part that is not sent back: reasoning, or a tool call that is listed apart.
fn chat_part(part: &Value) -> Result<Option<Value>, Damage> {
    let image = |url: &Value| match is_set(url) {
        true => Ok(Some(
            json!({"type": "image_url", "image_url": {"url": url}}),
        )),
        false => Err(NO_ATTACHMENT),
    };
    match part["type"].as_str().unwrap_or_default() {
        "text" | "input_text" | "output_text" => {
            let text = as_text(first(part, &["text", "content"]));
            Ok(Some(json!({"type": "text", "text": text})))
        }
        "image_url" | "input_audio" | "file" | "refusal" if part.get("file_id").is_none() => {
            Ok(Some(part.clone()))
        }
        "input_image" => image(&part["image_url"]),
        "image" => image(&part["image"]["image"]["url"]),
        "uri" if part["modality"] == "image" => image(&part["uri"]),
        "blob" if part["modality"] == "image" && is_set(&part["content"]) => {
            let (kind, data) = (as_text(&part["mime_type"]), as_text(&part["content"]));
            image(&format!("data:{kind};base64,{data}").into())
        }
        "reasoning" | "thinking" | "tool_use" => Ok(None),
        _ => Err(NO_ATTACHMENT),
    }
}

pub fn tool_call(call: &Value) -> Value {
    let function = Some(&call["function"])
        .filter(|inner| inner.is_object())
        .unwrap_or(call);
    let arguments = match first(function, &["arguments", "args"]) {
        Value::Null => "{}".to_owned(),
        logged => as_text(logged),
    };
    json!({
        "id": call_id(first(call, &["call_id", "tool_call_id", "id"])),
        "type": "function",
        "function": {"name": function["name"], "arguments": arguments},
    })
}

/// One framework logs a list of the run's id and the call's.
fn call_id(id: &Value) -> &Value {
    items(id).last().unwrap_or(id)
}
