//! Reads a reply of any API, whole or streamed, from a server or from a log.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::completions::{self, BadBody};
use super::json::{as_text, is_set, items};
use super::{
    Completion, Dialect, EventDecoder, Unusable, anthropic, converse, gemini, read_error, responses,
};
use crate::expr::embedded_json;

/// A whole reply in the form of a chat completion, and the API that it came from.
pub fn as_completion(logged: &Value) -> Option<(Cow<'_, Value>, Dialect)> {
    if completions::is_completion(logged) {
        return Some((Cow::Borrowed(logged), Dialect::Completions));
    }
    let converted = match logged {
        Value::String(text) if is_a_stream(text) => of_events(&events_in(text)?),
        Value::Array(list) => of_events(list).or_else(|| of_pieces(logged)),
        Value::Object(_) => of_whole(logged),
        _ => None,
    };
    converted.map(|(completion, dialect)| (Cow::Owned(completion), dialect))
}

fn of_whole(reply: &Value) -> Option<(Value, Dialect)> {
    if let Some(message) = converse::as_message(reply) {
        return Some((anthropic::as_completion(&message)?, Dialect::Converse));
    }
    let of_gemini = || match reply["role"] == "model" && gemini::is_turn(reply) {
        true => gemini::as_completion(&[json!({"candidates": [{"content": reply}]})], false),
        false => gemini::as_completion(std::slice::from_ref(reply), false),
    };
    (anthropic::as_completion(reply).map(|it| (it, Dialect::Anthropic)))
        .or_else(|| Some((responses::as_completion(reply)?, Dialect::Responses)))
        .or_else(|| Some((of_gemini()?, Dialect::Gemini)))
        .or_else(|| {
            reply["type"]
                .is_string()
                .then(|| of_items(json!([reply])))?
        })
}

fn of_events(events: &[Value]) -> Option<(Value, Dialect)> {
    let whole = anthropic::assemble(events)
        .or_else(|| responses::assemble(events))
        .or_else(|| converse::assemble(events));
    match whole {
        Some(whole) => of_whole(&whole),
        None => (completions::assemble(events).map(|it| (it, Dialect::Completions)))
            .or_else(|| Some((gemini::as_completion(events, true)?, Dialect::Gemini))),
    }
}

/// Applications often log only a reply's `content` or its `output`.
fn of_pieces(list: &Value) -> Option<(Value, Dialect)> {
    let is_block = |block: &Value| match block["type"].as_str() {
        Some("text") => {
            block["text"].is_string()
                && block.as_object().is_some_and(|it| {
                    it.keys()
                        .all(|key| ["type", "text", "citations"].contains(&&**key))
                })
        }
        Some("tool_use") => block["name"].is_string() && block.get("input").is_some(),
        Some("thinking" | "redacted_thinking") => {
            is_set(&block["signature"]) || is_set(&block["data"])
        }
        _ => false,
    };
    match !items(list).is_empty() && items(list).iter().all(is_block) {
        true => of_whole(&json!({"role": "assistant", "content": list, "stop_reason": null})),
        false => items(list)
            .iter()
            .all(|it| it["type"].is_string())
            .then(|| of_items(list.clone()))?,
    }
}

fn of_items(output: Value) -> Option<(Value, Dialect)> {
    // A logger's own message may call itself one too.
    let is_a_loggers = items(&output)
        .iter()
        .any(|it| it.get("tool_calls").is_some());
    let completion =
        responses::as_completion(&json!({"output": output})).filter(|_| !is_a_loggers)?;
    Some((completion, Dialect::Responses))
}

fn is_a_stream(text: &str) -> bool {
    text.starts_with("data:") || text.starts_with("event:")
}

fn events_in(text: &str) -> Option<Vec<Value>> {
    let events = EventDecoder::all(text)
        .into_iter()
        .filter(|data| data.trim() != "[DONE]");
    events
        .map(|data| serde_json::from_str(&data).ok())
        .collect()
}

/// Reads an answer that was kept: a whole reply, a stream or an assistant message, as JSON or as text
/// that holds it. Any other value is the answer's own text. `stop_reason` is one that was logged
/// beside it.
///
/// Null and empty text are no answer, since a table cannot tell them apart.
pub fn read_logged(logged: &Value, stop_reason: &Value) -> Result<Completion, Unusable> {
    const SIGNS: [&str; 6] = [
        "assistant",
        "parts",
        "candidates",
        "choices",
        "type",
        "error",
    ];
    let may_hold_a_reply = |text: &&str| {
        text.starts_with(['{', '[', '"', ' ', '\n']) && SIGNS.iter().any(|it| text.contains(it))
    };
    let embedded = logged
        .as_str()
        .filter(may_hold_a_reply)
        .and_then(embedded_json);
    let inner = embedded.as_ref().unwrap_or(logged);
    match as_completion(inner) {
        Some((whole, _)) => completions::read_whole(&whole, stop_reason),
        None if completions::is_reply_message(inner) => {
            completions::read_message(inner, stop_reason)
        }
        None if let Some(error) = read_error(inner) => Err(error),
        None => completions::read_text(as_text(logged), stop_reason),
    }
}

/// Whether JSON is a whole reply or an assistant message.
pub fn is_reply(value: &Value) -> bool {
    completions::is_reply_message(value) || as_completion(value).is_some()
}

/// Reads the body of a successful response. A server may ignore `stream`, or stream unasked.
pub fn read_body(body: &str, dialect: Dialect) -> Result<Completion, BadBody> {
    if dialect == Dialect::Completions {
        return completions::read_body(body);
    }
    let body = body.trim_start_matches('\u{feff}').trim_start();
    let json = match body.starts_with(['{', '[']) {
        true => serde_json::from_str(body).ok(),
        false => events_in(body).map(Value::Array),
    };
    let json = json.ok_or(BadBody::Malformed("broken JSON"))?;
    let whole = as_completion(&json);
    let whole = whole.as_ref().map(|it| &*it.0);
    let mut places = whole.into_iter().chain([&json]).chain(items(&json));
    if let Some(error) = places
        .find_map(|it| completions::error_in(it).or(Some(it).filter(|it| it["type"] == "error")))
    {
        return Err(BadBody::Error(json!({"error": error}).to_string()));
    }
    Ok(completions::read_whole(
        whole.ok_or(Unusable::Missing)?,
        &Value::Null,
    )?)
}

/// What one event of a stream adds to the reply.
pub fn read_event(data: &str) -> Option<Completion> {
    let event: Value = serde_json::from_str(data).ok()?;
    let Some(part) = anthropic::piece(&event).or_else(|| responses::piece(&event)) else {
        return completions::read_chunk(&event);
    };
    let mut piece = Completion::default();
    piece.add(part).ok().map(|()| piece)
}
