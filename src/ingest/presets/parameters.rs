//! Logged parameters are not always the ones that were sent.

use serde_json::{Map, Value};

use super::values::{decoded, is_filled, is_set};
use crate::chat::CONVERSATION_KEYS;

/// Those that shape an answer, in any API. A logger mixes them with settings of its own.
fn is_known(name: &str, value: &Value) -> bool {
    match name {
        "temperature" | "top_p" | "top_k" | "min_p" | "frequency_penalty" | "presence_penalty"
        | "repetition_penalty" | "seed" | "top_logprobs" => value.is_number(),
        // Some loggers write -1, or an empty wrapper, for what was never set.
        "max_tokens" | "max_completion_tokens" | "max_output_tokens" => {
            value.as_f64().is_some_and(|it| it > 0.0)
        }
        "stop" | "stop_sequences" => value.is_string() || value[0].is_string(),
        "logit_bias"
        | "logprobs"
        | "response_format"
        | "tools"
        | "tool_choice"
        | "parallel_tool_calls"
        | "functions"
        | "function_call"
        | "reasoning_effort"
        | "verbosity"
        | "instructions"
        | "previous_response_id"
        | "conversation"
        | "system"
        | "system_instruction"
        | "systemInstruction"
        | "cached_content"
        | "cachedContent" => true,
        "text" | "reasoning" | "thinking" | "output_config" | "output_format"
        | "inferenceConfig" | "toolConfig" | "tool_config" | "generationConfig"
        | "generation_config" | "config" => value.is_object(),
        _ => false,
    }
}

/// Not parameters, or arguments of a client library that never go in the body.
const NOT_SENT: [&str; 7] = [
    "model",
    "stream",
    "stream_options",
    "extra_body",
    "extra_headers",
    "extra_query",
    "timeout",
];

/// The parameters of a request that was logged as it was made.
pub fn as_sent(request: &Value) -> Map<String, Value> {
    let fields = [request, &request["extra_body"]].map(Value::as_object);
    let fields = fields.into_iter().flatten().flatten();
    let is_sent = |key: &str| !NOT_SENT.contains(&key) && !CONVERSATION_KEYS.contains(&key);
    let sent = fields.filter(|(key, value)| !value.is_null() && is_sent(key));
    sent.map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

/// The parameters among a logger's settings.
pub fn known(settings: &Value) -> Map<String, Value> {
    let (settings, mut parameters) = (decoded(settings), Map::new());
    if let Some(extra) = settings.get("extra_body").filter(|it| is_filled(it)) {
        parameters.insert("extra_body".to_owned(), as_sent(&decoded(extra)).into());
    }
    for (key, value) in settings
        .as_object()
        .into_iter()
        .flatten()
        .filter(|it| is_set(it.1))
    {
        if CONVERSATION_KEYS.contains(&key.as_str()) {
            continue;
        }
        let value = retyped(key, value);
        if is_known(key, &value)
            && is_set(&value)
            && value.as_array().is_none_or(|it| !it.is_empty())
        {
            parameters.insert(key.to_owned(), value);
        }
    }
    parameters
}

/// A Responses reply repeats the request's parameters, with defaults for those that were not sent.
pub fn echoed(response: &Value) -> Map<String, Value> {
    let mut parameters = known(response);
    for (setting, key) in [("text", "verbosity"), ("reasoning", "effort")] {
        if let Some(Value::Object(fields)) = parameters.get_mut(setting) {
            fields.retain(|own, value| own != key || value != "medium");
        }
    }
    parameters.retain(|key, value| match key.as_str() {
        "temperature" | "top_p" => value.as_f64() != Some(1.0),
        "parallel_tool_calls" => value == false,
        "tool_choice" => value != "auto",
        other => !other.ends_with("_penalty") || value.as_f64() != Some(0.0),
    });
    parameters
}

/// Some exports have every value as text: `"true"`, `"0.7"`, `"{}"`.
fn retyped(key: &str, value: &Value) -> Value {
    match value.as_str() {
        Some(_) if key.starts_with("system") || key == "instructions" => value.clone(),
        Some(text) if !key.starts_with("stop") => {
            serde_json::from_str(text).unwrap_or_else(|_| value.clone())
        }
        _ => decoded(value).into_owned(),
    }
}
