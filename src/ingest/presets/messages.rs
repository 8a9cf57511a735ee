//! From the loggers' many spellings of a conversation to chat messages.
//!
//! Reads LangChain's, Vercel's, ShareGPT's and the GenAI conventions', and leaves the providers' own to
//! `chat`. A message that is in chat form already stays exactly as it is.

use serde_json::{Map, Value, json};

use super::values::{as_text, decoded, first, is_set, items, label};
use crate::chat::gap::{CUT, Gap, NO_ATTACHMENT, NO_PROMPT, UNKNOWN_PART};
use crate::chat::json::plain_message;
use crate::chat::{
    CALL_KEYS, Content, Dialect, Message, Part, Reading, Role, ToolCall, calls_of, is_part_list,
};

/// No chat server takes a message with one of these.
const FRAMEWORK_KEYS: [&str; 7] = [
    "type",
    "additional_kwargs",
    "toolCalls",
    "toolInvocations",
    "tool_invocations",
    "functionCall",
    "toolCallId",
];

#[derive(Default)]
struct Conversation {
    reading: Reading,
    dialect: Option<Dialect>,
    /// Definitions that were logged among the messages.
    tools: Vec<Value>,
}

/// A conversation's entries. Bare text is one user message.
pub fn listed(logged: Value) -> Vec<Value> {
    match if logged.is_string() {
        decoded(&logged).into_owned()
    } else {
        logged
    } {
        // LangChain logs a batch of one conversation.
        Value::Array(mut batch) if batch.len() == 1 && batch[0].is_array() => {
            listed(batch.remove(0))
        }
        Value::Array(entries) => entries,
        Value::String(text) if !text.is_empty() => vec![Message::text(Role::User, text).into()],
        entry if is_message(&entry) => vec![entry],
        _ => Vec::new(),
    }
}

fn is_message(entry: &Value) -> bool {
    let is_item = matches!(
        entry["type"].as_str(),
        Some("function_call" | "reasoning" | "ai")
    );
    let mut bodies = ["content", "parts", "refusal"].iter().chain(&CALL_KEYS);
    let has_body = bodies.any(|key| entry.get(key).is_some());
    (entry["role"].is_string() && has_body) || entry["kwargs"].is_object() || is_item
}

/// Tools that were logged among the messages go to `parameters`.
pub fn conversation(
    logged: Value,
    dialect: Option<Dialect>,
    parameters: &mut Map<String, Value>,
) -> Reading {
    let mut all = Conversation {
        dialect,
        ..Conversation::default()
    };
    let logged = if logged.is_string() {
        decoded(&logged).into_owned()
    } else {
        logged
    };
    let added = match logged.as_str().is_some_and(is_cut_json) {
        true => Err(CUT),
        false => listed(logged)
            .into_iter()
            .try_for_each(|entry| all.add(entry)),
    };
    if let Err(gap) = added {
        all.reading.messages.clear();
        all.reading.lacks(gap);
    }
    if !all.tools.is_empty() {
        parameters.entry("tools").or_insert(all.tools.into());
    }
    all.reading
}

/// Whether text starts as JSON messages do, and stops before they end.
pub fn is_cut_json(text: &str) -> bool {
    let start = text.trim_start_matches(['[', ' ']);
    start.starts_with("{\"") && decoded(&text.into()).is_string()
}

/// Production's answer as a logger kept it.
#[derive(Debug, Default)]
pub enum LoggedAnswer {
    #[default]
    None,
    Text(String),
    /// An assistant message in chat form.
    Message(Value),
    Damaged(Gap),
}

