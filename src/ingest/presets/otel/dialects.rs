//! How each instrumentation spells a call in a span's attributes.

use serde_json::{Value, json};

use super::attributes::unflattened;
use crate::chat::gap::CUT;
use crate::chat::{self, format_of};
use crate::ingest::presets::call::Call;
use crate::ingest::presets::damage::marked_damage;
use crate::ingest::presets::langfuse::Generation;
use crate::ingest::presets::messages::{self, LoggedAnswer};
use crate::ingest::presets::parameters;
use crate::ingest::presets::values::{
    as_text, count, decoded, first, into_items, is_set, items, label, take,
};

const SCHEMA_DROPPED: &str = "the call asked for JSON, and the logger did not keep its schema; \
    unless the task supplies it, as `schema = \"FILE\"`, it is replayed without";
const MAYBE_CUT: &str = "a message is exactly as long as a usual limit on attributes, so the \
    logger may have cut it; a control arm compares the prompt's tokens with the log";

pub fn is_call(span: &Value) -> bool {
    let attributes = &span["attributes"];
    let operation = attributes["gen_ai.operation.name"].as_str();
    // Past its limit on attributes the SDK drops the oldest, which say what a span is.
    let is_content =
        |key: &String| key.starts_with("gen_ai.prompt.") || key.starts_with("llm.input_messages.");
    let mut keys = attributes
        .as_object()
        .into_iter()
        .flat_map(|all| all.keys());
    matches!(operation, Some("chat" | "generate_content"))
        || attributes["llm.request.type"] == "chat"
        || attributes["openinference.span.kind"] == "LLM"
        || attributes["langfuse.observation.type"] == "generation"
        || is_vercels(attributes)
        || (lost_attributes(span) && keys.any(is_content))
}

/// The span around it repeats the call in the application's terms.
fn is_vercels(attributes: &Value) -> bool {
    let operation = attributes["ai.operationId"].as_str().unwrap_or_default();
    operation.ends_with(".doGenerate") || operation.ends_with(".doStream")
}

fn lost_attributes(span: &Value) -> bool {
    count(&span["droppedAttributesCount"]).is_some_and(|dropped| dropped > 0)
}

pub fn fill(call: &mut Call, span: &Value, records: &[Value]) {
    let attributes = &span["attributes"];
    let mut from_flat_keys = true;
    if is_set(&attributes["langfuse.observation.type"]) {
        langfuse(call, attributes);
    } else if is_vercels(attributes) && is_set(&attributes["ai.prompt.messages"]) {
        vercel(call, attributes);
    } else if is_set(&attributes["openinference.span.kind"]) {
        from_flat_keys = !openinference(call, attributes);
    } else {
        gen_ai(call, attributes, records);
    }
    if from_flat_keys {
        check_whole(call, span);
    }
}

fn langfuse(call: &mut Call, attributes: &Value) {
    let own = unflattened(attributes, "langfuse.observation");
    call.requested_model = label(&own["model"]["name"]);
    if own["level"] == "ERROR" {
        call.error = label(first(&own, &["status_message", "level"]));
    }
    let generation = Generation {
        input: &own["input"],
        output: &own["output"],
        parameters: &own["model"]["parameters"],
        usage: &own["usage_details"],
        metadata: &decoded(&own["metadata"]),
    };
    generation.fill(call);
}

fn vercel(call: &mut Call, attributes: &Value) {
    gen_ai(call, attributes, &[]);
    let own = unflattened(attributes, "ai");
    let (prompt, response) = (&own["prompt"], &own["response"]);
    call.messages = prompt["messages"].clone();
    for (name, key) in [("tools", "tools"), ("tool_choice", "toolChoice")] {
        call.parameters
            .insert(name.to_owned(), decoded(&prompt[key]).into_owned());
    }
    call.parameters.retain(|_, value| !value.is_null());
    if own["operationId"]
        .as_str()
        .is_some_and(|it| it.contains("Object"))
    {
        call.notes.push(SCHEMA_DROPPED);
    }
    let (text, calls) = (
        first(response, &["text", "object"]),
        decoded(&response["toolCalls"]),
    );
    call.set_answer(&rebuilt(&json!({"role": "assistant"}), text, &calls));
}

