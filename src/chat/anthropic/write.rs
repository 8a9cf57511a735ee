//! Writes a request.

use serde_json::{Value, json};

use crate::chat::dialect::{Dialect, NATIVE, object};
use crate::chat::json::{first, is_set, items};
use crate::chat::reading::{BEFORE, inline_data};
use crate::chat::writing::{Written, cannot, cannot_send, content_with};
use crate::chat::{AnswerFormat, Part, ToolCall};

const API: Dialect = Dialect::Anthropic;
/// The API needs a limit. Every model takes this one, and without streaming.
const MADE_UP_LIMIT: u64 = 8192;
const OF_OPENAI: [&str; 8] = [
    "store",
    "user",
    "metadata",
    "verbosity",
    "service_tier",
    "prompt_cache_key",
    "prompt_cache_retention",
    "safety_identifier",
];

pub fn write(request: &Value) -> Result<Written, String> {
    let mut written = Written::default();
    for (name, value) in request
        .as_object()
        .into_iter()
        .flatten()
        .filter(|it| !it.1.is_null())
    {
        match name.as_str() {
            "messages" => write_messages(&mut written, items(value))?,
            "max_tokens" | "max_completion_tokens" => written.set("max_tokens", value.clone()),
            "stop" if value.is_string() => written.set("stop_sequences", json!([value])),
            "stop" => written.set("stop_sequences", value.clone()),
            "reasoning_effort" => written.set("output_config", json!({"effort": value})),
            "response_format" => match AnswerFormat::read(value) {
                AnswerFormat::Schema(schema) => written.set(
                    "output_config",
                    json!({"format": {"type": "json_schema", "schema": schema}}),
                ),
                AnswerFormat::Json => {
                    return Err(cannot(
                        API,
                        "JSON without a schema; give the task a `schema`, or the arm `omit = [\"response_format\"]`",
                    ));
                }
                AnswerFormat::Any => {}
            },
            "tools" => written.set(
                name,
                items(value).iter().map(tool).collect::<Result<_, _>>()?,
            ),
            "tool_choice" => written.set(name, tool_choice(value)?),
            "functions" | "function_call" => return Err(cannot(API, "legacy functions")),
            "parallel_tool_calls" | NATIVE => {}
            _ => written.pass_on(name, value, &OF_OPENAI),
        }
    }
    if request["parallel_tool_calls"] == false && request["tool_choice"] != "none" {
        written.set(
            "tool_choice",
            json!({"type": "auto", "disable_parallel_tool_use": true}),
        );
    }
    written.restore(API, request);
    written.has_made_up_limit = !written.body.contains_key("max_tokens");
    written.set("max_tokens", MADE_UP_LIMIT.into());
    Ok(written)
}

fn write_messages(written: &mut Written, messages: &[Value]) -> Result<(), String> {
    let is_system =
        |message: &&Value| message["role"] == "system" || message["role"] == "developer";
    let (system, rest) = messages.split_at(messages.iter().take_while(is_system).count());
    match system {
        [] => {}
        [one] => written.set("system", content_with(&one["content"], block)?),
        several => written.set(
            "system",
            several
                .iter()
                .map(blocks)
                .collect::<Result<Vec<_>, _>>()?
                .concat()
                .into(),
        ),
    }
    let (mut turns, mut results) = (Vec::new(), Vec::new());
    for message in rest {
        let role = match message["role"].as_str().unwrap_or_default() {
            "tool" => {
                let content = content_with(&message["content"], block)?;
                let result = object([
                    ("type", "tool_result".into()),
                    ("tool_use_id", id(&message["tool_call_id"])),
                    ("content", content),
                ]);
                results.push(with_kept(result, message));
                continue;
            }
            "developer" => "system",
            role @ ("user" | "assistant" | "system") if !is_set(&message["function_call"]) => role,
            _ => {
                return Err(cannot(
                    API,
                    "legacy functions, or a role of another server's",
                ));
            }
        };
        // Results open the user's turn.
        if role != "user" && !results.is_empty() {
            turns.push(json!({"role": "user", "content": std::mem::take(&mut results)}));
        }
        let mut all = std::mem::take(&mut results);
        all.extend_from_slice(items(&API.kept(message)[BEFORE]));
        all.extend(blocks(message)?);
        for call in items(&message["tool_calls"]) {
            all.extend_from_slice(items(&API.kept(call)[BEFORE]));
            all.push(tool_use(call)?);
        }
        let is_plain = all.len() <= 1
            && all.iter().all(|it| it["type"] == "text")
            && message["content"].is_string();
        let content = if is_plain {
            message["content"].clone()
        } else {
            all.into()
        };
        turns.push(json!({"role": role, "content": content}));
    }
    turns.extend((!results.is_empty()).then(|| json!({"role": "user", "content": results})));
    written.set("messages", turns.into());
    Ok(())
}

