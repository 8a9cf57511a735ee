//! Gemini's generateContent API, which is only read, and the signatures that its compatible layer needs.
//!
//! Its SDKs write a key in camel case or in snake case, even within one request.

use serde_json::{Value, json};

use super::dialect::{Dialect, object};
use super::gap::{self, Gap};
use super::json::{as_text, is_set, items};
use super::reading::{Reading, completion, format_of};
use super::schema::standardized;

const API: Dialect = Dialect::Gemini;
const SIGNATURE: &str = "$signature";
/// `skip_thought_signature_validator` in base64, which stands in for a call that another model made.
const NO_SIGNATURE: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";

fn is_spelling_of(key: &str, name: &str) -> bool {
    let letters = key
        .bytes()
        .filter(|it| *it != b'_')
        .map(|it| it.to_ascii_lowercase());
    letters.eq(name.bytes().filter(|it| *it != b'_'))
}

/// `name` is in snake case.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    let found = fields.find(|(key, value)| is_spelling_of(key, name) && !value.is_null());
    found.map_or(&Value::Null, |(_, value)| value)
}

/// The GenAI conventions have `parts` too, but each of those has a `type`.
pub(super) fn is_turn(entry: &Value) -> bool {
    let parts = items(&entry["parts"]);
    !parts.is_empty() && parts.iter().all(|part| part.get("type").is_none())
}

/// A turn as Anthropic's API would have it.
pub(super) fn as_turn(entry: &Value, gap: &mut Option<Gap>) -> Value {
    let role = match entry["role"].as_str() {
        Some("model" | "assistant") => "assistant",
        Some("system") => "system",
        _ => "user",
    };
    let said = items(&entry["parts"])
        .iter()
        .filter(|part| part["thought"] != true);
    let blocks = Vec::from_iter(said.filter_map(|part| block(part, gap)));
    match &blocks[..] {
        [only] if only["type"] == "text" => json!({"role": role, "content": only["text"]}),
        _ => json!({"role": role, "content": blocks}),
    }
}

