//! From a value in a log row to a reply.

use serde_json::Value;

use crate::config::Task;
use crate::error::Result;
use crate::expr::{Expr, Row, Scope, embedded_json};
use crate::records::{Ending, Reply, ToolCall, Usage, content_text};

/// Production's answer with its logged usage, or none where the row has no answer.
pub fn logged_reply(task: &Task, row: Row<'_>) -> Result<Option<Reply>> {
    let scope = Scope::of_row(row);
    let Some(reply) = logged_answer(task, row)? else {
        return Ok(None);
    };
    let number = |expr: &Option<Expr>| expr.as_ref().map_or(Ok(None), |expr| expr.number(&scope));
    let usage = Usage {
        latency: number(&task.latency)?,
        prompt_tokens: number(&task.prompt_tokens)?.map(|tokens| tokens as u64),
        completion_tokens: number(&task.completion_tokens)?.map(|tokens| tokens as u64),
        ..Usage::default()
    };
    Ok(Some(Reply { usage, ..reply }))
}

/// The same without the usage.
pub fn logged_answer(task: &Task, row: Row<'_>) -> Result<Option<Reply>> {
    let scope = Scope::of_row(row);
    let Some(logged) = &task.logged else {
        return Ok(None);
    };
    let mut reply = reply_from_value(&*logged.value(&scope)?);
    if let (Some(reply), Some(reason)) = (&mut reply, &task.finish_reason) {
        reply.ending = ending_of(reason.value(&scope)?.as_str()).unwrap_or(reply.ending);
    }
    Ok(reply)
}

fn ending_of(finish_reason: Option<&str>) -> Option<Ending> {
    match finish_reason? {
        "length" => Some(Ending::CutOff),
        "content_filter" => Some(Ending::Declined),
        _ => None,
    }
}

/// Reads text, JSON already parsed, an assistant message or a whole chat completion.
///
/// Null and empty text are no answer: a table cannot tell them apart.
pub fn reply_from_value(value: &Value) -> Option<Reply> {
    let text = match value {
        Value::Null => return None,
        Value::String(text) if text.is_empty() => return None,
        Value::String(text) => {
            let wrapped = text
                .contains("assistant")
                .then(|| embedded_json(text))
                .flatten();
            if let Some(reply) = wrapped.as_ref().and_then(from_chat) {
                return Some(reply);
            }
            text.clone()
        }
        other => match from_chat(other) {
            Some(reply) => return Some(reply),
            None => other.to_string(),
        },
    };
    Some(Reply {
        text,
        ..Reply::default()
    })
}

fn from_chat(value: &Value) -> Option<Reply> {
    let choice = value
        .pointer("/choices/0")
        .filter(|choice| choice["message"].is_object());
    let message = choice.map_or(value, |choice| &choice["message"]);
    let has_parts = ["content", "tool_calls"]
        .iter()
        .any(|key| message.get(key).is_some());
    if choice.is_none() && !(message["role"] == "assistant" && has_parts) {
        return None;
    }
    let text = content_text(message);
    let calls = message["tool_calls"].as_array().into_iter().flatten();
    let tool_calls = calls.map(|call| {
        let function = call.get("function").unwrap_or(call);
        ToolCall {
            name: as_text(&function["name"]),
            arguments: as_text(&function["arguments"]),
        }
    });
    let ending = match ending_of(choice.and_then(|choice| choice["finish_reason"].as_str())) {
        Some(ending) => ending,
        _ if !as_text(&message["refusal"]).is_empty() => Ending::Declined,
        _ => Ending::Finished,
    };
    Some(Reply {
        text,
        tool_calls: tool_calls.collect(),
        ending,
        ..Reply::default()
    })
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