/// The API refuses an empty text block.
fn blocks(message: &Value) -> Result<Vec<Value>, String> {
    match first(message, &["content", "refusal"]) {
        Value::Null => Ok(Vec::new()),
        Value::Array(parts) => parts
            .iter()
            .filter(|part| part["text"] != "")
            .map(block)
            .collect(),
        text => Ok(vec![json!({"type": "text", "text": text})]),
    }
}

fn block(part: &Value) -> Result<Value, String> {
    let base64 =
        |(media_type, data)| json!({"type": "base64", "media_type": media_type, "data": data});
    let (url, file) = (
        &part["image_url"]["url"],
        inline_data(&part["file"]["file_data"]),
    );
    let block = match (Part::read(part), file) {
        (Part::Text(text) | Part::Refusal(text), _) => json!({"type": "text", "text": text}),
        _ if url.is_string() => {
            let source =
                inline_data(url).map_or_else(|| json!({"type": "url", "url": url}), base64);
            json!({"type": "image", "source": source})
        }
        (_, Some(file)) => json!({"type": "document", "source": base64(file)}),
        _ if API.kept(part).is_object() => json!({"type": part["type"]}),
        _ => return Err(cannot_send(API, part)),
    };
    Ok(with_kept(block, part))
}

/// Gateways take `cache_control` in a chat request too.
fn with_kept(mut native: Value, chat: &Value) -> Value {
    if chat["cache_control"].is_object() {
        native["cache_control"] = chat["cache_control"].clone();
    }
    API.restore(native, chat)
}

fn tool_use(written: &Value) -> Result<Value, String> {
    let call = ToolCall::read(written).ok().filter(|call| !call.custom);
    let input = call
        .as_ref()
        .and_then(ToolCall::parsed_arguments)
        .filter(Value::is_object);
    let (call, input) = call
        .zip(input)
        .ok_or_else(|| cannot(API, "a tool call whose arguments are no JSON object"))?;
    let block =
        json!({"type": "tool_use", "id": id(&written["id"]), "name": call.name, "input": input});
    Ok(with_kept(block, written))
}

/// The API allows only letters, digits, `_` and `-`.
fn id(id: &Value) -> Value {
    let is_refused = |letter: char| !letter.is_ascii_alphanumeric() && letter != '-';
    id.as_str()
        .unwrap_or("call")
        .replace(is_refused, "_")
        .into()
}

fn tool(tool: &Value) -> Result<Value, String> {
    let function = tool
        .get("function")
        .ok_or_else(|| cannot(API, "a tool that is no function"))?;
    let schema = function.get("parameters").cloned();
    let native = object([
        ("name", function["name"].clone()),
        ("description", function["description"].clone()),
        (
            "input_schema",
            schema.unwrap_or_else(|| json!({"type": "object"})),
        ),
        ("strict", function["strict"].clone()),
    ]);
    Ok(with_kept(native, tool))
}

fn tool_choice(choice: &Value) -> Result<Value, String> {
    match (choice.as_str(), &choice["function"]["name"]) {
        (Some("required"), _) => Ok(json!({"type": "any"})),
        (Some(kind), _) => Ok(json!({"type": kind})),
        (_, name @ Value::String(_)) => Ok(json!({"type": "tool", "name": name})),
        _ => Err(cannot(API, "this `tool_choice`")),
    }
}
