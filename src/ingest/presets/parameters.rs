//! Logged parameters are not always the ones that were sent.

use serde_json::{Map, Value, json};

use super::damage::HOSTED_TOOL;
use super::values::{decoded, first, is_set, items};

/// Those that shape a chat answer. A logger mixes them with settings of its own.
const KNOWN: [&str; 22] = [
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "max_tokens",
    "max_completion_tokens",
    "stop",
    "seed",
    "frequency_penalty",
    "presence_penalty",
    "repetition_penalty",
    "logit_bias",
    "logprobs",
    "top_logprobs",
    "response_format",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "functions",
    "function_call",
    "reasoning_effort",
    "verbosity",
];

/// Not parameters, or arguments of a client library that never go in the body.
const NOT_SENT: [&str; 8] = [
    "model",
    "messages",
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
    let sent = fields.filter(|(key, value)| !value.is_null() && !NOT_SENT.contains(&key.as_str()));
    sent.map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

/// The chat parameters among a logger's settings, also under their Responses API names.
pub fn known(settings: &Value) -> Map<String, Value> {
    let settings = decoded(settings);
    let mut parameters = as_sent(&decoded(&settings["extra_body"]));
    for (key, value) in settings.as_object().into_iter().flatten() {
        let key = match key.as_str() {
            "max_output_tokens" => "max_tokens",
            "stop_sequences" => "stop",
            other => other,
        };
        let value = retyped(key, value);
        if KNOWN.contains(&key) && is_set(&value) && value != json!([]) {
            parameters.insert(key.to_owned(), value);
        }
    }
    let text = decoded(&settings["text"]);
    match text["format"]["type"].as_str() {
        Some("json_schema") => {
            let format = schema_format(&text["format"]);
            parameters.insert("response_format".to_owned(), format);
        }
        Some("json_object") => {
            parameters.insert("response_format".to_owned(), text["format"].clone());
        }
        _ => {}
    }
    parameters
}

/// Some exports have every value as text: `"true"`, `"0.7"`, `"{}"`.
fn retyped(key: &str, value: &Value) -> Value {
    match value.as_str() {
        Some(text) if key != "stop" => serde_json::from_str(text).unwrap_or_else(|_| value.clone()),
        _ => decoded(value).into_owned(),
    }
}

/// A `response_format` from a bare schema, or from one with its `name` and `strict` beside it.
pub fn schema_format(logged: &Value) -> Value {
    let mut wrapper = Map::new();
    wrapper.insert("name".to_owned(), "response".into());
    if logged["schema"].is_object() {
        let parts = ["name", "description", "strict", "schema"].map(|key| (key, &logged[key]));
        let parts = parts.into_iter().filter(|(_, part)| is_set(part));
        wrapper.extend(parts.map(|(key, part)| (key.to_owned(), part.clone())));
    } else {
        wrapper.insert("schema".to_owned(), logged.clone());
    }
    crate::chat::schema_format(wrapper.into())
}

/// Puts tools in chat form, and drops what servers refuse on its own. Returns why the call cannot be
/// replayed, if a tool is the reason.
pub fn tidy(parameters: &mut Map<String, Value>) -> Option<&'static str> {
    if !parameters
        .get("logprobs")
        .is_some_and(|asked| asked == true)
    {
        parameters.shift_remove("top_logprobs");
    }
    let tools = parameters.get("tools").map(items).unwrap_or_default();
    if tools.is_empty() {
        parameters
            .retain(|key, _| !["tools", "tool_choice", "parallel_tool_calls"].contains(&&**key));
        return None;
    }
    let Some(tools) = tools.iter().map(chat_tool).collect::<Option<Vec<_>>>() else {
        return Some(HOSTED_TOOL);
    };
    parameters.insert("tools".to_owned(), tools.into());
    if let Some(choice) = parameters.get_mut("tool_choice")
        && is_set(&choice["name"])
    {
        *choice = json!({"type": "function", "function": {"name": choice["name"]}});
    }
    None
}

fn chat_tool(tool: &Value) -> Option<Value> {
    let tool = decoded(tool);
    if tool["function"].is_object() || tool["custom"].is_object() {
        return Some(tool.into_owned());
    }
    if !is_set(&tool["name"]) || (is_set(&tool["type"]) && tool["type"] != "function") {
        return None;
    }
    let schema = decoded(first(&tool, &["parameters", "input_schema"]));
    let parts = [
        ("name", &tool["name"]),
        ("description", &tool["description"]),
        ("parameters", &*schema),
        ("strict", &tool["strict"]),
    ];
    let parts = parts.into_iter().filter(|(_, part)| is_set(part));
    let function: Value = parts.map(|(key, part)| (key, part.clone())).collect();
    Some(json!({"type": "function", "function": function}))
}