/// Takes an answer in any spelling. JSON that is no message is the answer's own text. `inner` is
/// `logged`, decoded.
pub fn answer(logged: &Value, inner: &Value) -> LoggedAnswer {
    let entries = inner
        .as_array()
        .map_or(std::slice::from_ref(inner), Vec::as_slice);
    let is_assistant = |entry: &Value| {
        is_message(entry)
            && entry
                .get("role")
                .is_none_or(|role| role == "assistant" || role == "model")
    };
    if !entries.iter().any(is_assistant) {
        let is_empty =
            entries.is_empty() || *inner == json!({}) || *inner == json!({"role": "assistant"});
        return match !is_set(logged) || (is_empty && !logged.is_string()) {
            true => LoggedAnswer::None,
            false => LoggedAnswer::Text(as_text(logged)),
        };
    }
    let mut turns = Conversation::default();
    let added = entries
        .iter()
        .try_for_each(|entry| turns.add(entry.clone()));
    let added = added.and(turns.reading.gap.map_or(Ok(()), Err));
    match (added, turns.reading.messages.into_iter().next()) {
        (Ok(()), Some(message)) => LoggedAnswer::Message(message.into()),
        (Ok(()) | Err(NO_PROMPT), _) => LoggedAnswer::None,
        (Err(damage), _) => LoggedAnswer::Damaged(damage),
    }
}

impl Conversation {
    fn add(&mut self, entry: Value) -> Result<(), Gap> {
        let has_two_fields = entry.as_object().is_some_and(|it| it.len() == 2);
        if has_two_fields
            && plain_message(&entry)
                .is_some_and(|it| ["system", "user", "assistant"].contains(&it.0))
        {
            self.reading.messages.extend(Message::read(entry));
            return Ok(());
        }
        if entry["kwargs"].is_object() {
            let class = items(&entry["id"]).last().unwrap_or(&Value::Null);
            let fields = &entry["kwargs"];
            let kind = first(fields, &["role", "type"]);
            return self.add_message(if is_set(kind) { kind } else { class }, fields);
        }
        let is_vercels =
            |part: &Value| part["toolCallId"].is_string() || part["mediaType"].is_string();
        match () {
            _ if items(&entry["content"]).iter().any(is_vercels) => {
                return self.add_parts(&entry["role"], items(&entry["content"]));
            }
            _ if self.reading.add_native(&entry, self.dialect) => {}
            _ if entry["parts"].is_array() => {
                return self.add_parts(&entry["role"], items(&entry["parts"]));
            }
            _ if entry["from"].is_string() => return self.add_shared(&entry),
            _ if entry.is_string() && self.dialect == Some(Dialect::Gemini) => {
                self.push(Message::text(Role::User, as_text(&entry)))
            }
            _ if entry["role"] == "tool" && entry["content"]["function"].is_object() => {
                self.tools.push(entry["content"].clone());
            }
            _ if is_in_chat_form(&entry) => self.reading.messages.extend(Message::read(entry)),
            _ => return self.add_message(first(&entry, &["role", "type"]), &entry),
        }
        Ok(())
    }

    fn add_message(&mut self, kind: &Value, fields: &Value) -> Result<(), Gap> {
        // LangChain.js gives a tool's result the tool's name for a role.
        let calls = || self.reading.messages.iter().flat_map(Message::calls);
        if role_of(kind).is_err() && kind.is_string() && calls().any(|call| call["name"] == *kind) {
            let result =
                Message::text(Role::Tool, as_text(&fields["content"])).named(as_text(kind));
            self.push(result.answering(label(&fields["tool_call_id"])));
            return Ok(());
        }
        let role = role_of(kind)?;
        if role == Role::User
            && fields["content"].is_array()
            && self
                .reading
                .add_native(&json!({"role": role, "content": fields["content"]}), None)
        {
            return Ok(());
        }
        let extras = &fields["additional_kwargs"];
        let calls = [extras, fields]
            .into_iter()
            .map(calls_of)
            .find(|calls| !calls.is_empty());
        let content = match &fields["content"] {
            content if !is_set(content) && calls.is_some() => Content::None,
            content if !is_set(content) && is_set(&extras["refusal"]) => {
                Content::Parts(vec![Part::Refusal(as_text(&extras["refusal"]))])
            }
            Value::Null => return Err(NO_PROMPT),
            content if has_parts(role, content) => {
                // Some frameworks list each call among the parts as well.
                let is_repeated = |part: &Value| calls.is_some() && is_a_call(part);
                let parts = items(content).iter().filter(|part| !is_repeated(part));
                let parts = parts.filter_map(|part| chat_part(part).transpose());
                match parts.collect::<Result<Vec<_>, _>>()? {
                    parts if parts.is_empty() && calls.is_some() => Content::None,
                    parts => Content::Parts(parts),
                }
            }
            content => Content::Text(as_text(content)),
        };
        let message = Message::new(role, content);
        let mut message = match (
            label(first(fields, &["tool_call_id", "toolCallId"])),
            label(&fields["name"]),
        ) {
            (Some(id), _) => message.answering(Some(id)),
            (None, Some(name)) => message.named(name),
            (None, None) => message,
        };
        let calls = calls.unwrap_or_default();
        calls.iter().for_each(|call| message.add_call(call));
        self.push(message);
        // Vercel's chat messages keep each result with its call.
        for call in calls.iter().filter(|call| call.get("result").is_some()) {
            self.add_result(&call["toolCallId"], &call["result"]);
        }
        Ok(())
    }