/// Returns whether the request and the response were there whole, as JSON.
fn openinference(call: &mut Call, attributes: &Value) -> bool {
    let [input, output] = ["input.value", "output.value"].map(|key| decoded(&attributes[key]));
    let settings = decoded(&attributes["llm.invocation_parameters"]);
    call.damage = marked_damage(&input).or(marked_damage(&output));
    call.requested_model = label(&settings["model"]);
    call.answering_model = label(&attributes["llm.model_name"]);
    call.prompt_tokens = count(&attributes["llm.token_count.prompt"]);
    call.completion_tokens = count(&attributes["llm.token_count.completion"]);
    call.finish_reason = label(&attributes["llm.finish_reason"]);
    let flattened = |prefix: &str| -> Value {
        let entries = into_items(unflattened(attributes, prefix)).into_iter();
        entries.map(openinference_message).collect()
    };
    let has_request = input["contents"].is_array()
        || is_set(first(&input, &["messages", "input"]))
            && is_set(first(&input, &["model", "modelId"]));
    if has_request {
        call.set_request(&input);
    } else {
        call.messages = flattened("llm.input_messages");
        call.parameters = parameters::known(&settings);
        let tools = unflattened(attributes, "llm.tools");
        let tools = items(&tools)
            .iter()
            .map(|tool| tool["tool"]["json_schema"].clone());
        call.parameters.entry("tools").or_insert(tools.collect());
    }
    let has_response = chat::as_completion(&output).is_some();
    match has_response {
        true => call.set_answer(&output),
        false => call.set_answer(&flattened("llm.output_messages")),
    }
    has_request && has_response
}

fn openinference_message(mut entry: Value) -> Value {
    let mut message = take(&mut entry, "message");
    let mut unwrapped = |list: &str, wrapper: &str| -> Vec<Value> {
        let wrapped = into_items(take(&mut message, list)).into_iter();
        wrapped.map(|mut item| take(&mut item, wrapper)).collect()
    };
    let parts = unwrapped("contents", "message_content");
    let calls = unwrapped("tool_calls", "tool_call");
    let content = if parts.is_empty() {
        take(&mut message, "content")
    } else {
        parts.into()
    };
    rebuilt(&message, &content, &calls.into())
}

/// A message that [`messages::conversation`] puts in order: `type` keeps it from passing as it stands.
fn rebuilt(fields: &Value, content: &Value, calls: &Value) -> Value {
    json!({
        "type": "message",
        "role": fields["role"],
        "name": fields["name"],
        "tool_call_id": first(fields, &["tool_call_id", "id"]),
        "content": content,
        "tool_calls": calls,
        "additional_kwargs": {"refusal": fields["refusal"], "function_call": fields["function_call"]},
        "finish_reason": fields["finish_reason"],
    })
}

/// The GenAI conventions, old and new, and OpenLLMetry.
fn gen_ai(call: &mut Call, attributes: &Value, records: &[Value]) {
    let request = unflattened(attributes, "gen_ai.request");
    call.requested_model = label(&request["model"]);
    call.answering_model = label(&attributes["gen_ai.response.model"]);
    call.add_usage(&unflattened(attributes, "gen_ai.usage"));
    call.finish_reason = label(&attributes["gen_ai.response.finish_reasons"][0]);
    call.parameters = parameters::known(&request);

    let tools = match decoded(&attributes["gen_ai.tool.definitions"]).into_owned() {
        Value::Null => unflattened(attributes, "llm.request.functions"),
        tools => tools,
    };
    call.parameters.insert("tools".to_owned(), tools);
    let schema = decoded(&request["structured_output_schema"]);
    let keys = [
        "gen_ai.output.type",
        "gen_ai.openai.request.response_format",
    ];
    let format = as_text(first(attributes, &keys));
    if schema.is_object() {
        let format = format_of(&schema);
        call.parameters.insert("response_format".to_owned(), format);
    } else if format.starts_with("json") {
        call.notes.push(SCHEMA_DROPPED);
    }

    call.messages = decoded(&attributes["gen_ai.input.messages"]).into_owned();
    if call.messages.is_null() {
        call.messages = indexed_messages(attributes, "gen_ai.prompt");
        call.set_answer(&indexed_messages(attributes, "gen_ai.completion"));
    } else {
        call.set_answer(&decoded(&attributes["gen_ai.output.messages"]));
    }
    if items(&call.messages).is_empty() && !call.messages.is_string() {
        message_events(call, records);
    }
    let instructions = decoded(&attributes["gen_ai.system_instructions"]);
    let parts = items(&instructions)
        .iter()
        .map(|part| as_text(&part["content"]));
    let system = match &*instructions {
        Value::Array(_) => parts.collect::<Vec<_>>().join("\n").into(),
        _ => attributes["gen_ai.system_instructions"].clone(),
    };
    call.parameters.insert("system".to_owned(), system);
}

