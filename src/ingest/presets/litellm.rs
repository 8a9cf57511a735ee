//! LiteLLM's standard logging payload, and its proxy's spend-log table.

use serde_json::Value;

use super::call::{Call, Piece};
use super::damage::marked_damage;
use super::values::{
    as_text, count, decoded, first, has_keys, is_set, label, seconds_between, time,
};
use super::{messages, parameters};
use crate::chat::CONVERSATION_KEYS;
use crate::chat::gap::{Gap, NO_SYSTEM, UNKNOWN_CALL};

/// The fields that are read. They are a small part of a record.
pub const FIELDS: &str = "id request_id call_type startTime endTime status error_str model messages model_parameters \
    proxy_server_request response prompt_tokens completion_tokens session_id trace_id";
/// A type with one of these words in it is no call to a model that writes text.
const NO_CHAT: [&str; 19] = [
    "embed",
    "image",
    "audio",
    "speech",
    "transcription",
    "moderation",
    "rerank",
    "batch",
    "file",
    "fine_tun",
    "ocr",
    "search",
    "vector",
    "video",
    "mcp",
    "container",
    "token",
    "guardrail",
    "_responses",
];
/// The proxy leaves the type of a failed call empty.
const CHAT: [&str; 6] = [
    "",
    "completion",
    "responses",
    "nthropic_messages",
    "generate_content",
    "generate_content_stream",
];

pub fn recognises(record: &Value) -> bool {
    let prompts = ["messages", "proxy_server_request"];
    has_keys(record, &["call_type", "startTime"])
        && prompts.iter().any(|key| record.get(key).is_some())
}

pub fn split(record: Value) -> Piece {
    let kind = record["call_type"].as_str().unwrap_or_default();
    // An `a` marks a call as asynchronous.
    let is_chat = CHAT.contains(&kind.trim_start_matches('a'));
    if !is_chat && NO_CHAT.iter().any(|word| kind.contains(word)) {
        return Piece::Other;
    }
    let failed = record["status"] == "failure";
    let error = || label(&record["error_str"]).unwrap_or_else(|| "failure".to_owned());
    let tokens = |key: &str| count(&record[key]).filter(|tokens| *tokens > 0);
    let mut call = Call {
        id: label(first(&record, &["id", "request_id"])),
        time: time(&record["startTime"]),
        requested_model: label(&record["model"]),
        messages: record["messages"].clone(),
        parameters: parameters::known(&record["model_parameters"]),
        prompt_tokens: tokens("prompt_tokens"),
        completion_tokens: tokens("completion_tokens"),
        latency: seconds_between(&record["startTime"], &record["endTime"]),
        error: failed.then(error),
        session: label(first(&record, &["session_id", "trace_id"])),
        ..Call::default()
    };
    let stored = decoded(&record["proxy_server_request"]);
    let request = stored.get("body").unwrap_or(&stored);
    let sent = first(request, &CONVERSATION_KEYS);
    let is_native = kind.contains("anthropic") || kind.contains("generate_content");
    let is_stored =
        is_set(sent) && (is_native || messages::listed(call.messages.clone()).is_empty());
    if is_stored {
        call.messages = sent.clone();
    }
    if is_stored && is_native || !is_set(&record["model_parameters"]) {
        // The stored request also holds the proxy's own metadata.
        call.parameters = parameters::known(request);
    }
    let response = decoded(&record["response"]);
    call.damage = marked_damage(&response).or((!is_chat).then_some(UNKNOWN_CALL));
    if is_native && !is_stored {
        call.damage = call.damage.or(lost_system_prompt(kind, &call));
    }
    match &*response {
        Value::String(_) => call.set_answer(&response),
        whole => call.set_response(whole),
    }
    call.raw = record;
    call.into()
}

/// The payload never has Gemini's instructions, tools or schema. It lacks Anthropic's instructions where
/// they were blocks, which shows in a token count that the rest cannot explain.
fn lost_system_prompt(kind: &str, call: &Call) -> Option<Gap> {
    const TOOLS_PREAMBLE: usize = 600;
    const FRAME: usize = 20;
    let tools = call
        .parameters
        .get("tools")
        .map_or(0, |it| TOOLS_PREAMBLE + it.to_string().len() / 2);
    let most = FRAME + as_text(&call.messages).len() / 2 + tools;
    let lacks_blocks =
        || call.messages[0]["role"] != "system" && call.prompt_tokens > Some(most as u64);
    (kind.contains("generate_content") || lacks_blocks()).then_some(NO_SYSTEM)
}