    /// Adds a message of the GenAI conventions or of Vercel's, whose parts also hold calls and their results.
    fn add_parts(&mut self, role: &Value, parts: &[Value]) -> Result<(), Gap> {
        let (mut content, mut calls) = (Vec::new(), Vec::new());
        for part in parts {
            match part["type"].as_str() {
                Some("tool_call") => calls.push(part.clone()),
                Some("tool-call") => calls.push(json!({"id": part["toolCallId"], "name": part["toolName"], "arguments": first(part, &["input", "args"])})),
                Some("tool_call_response") => self.add_result(&part["id"], first(part, &["response", "result"])),
                Some("tool-result") => self.add_result(&part["toolCallId"], part["output"].get("value").unwrap_or(&part["result"])),
                // Such a part is in the logger's words and not the server's, so it cannot be sent.
                None => return Err(UNKNOWN_PART),
                Some(_) => match chat_part(part)? {
                    Some(Part::Unknown(_)) => return Err(UNKNOWN_PART),
                    known => content.extend(known),
                },
            }
        }
        let content = match &mut content[..] {
            // One logger writes no part at all for content that was a list.
            [] if parts.is_empty() => return Err(NO_PROMPT),
            [] if calls.is_empty() => return Ok(()),
            [] => Content::None,
            [Part::Text(text)] if text.is_empty() && !calls.is_empty() => Content::None,
            [Part::Text(text)] => Content::Text(std::mem::take(text)),
            _ => Content::Parts(content),
        };
        let mut message = Message::new(role_of(role)?, content);
        calls.iter().for_each(|call| message.add_call(call));
        self.push(message);
        Ok(())
    }

    /// Adds a turn in ShareGPT's form, where calls are JSON text in a turn of their own.
    fn add_shared(&mut self, entry: &Value) -> Result<(), Gap> {
        let value = &entry["value"];
        match entry["from"].as_str() {
            Some("function_call") => {
                let (mut turn, calls) =
                    (Message::new(Role::Assistant, Content::None), decoded(value));
                ToolCall::read_bare(&calls).ok_or(UNKNOWN_PART)?;
                calls
                    .as_array()
                    .map_or(std::slice::from_ref(&*calls), Vec::as_slice)
                    .iter()
                    .for_each(|call| turn.add_call(call));
                self.push(turn);
            }
            Some("observation" | "tool" | "function_response") => {
                self.add_result(&Value::Null, value)
            }
            _ => self.push(Message::text(role_of(&entry["from"])?, as_text(value))),
        }
        Ok(())
    }

    fn add_result(&mut self, id: &Value, result: &Value) {
        self.push(Message::text(Role::Tool, as_text(result)).answering(ToolCall::id_in(id)));
    }

    fn push(&mut self, message: Message) {
        self.reading.messages.push(message);
    }
}