fn indexed_messages(attributes: &Value, prefix: &str) -> Value {
    let message = |fields: &Value| {
        // Content that was a list of parts is logged as JSON in a string.
        let parts =
            Some(decoded(&fields["content"])).filter(|parts| messages::has_a_familiar_part(parts));
        let content = parts.as_deref().unwrap_or(&fields["content"]);
        rebuilt(fields, content, &fields["tool_calls"])
    };
    items(&unflattened(attributes, prefix))
        .iter()
        .map(message)
        .collect()
}

/// One log record for each message, and then one for each answer.
fn message_events(call: &mut Call, records: &[Value]) {
    let mut conversation = Vec::new();
    for record in records {
        let (name, body) = (as_text(&record["eventName"]), &record["body"]);
        let role = name
            .strip_prefix("gen_ai.")
            .and_then(|rest| rest.strip_suffix(".message"));
        if let Some(role) = role {
            let mut message = rebuilt(body, &body["content"], &body["tool_calls"]);
            message["role"] = label(&body["role"]).unwrap_or(role.to_owned()).into();
            conversation.push(message);
        } else if name == "gen_ai.choice" && count(&body["index"]).unwrap_or(0) == 0 {
            let message = &body["message"];
            let mut answer = rebuilt(message, &message["content"], &message["tool_calls"]);
            answer["role"] = "assistant".into();
            call.finish_reason = label(&body["finish_reason"]);
            call.set_answer(&answer);
        }
    }
    call.messages = conversation.into();
}

/// A limit on length cuts a value with no marker. JSON then stops parsing, which gives the limit
/// away; plain text just ends.
fn check_whole(call: &mut Call, span: &Value) {
    const JSON_KEYS: [&str; 6] = [
        "messages",
        "definitions",
        "schema",
        "parameters",
        "instructions",
        ".value",
    ];
    let attributes = span["attributes"].as_object().into_iter().flatten();
    let texts: Vec<(&String, &str)> = attributes
        .filter_map(|(key, value)| Some((key, value.as_str()?)))
        .collect();
    // These two have been read already, and are no longer text unless they were cut.
    let was_read = |key: &str| match key {
        "gen_ai.input.messages" => call.messages.is_array(),
        "gen_ai.output.messages" => matches!(call.answer, LoggedAnswer::Message(_)),
        _ => false,
    };
    let is_cut_json = |(key, text): &&(&String, &str)| {
        JSON_KEYS.iter().any(|end| key.ends_with(end))
            && !was_read(key)
            && messages::is_cut_json(text)
    };
    let limit = texts
        .iter()
        .find(is_cut_json)
        .map(|(_, text)| text.chars().count());
    // OpenInference's two whole values are not needed where their flattened forms are whole.
    let needed = texts.iter().filter(|(key, _)| !key.ends_with(".value"));
    let lengths: Vec<usize> = needed.map(|(_, text)| text.chars().count()).collect();
    let at_limit = limit.is_some_and(|limit| lengths.contains(&limit));
    let suspect = lengths.iter().any(is_a_usual_limit);
    // Few tokenizers make more than one token of a character.
    let too_few = || {
        call.prompt_tokens
            .is_some_and(|tokens| tokens > as_text(&call.messages).chars().count() as u64)
    };
    if lost_attributes(span) || at_limit || (suspect && too_few()) {
        call.damage = call.damage.or(Some(CUT));
    } else if suspect {
        call.notes.push(MAYBE_CUT);
    }
}

pub fn is_a_usual_limit(length: &usize) -> bool {
    *length >= 256 && (length.is_power_of_two() || length.is_multiple_of(1000))
}
