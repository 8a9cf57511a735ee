//! A request from any API's form to chat form, and from that to the form of the API that it goes to.

use serde_json::{Map, Value, json};

use super::dialect::{Dialect, NATIVE};
use super::gap::{self, Gap};
use super::json::{first, is_set, items};
use super::reading::Reading;
use super::writing::{Written, cannot_send};
use super::{
    CALL_KEYS, Message, Part, Request, Role, anthropic, converse, gemini, responses, tools,
};
use crate::expr::embedded_json;

/// Parameters that mean the same in every API that has them.
const SHARED: [&str; 9] = [
    "model",
    "max_tokens",
    "temperature",
    "top_p",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "top_logprobs",
    "response_format",
];
/// Where each API has its conversation.
pub const CONVERSATION_KEYS: [&str; 3] = ["messages", "input", "contents"];

impl Reading {
    /// Adds a turn or an item in a provider's own form. Gives false for any other entry.
    pub fn add_native(&mut self, entry: &Value, dialect: Option<Dialect>) -> bool {
        let has_role = matches!(
            entry["role"].as_str(),
            Some("user" | "assistant" | "system" | "developer")
        ) && (entry["content"].is_string() || entry["content"].is_array())
            && !CALL_KEYS
                .iter()
                .any(|key| entry.get(key).is_some_and(is_set));
        if gemini::is_turn(entry) {
            let turn = gemini::as_turn(entry, &mut self.gap);
            anthropic::add_turn(self, &turn);
        } else if responses::is_item(entry) || has_role && dialect == Some(Dialect::Responses) {
            responses::add_item(self, entry);
        } else if let Some(blocks) =
            converse::blocks(&entry["content"], &mut self.gap).filter(|_| has_role)
        {
            anthropic::add_turn(self, &json!({"role": entry["role"], "content": blocks}));
        } else if anthropic::is_turn(entry) || has_role && dialect == Some(Dialect::Anthropic) {
            anthropic::add_turn(self, entry);
        } else {
            return false;
        }
        true
    }

    /// Call this after the conversation is read. Without a `dialect`, the settings are a logger's, and
    /// may be in any API's words.
    pub fn add_settings(&mut self, settings: Map<String, Value>, dialect: Option<Dialect>) {
        let readers = [
            anthropic::read_setting,
            responses::read_setting,
            converse::read_setting,
            gemini::read_setting,
        ];
        for (name, value) in settings {
            let is_shared =
                dialect == Some(Dialect::Completions) || SHARED.contains(&name.as_str());
            if is_shared {
                self.parameters[name] = value;
            } else if let ("extra_body", Value::Object(own)) = (name.as_str(), &value) {
                own.iter()
                    .for_each(|(name, value)| self.set(name, value.clone()));
            } else if is_set(&value) && !readers.iter().any(|read| read(self, &name, &value)) {
                match dialect {
                    Some(dialect) => dialect.keep(&mut self.parameters, &name, value),
                    None => self.set(&name, value),
                }
            }
        }
        tools::normalize(self, dialect);
    }
}

/// Reads a request of any API. One for chat completions stays exactly as it is.
pub fn read_request(request: Value) -> Result<Request, Gap> {
    let dialect = Dialect::of_request(&request);
    let conversation = first(&request, &CONVERSATION_KEYS);
    let parsed = conversation
        .as_str()
        .and_then(embedded_json)
        .filter(Value::is_array);
    let mut reading = Reading::default();
    match parsed.as_ref().unwrap_or(conversation) {
        Value::String(text) if dialect != Dialect::Completions => {
            reading.messages.push(Message::text(Role::User, text))
        }
        list => {
            for entry in items(list) {
                if !reading.add_native(entry, Some(dialect)) {
                    reading
                        .messages
                        .push(Message::read(entry.clone()).ok_or(gap::UNKNOWN_PROMPT)?);
                }
            }
        }
    }
    let Value::Object(mut settings) = request else {
        return Err(gap::UNKNOWN_PROMPT);
    };
    settings.retain(|name, _| !CONVERSATION_KEYS.contains(&name.as_str()));
    match dialect {
        Dialect::Completions => reading.parameters = settings.into(),
        _ => reading.add_settings(settings, Some(dialect)),
    }
    match reading
        .gap
        .or(reading.messages.is_empty().then_some(gap::UNKNOWN_PROMPT))
    {
        Some(gap) => Err(gap),
        None => Ok(reading.into_request()),
    }
}

/// None where the stored bytes can be sent as they are. An error says what the API cannot express.
pub fn write_request(body: &str, dialect: Dialect, model: &str) -> Result<Option<Written>, String> {
    let lacks_signatures = gemini::needs_signatures(model) && body.contains("\"tool_calls\"");
    if dialect == Dialect::Completions && !body.contains(NATIVE) && !lacks_signatures {
        return Ok(None);
    }
    let request: Value = serde_json::from_str(body).map_err(|error| error.to_string())?;
    match dialect {
        Dialect::Responses => responses::write(&request),
        Dialect::Anthropic => anthropic::write(&request),
        _ => write_chat(request, model),
    }
    .map(Some)
}

fn write_chat(mut request: Value, model: &str) -> Result<Written, String> {
    fn each<'a>(holder: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
        holder
            .get_mut(key)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .filter(|it| it.is_object())
    }
    let forget =
        |holder: &mut Value| drop(holder.as_object_mut().map(|it| it.shift_remove(NATIVE)));
    let mut written = Written::default();
    written.restore(Dialect::Completions, &request);
    for message in each(&mut request, "messages") {
        for part in each(message, "content") {
            if part.get(NATIVE).is_some() && matches!(Part::read(part), Part::Unknown(_)) {
                return Err(cannot_send(Dialect::Completions, part));
            }
            forget(part);
        }
        for call in each(message, "tool_calls") {
            gemini::sign(call, model);
            forget(call);
        }
        forget(message);
    }
    each(&mut request, "tools").for_each(forget);
    forget(&mut request);
    written.body = request
        .as_object_mut()
        .map(std::mem::take)
        .unwrap_or_default();
    Ok(written)
}
