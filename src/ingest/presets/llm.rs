//! `llm logs --json`. A row may hold only its own turn, so a conversation's rows are read together.

use serde_json::{Value, json};

use super::call::{Call, Piece};
use super::parameters;
use super::values::{as_text, count, first, has_keys, is_set, items, label, number, time};
use crate::chat::gap::{NO_ATTACHMENT, NO_HISTORY};
use crate::chat::{Content, Message, Role, ToolCall, completions, format_of};

pub fn recognises(record: &Value) -> bool {
    has_keys(record, &["conversation_id", "datetime_utc"])
}

pub fn split(row: Value) -> Piece {
    let group = as_text(first(&row, &["conversation_id", "id"]));
    Piece::Part { group, value: row }
}

pub fn join(parts: Vec<Value>) -> Vec<(usize, Call)> {
    let mut order: Vec<usize> = (0..parts.len()).collect();
    order.sort_by_key(|at| ["datetime_utc", "id"].map(|key| as_text(&parts[*at][key])));
    let mut turns: Vec<&Value> = Vec::new();
    let mut calls = Vec::new();
    for at in order {
        // Exports that overlap hold a turn twice, which is no second turn.
        turns.pop_if(|last| last["id"] == parts[at]["id"]);
        turns.push(&parts[at]);
        calls.push((at, call_of(&parts[at], &turns)));
    }
    calls
}

/// `turns` are the conversation's rows, up to and including `row`.
fn call_of(row: &Value, turns: &[&Value]) -> Call {
    let response = &row["response_json"];
    let mut call = Call {
        id: label(&row["id"]),
        time: time(&row["datetime_utc"]),
        requested_model: label(&row["model"]),
        parameters: parameters::known(&row["options_json"]),

        finish_reason: completions::first_choice(response)
            .and_then(|(_, reason)| label(reason))
            .or(label(&response["finish_reason"])),
        prompt_tokens: count(&row["input_tokens"]),
        completion_tokens: count(&row["output_tokens"]),
        latency: number(&row["duration_ms"]).map(|milliseconds| milliseconds / 1e3),
        session: label(&row["conversation_id"]),
        raw: row.clone(),
        ..Call::default()
    };
    call.set_answer(&answer(row).into());
    if is_set(&row["schema_json"]) {
        let format = format_of(&json!({"name": "output", "schema": row["schema_json"]}));
        call.parameters.insert("response_format".to_owned(), format);
    }
    // The rest of a tool's record is the database's own.
    let as_sent = |tool: &Value| {
        ["name", "description", "input_schema"]
            .into_iter()
            .map(|key| (key, tool[key].clone()))
            .collect::<Value>()
    };
    call.parameters.insert(
        "tools".to_owned(),
        items(&row["tools"]).iter().map(as_sent).collect(),
    );
    match resolved(&row["prompt_json"]["messages"], turns).filter(Value::is_array) {
        Some(messages) => call.messages = messages,
        None => {
            call.messages = rebuilt(turns).into();
            call.damage = (!opens_conversation(turns[0])).then_some(NO_HISTORY);
        }
    }
    if turns
        .iter()
        .any(|turn| !items(&turn["attachments"]).is_empty())
    {
        call.damage = Some(NO_ATTACHMENT);
    }
    call
}

fn answer(row: &Value) -> Message {
    let calls = items(&row["tool_calls"]);
    let content = match as_text(&row["response"]) {
        text if text.is_empty() && !calls.is_empty() => Content::None,
        text => Content::Text(text),
    };
    let mut message = Message::new(Role::Assistant, content);
    calls.iter().for_each(|call| message.add_call(call));
    message
}

/// Puts back the text that `prompt_json` refers to. None where a reference cannot be followed.
fn resolved(value: &Value, turns: &[&Value]) -> Option<Value> {
    if let Some(parts) = value["$r"].as_array() {
        let parts = parts
            .iter()
            .map(|part| Some(as_text(&resolved(part, turns)?)));
        return parts.collect::<Option<String>>().map(Value::from);
    }
    if let Some(name) = value["$"].as_str() {
        return referent(name, turns).cloned();
    }
    match value {
        Value::Array(items) => items.iter().map(|item| resolved(item, turns)).collect(),
        Value::Object(fields) => {
            let fields = fields.iter();
            fields
                .map(|(key, field)| Some((key.clone(), resolved(field, turns)?)))
                .collect()
        }
        other => Some(other.clone()),
    }
}

fn referent<'a>(name: &str, turns: &[&'a Value]) -> Option<&'a Value> {
    if let Some(id) = name.strip_prefix("r:") {
        return turns
            .iter()
            .find(|turn| turn["id"] == id)
            .map(|turn| &turn["response"]);
    }
    // A fragment goes by a number that the export lacks, so only a lone one is certain.
    let lists = turns
        .iter()
        .flat_map(|turn| [&turn["prompt_fragments"], &turn["system_fragments"]]);
    let mut fragments = lists.flat_map(items).map(|fragment| &fragment["content"]);
    let only = fragments.next()?;
    fragments.all(|other| other == only).then_some(only)
}

fn rebuilt(turns: &[&Value]) -> Vec<Message> {
    let mut messages = Vec::new();
    let mut system = String::new();
    for (at, turn) in turns.iter().enumerate() {
        let own_system = with_fragments(turn, "system", "\n\n");
        if !own_system.is_empty() && own_system != system {
            system = own_system;
            messages.push(Message::text(Role::System, &system));
        }
        for result in items(&turn["tool_results"]) {
            let message = Message::text(Role::Tool, as_text(&result["output"]));
            messages.push(message.answering(ToolCall::id_in(&result["tool_call_id"])));
        }
        let prompt = with_fragments(turn, "prompt", "\n");
        if !prompt.is_empty() {
            messages.push(Message::text(Role::User, prompt));
        }
        if at + 1 < turns.len() {
            messages.push(answer(turn));
        }
    }
    messages
}

/// Older versions log the text without its fragments.
fn with_fragments(turn: &Value, field: &str, separator: &str) -> String {
    let text = as_text(&turn[field]);
    let fragments = items(&turn[format!("{field}_fragments")]).iter();
    let fragments = fragments.map(|fragment| as_text(&fragment["content"]));
    let mut parts: Vec<String> = fragments
        .filter(|fragment| !text.contains(fragment))
        .collect();
    parts.extend(Some(text).filter(|text| !text.is_empty()));
    parts.join(separator)
}

/// A conversation is named after the start of its first prompt. An export of only the newest rows
/// starts later.
fn opens_conversation(turn: &Value) -> bool {
    let squeezed = |text: String| text.split_whitespace().collect::<String>();
    let name = squeezed(as_text(&turn["conversation_name"]));
    let opening = with_fragments(turn, "prompt", "") + &with_fragments(turn, "system", "");
    items(&turn["tool_results"]).is_empty()
        && squeezed(opening).contains(name.trim_end_matches('…'))
}