/// None for a part that holds only a signature.
fn block(part: &Value, gap: &mut Option<Gap>) -> Option<Value> {
    let [call, result, inline, file] = [
        "function_call",
        "function_response",
        "inline_data",
        "file_data",
    ]
    .map(|it| field(part, it));
    let media_type = as_text(field(
        if inline.is_null() { file } else { inline },
        "mime_type",
    ));
    let kind = match media_type.as_str() {
        "application/pdf" => Some("document"),
        other => other.starts_with("image/").then_some("image"),
    };
    let url = as_text(field(file, "file_uri"));
    Some(if call.is_object() {
        let mut block = json!({"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]});
        API.keep(
            &mut block,
            SIGNATURE,
            field(part, "thought_signature").clone(),
        );
        block
    } else if result.is_object() {
        json!({"type": "tool_result", "tool_use_id": result["id"], "name": result["name"], "content": result["response"].to_string()})
    } else if let Some(text) = part["text"].as_str().or(part.as_str()) {
        json!({"type": "text", "text": text})
    } else if kind.is_some() && inline["data"].is_string() {
        json!({"type": kind, "source": {"type": "base64", "media_type": media_type, "data": inline["data"]}})
    } else if kind == Some("image")
        && url.starts_with("http")
        && !url.contains("generativelanguage.")
    {
        json!({"type": kind, "source": {"type": "url", "url": url}})
    } else {
        let mut keys = part
            .as_object()?
            .iter()
            .filter(|(key, it)| !it.is_null() && !key.starts_with("thought"));
        let (key, _) = keys.next()?;
        *gap = gap.or(Some(match () {
            () if file.is_object() => gap::NO_ATTACHMENT,
            () if key.to_lowercase().contains("code") => gap::HOSTED_TOOL,
            () => gap::UNKNOWN_PART,
        }));
        json!({"type": key})
    })
}

/// Gives false for a name that is not this API's own.
pub(super) fn read_setting(reading: &mut Reading, key: &str, value: &Value) -> bool {
    const AS_IN_CHAT: [&str; 6] = [
        "temperature",
        "top_p",
        "top_k",
        "seed",
        "presence_penalty",
        "frequency_penalty",
    ];
    let is = |name: &&str| is_spelling_of(key, name);
    let is_any = |names: &[&str]| names.iter().any(is);
    if is_any(&["generation_config", "config"]) && value.is_object() {
        for (key, value) in value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|it| is_set(it.1))
        {
            if !read_setting(reading, key, value) {
                API.keep(&mut reading.parameters, key, value.clone());
            }
        }
    } else if let Some(name) = AS_IN_CHAT.into_iter().chain(["tools"]).find(is) {
        reading.set(name, value.clone());
    } else if is_any(&["system_instruction"]) {
        let parts = match value.get("parts").unwrap_or(value) {
            Value::Array(parts) => parts.clone(),
            one => vec![one.clone()],
        };
        let turn = as_turn(&json!({"role": "system", "parts": parts}), &mut reading.gap);
        reading.instruct(turn);
    } else if is_any(&["max_output_tokens"]) {
        reading.set("max_tokens", value.clone());
    } else if is_any(&["stop_sequences"]) {
        reading.set("stop", value.clone());
    } else if is_any(&["response_json_schema", "response_schema"]) && value.is_object() {
        reading.set("response_format", format_of(&standardized(value)));
    } else if is_any(&["response_mime_type"]) {
        if value == "application/json" && reading.parameters["response_format"].is_null() {
            reading.set("response_format", json!({"type": "json_object"}));
        }
    } else if is_any(&["tool_config"]) {
        reading.set(
            "tool_choice",
            tool_choice(field(value, "function_calling_config")),
        );
    } else if is_any(&["thinking_config"]) {
        let level = field(value, "thinking_level")
            .as_str()
            .map(str::to_lowercase);
        let is_off = field(value, "thinking_budget") == 0;
        match level.or(is_off.then(|| "none".to_owned())) {
            Some(effort) => reading.set("reasoning_effort", effort.into()),
            None => API.keep(&mut reading.parameters, key, value.clone()),
        }
    } else if is_any(&["cached_content"]) {
        reading.lacks(gap::NO_HISTORY);
    } else {
        // The client's own settings, which may hold its key.
        return is_any(&["http_options", "automatic_function_calling"]);
    }
    true
}

fn tool_choice(config: &Value) -> Value {
    let mode = as_text(&config["mode"]).to_lowercase();
    match (
        mode.as_str(),
        items(field(config, "allowed_function_names")),
    ) {
        ("any", [name]) => json!({"type": "tool", "name": name}),
        ("any" | "none" | "auto", _) => json!({"type": mode}),
        _ => Value::Null,
    }
}

/// The functions that one entry of `tools` declares, if it is of this API.
pub(super) fn declared(tool: &Value) -> Option<impl Iterator<Item = Value>> {
    let function = |it: &Value| {
        let schemas = [field(it, "parameters_json_schema"), &it["parameters"]];
        let schema = schemas.into_iter().find(|it| it.is_object());
        object([
            ("name", it["name"].clone()),
            ("description", it["description"].clone()),
            ("parameters", schema.map(standardized).into()),
        ])
    };
    Some(
        field(tool, "function_declarations")
            .as_array()?
            .iter()
            .map(function),
    )
}

/// None for anything but a response. A stream's events are each a piece of one.
pub(super) fn as_completion(pieces: &[Value], is_stream: bool) -> Option<Value> {
    let stop_of = |piece: &Value| {
        let blocked = field(field(piece, "prompt_feedback"), "block_reason");
        let stop = field(&piece["candidates"][0], "finish_reason");
        Some(if is_set(blocked) {
            "content_filter".into()
        } else {
            stop.clone()
        })
        .filter(is_set)
    };
    let parts_of = |piece| {
        items(&Value::get(piece, "candidates").unwrap_or(&Value::Null)[0]["content"]["parts"])
    };
    let last = pieces.last().filter(|_| {
        pieces
            .iter()
            .any(|it| !parts_of(it).is_empty() || stop_of(it).is_some())
    })?;
    let (mut parts, mut calls) = (Vec::new(), Vec::new());
    for part in pieces.iter().flat_map(parts_of) {
        match block(part, &mut None) {
            _ if part["thought"] == true => {
                parts.push(json!({"type": "reasoning", "text": part["text"]}))
            }
            Some(call) if call["type"] == "tool_use" => calls.push(call),
            other => parts.extend(other),
        }
    }
    let broke_off = is_stream.then_some("aborted");
    let stop = pieces
        .iter()
        .rev()
        .find_map(stop_of)
        .unwrap_or(broke_off.into());
    let count = |name| field(field(last, "usage_metadata"), name).as_u64();
    let written = [
        count("candidates_token_count"),
        count("thoughts_token_count"),
    ];
    let counts = [
        count("prompt_token_count"),
        count("cached_content_token_count"),
        written.into_iter().flatten().reduce(u64::saturating_add),
    ];
    let message = json!({"role": "assistant", "content": parts, "tool_calls": calls});
    Some(completion(last, message, stop, counts))
}

/// From Gemini 3 on, a call in the history is refused without a signature.
pub(super) fn needs_signatures(model: &str) -> bool {
    let model = model.to_lowercase();
    model.contains("gemini")
        && !["gemini-1", "gemini-2"]
            .iter()
            .any(|old| model.contains(old))
}

pub(super) fn sign(call: &mut Value, model: &str) {
    let own = API.kept(call)[SIGNATURE]
        .as_str()
        .filter(|_| model.to_lowercase().contains("gemini"));
    // LiteLLM hides a signature in the call's id, and finds it there again.
    let is_signed = is_set(&call["extra_content"]) || as_text(&call["id"]).contains("__thought__");
    if let Some(signature) = own.or((needs_signatures(model) && !is_signed).then_some(NO_SIGNATURE))
    {
        call["extra_content"] = json!({"google": {"thought_signature": signature}});
    }
}