fn role_of(kind: &Value) -> Result<Role, Gap> {
    let kind = kind.as_str().ok_or(NO_PROMPT)?.to_lowercase();
    Ok(
        match kind.trim_end_matches("chunk").trim_end_matches("message") {
            "system" => Role::System,
            "developer" => Role::Developer,
            "user" | "human" => Role::User,
            "assistant" | "ai" | "model" | "gpt" => Role::Assistant,
            "tool" => Role::Tool,
            "function" => Role::Function,
            _ => return Err(UNKNOWN_PART),
        },
    )
}

/// Whether a chat server takes the entry as it stands, with no spelling of a logger's in it.
fn is_in_chat_form(entry: &Value) -> bool {
    let Some(role) = Role::read(&entry["role"]) else {
        return false;
    };
    let calls = items(&entry["tool_calls"]);
    let part_fits = |part: &Value| match part["type"].as_str() {
        Some("text" | "image_url" | "input_audio" | "file" | "refusal") => true,
        _ => matches!(chat_part(part), Ok(Some(Part::Unknown(_)))) && calls.is_empty(),
    };
    let call_fits =
        |call: &Value| call["function"]["arguments"].is_string() || ToolCall::read(call).is_err();
    let others = [
        "refusal",
        "function_call",
        "audio",
        "reasoning",
        "reasoning_content",
    ];
    let content_fits = match &entry["content"] {
        Value::String(_) => true,
        Value::Null => !calls.is_empty() || is_set(first(entry, &others)),
        parts @ Value::Array(list) => {
            list.is_empty() || has_parts(role, parts) && list.iter().all(part_fits)
        }
        _ => false,
    };
    let is_a_frameworks = FRAMEWORK_KEYS.iter().any(|key| entry.get(key).is_some());
    content_fits && calls.iter().all(call_fits) && !is_a_frameworks
}

/// A tool's result may be any list that the logger parsed, so there it takes a familiar part.
fn has_parts(role: Role, content: &Value) -> bool {
    match role {
        Role::Tool | Role::Function => has_a_familiar_part(content),
        _ => !items(content).is_empty() && is_part_list(content),
    }
}

/// Tells a list of parts from JSON of the user's own, where a logger writes the two alike.
pub fn has_a_familiar_part(content: &Value) -> bool {
    let is_familiar =
        |part: &Value| !matches!(chat_part(part), Ok(Some(Part::Unknown(_)))) || is_a_call(part);
    let parts = items(content);
    parts.iter().all(|part| part["type"].is_string()) && parts.iter().any(is_familiar)
}

fn is_a_call(part: &Value) -> bool {
    matches!(
        part["type"].as_str(),
        Some("tool_use" | "tool_call" | "function_call")
    )
}

/// None for reasoning, which is not sent back.
fn chat_part(part: &Value) -> Result<Option<Part>, Gap> {
    let image = |url: &Value| {
        is_set(url)
            .then(|| Some(Part::image(url)))
            .ok_or(NO_ATTACHMENT)
    };
    match part["type"].as_str().unwrap_or_default() {
        "input_image" => image(&part["image_url"]),
        "image" => image(&part["image"]["image"]["url"]),
        "uri" if part["modality"] == "image" => image(&part["uri"]),
        "blob" if part["modality"] == "image" && is_set(&part["content"]) => {
            let (kind, data) = (as_text(&part["mime_type"]), as_text(&part["content"]));
            image(&format!("data:{kind};base64,{data}").into())
        }
        "file" if as_text(&part["mediaType"]).starts_with("image/") => match as_text(&part["data"])
        {
            url if url.contains(':') => image(&url.into()),
            data => image(&format!("data:{};base64,{data}", as_text(&part["mediaType"])).into()),
        },
        "file" if part["mediaType"].is_string() => Err(NO_ATTACHMENT),
        kind if kind.contains("reasoning") || kind.contains("thinking") => Ok(None),
        "uri" | "blob" | "audio" | "input_file" => Err(NO_ATTACHMENT),
        _ if part.get("file_id").is_some() => Err(NO_ATTACHMENT),
        _ => Ok(Some(Part::read(part)).filter(|part| !matches!(part, Part::Reasoning(_)))),
    }
}
