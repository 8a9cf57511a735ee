//! Writes a request.

use serde_json::{Value, json};

use crate::chat::dialect::{Dialect, NATIVE, merge, object};
use crate::chat::json::{first, is_set, items};
use crate::chat::reading::BEFORE;
use crate::chat::writing::{Written, cannot, cannot_send, content_with};
use crate::chat::{AnswerFormat, Part, ToolCall};

const API: Dialect = Dialect::Responses;

pub fn write(request: &Value) -> Result<Written, String> {
    let mut written = Written::default();
    for (name, value) in request
        .as_object()
        .into_iter()
        .flatten()
        .filter(|it| !it.1.is_null())
    {
        match name.as_str() {
            "messages" => write_input(&mut written, items(value))?,
            "max_tokens" | "max_completion_tokens" => {
                written.set("max_output_tokens", value.clone())
            }
            "reasoning_effort" => written.set("reasoning", json!({"effort": value})),
            "verbosity" => written.set("text", json!({"verbosity": value})),
            "response_format" => written.set("text", json!({"format": format(value)})),
            "logprobs" if value == true => {
                written.set("include", json!(["message.output_text.logprobs"]))
            }
            "top_logprobs" => written.set(name, value.clone()),
            "tools" => written.set(name, items(value).iter().map(tool).collect()),
            "tool_choice" => written.set(name, flattened(value)),
            "functions" | "function_call" => return Err(cannot(API, "legacy functions")),
            "store" | NATIVE => {}
            _ => written.pass_on(name, value, &["top_k"]),
        }
    }
    // The provider would otherwise keep production's text.
    written.set("store", false.into());
    written.restore(API, request);
    Ok(written)
}

fn write_input(written: &mut Written, messages: &[Value]) -> Result<(), String> {
    let (mut input, mut custom_calls) = (Vec::new(), Vec::new());
    for (place, message) in messages.iter().enumerate() {
        let (role, said) = (&message["role"], first(message, &["content", "refusal"]));
        if place == 0 && role == "system" && said.is_string() && messages.len() > 1 {
            written.set("instructions", said.clone());
            continue;
        }
        if role == "function" || is_set(&message["function_call"]) {
            return Err(cannot(API, "legacy functions"));
        }
        let content = match said {
            Value::Null => "".into(),
            said => content_with(said, |it| part(it, role))?,
        };
        let calls = items(&message["tool_calls"]);
        let item = match &message["tool_call_id"] {
            id if role == "tool" => {
                let kind = if custom_calls.contains(&id) {
                    "custom_tool_call_output"
                } else {
                    "function_call_output"
                };
                Some(json!({"type": kind, "call_id": id, "output": content}))
            }
            _ if said.is_null() && !calls.is_empty() => None,
            _ => Some(json!({"type": "message", "role": role, "content": content})),
        };
        input.extend_from_slice(items(&API.kept(message)[BEFORE]));
        input.extend(item.map(|item| API.restore(item, message)));
        for written in calls {
            let call =
                ToolCall::read(written).map_err(|_| cannot(API, "this kind of tool call"))?;
            let (kind, field) = if call.custom {
                ("custom_tool_call", "input")
            } else {
                ("function_call", "arguments")
            };
            custom_calls.extend(call.custom.then_some(&written["id"]));
            input.extend_from_slice(items(&API.kept(written)[BEFORE]));
            let item =
                json!({"type": kind, "call_id": call.id, "name": call.name, field: call.arguments});
            input.push(API.restore(item, written));
        }
    }
    written.set("input", input.into());
    Ok(())
}

fn part(part: &Value, role: &Value) -> Result<Value, String> {
    let (image, file) = (&part["image_url"], &part["file"]);
    let native = match Part::read(part) {
        Part::Text(text) if role == "assistant" => json!({"type": "output_text", "text": text}),
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Refusal(text) => json!({"type": "refusal", "refusal": text}),
        _ if image["url"].is_string() => object([
            ("type", "input_image".into()),
            ("image_url", image["url"].clone()),
            ("detail", image["detail"].clone()),
        ]),
        _ if file.is_object() => {
            let mut native = json!({"type": "input_file"});
            merge(&mut native, file);
            native
        }
        _ => return Err(cannot_send(API, part)),
    };
    Ok(API.restore(native, part))
}

fn format(format: &Value) -> Value {
    let mut native = flattened(format);
    if let AnswerFormat::Schema(schema) = AnswerFormat::read(format) {
        native["type"] = "json_schema".into();
        merge(&mut native, &json!({"name": "response", "schema": schema}));
    }
    native
}

/// A function is strict here unless it says otherwise, and in chat completions it is not.
fn tool(tool: &Value) -> Value {
    let mut native = API.restore(flattened(tool), tool);
    if native["type"] == "function" && API.kept(tool)["$strict"] != true {
        merge(&mut native, &json!({"strict": false}));
    }
    native
}

/// Chat completions nests under a thing's type what this API has beside it.
fn flattened(chat: &Value) -> Value {
    let Some(inner) = chat["type"].as_str().and_then(|kind| chat.get(kind)) else {
        return chat.clone();
    };
    let mut native = json!({"type": chat["type"]});
    merge(&mut native, inner);
    native
}
