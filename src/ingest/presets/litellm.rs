//! LiteLLM's standard logging payload, and its proxy's spend-log table.

use serde_json::Value;

use super::damage::marked_damage;
use super::values::{count, decoded, first, has_keys, is_set, label, seconds_between, time};
use super::{Call, Piece, messages, parameters};

pub fn recognises(record: &Value) -> bool {
    let prompts = ["messages", "proxy_server_request"];
    has_keys(record, &["call_type", "startTime"])
        && prompts.iter().any(|key| record.get(key).is_some())
}

pub fn split(record: Value) -> Piece {
    let kind = record["call_type"].as_str().unwrap_or_default();
    // The proxy leaves the type of a failed call empty.
    if !["completion", "acompletion", "responses", "aresponses", ""].contains(&kind) {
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
    if messages::listed(&call.messages).is_empty() {
        call.messages = first(request, &["messages", "input"]).clone();
    }
    if !is_set(&record["model_parameters"]) {
        // The stored request also holds the proxy's own metadata.
        call.parameters = parameters::known(request);
    }
    let response = decoded(&record["response"]);
    call.damage = marked_damage(&response);
    match &*response {
        Value::String(_) => call.set_answer(&response),
        completion => call.set_completion(completion),
    }
    if response["object"] == "response" {
        call.set_responses_settings(&response);
    }
    call.raw = record;
    call.into()
}
