//! JSON values and tool calls, compared by what they hold.

use serde_json::{Value, json};

use super::number::Number;
use super::{MatchKind, Matcher};
use crate::expr::embedded_json;
use crate::records::{Reply, ToolCall};

/// A tool's name and its arguments.
type Call = (String, Value);

/// The JSON that a text is, or that its first code fence holds.
pub fn json_in(text: &str) -> Option<Value> {
    let fenced = || {
        let inside = text.split("```").nth(1)?;
        serde_json::from_str(inside.strip_prefix("json").unwrap_or(inside)).ok()
    };
    serde_json::from_str(text).ok().or_else(fenced)
}

pub fn is_same(given: &Value, wanted: &Value, matcher: &Matcher) -> bool {
    match (given, wanted) {
        (Value::Number(own), Value::Number(theirs)) => {
            match Number::parse(own.as_str()).zip(Number::parse(theirs.as_str())) {
                Some((own, theirs)) => own.is_near(&theirs, matcher),
                None => own == theirs,
            }
        }
        (Value::Array(own), Value::Array(theirs)) => {
            let mut pairs = own.iter().zip(theirs);
            own.len() == theirs.len() && pairs.all(|(own, theirs)| is_same(own, theirs, matcher))
        }
        (Value::Object(own), Value::Object(theirs)) => {
            let keys = own
                .keys()
                .chain(theirs.keys().filter(|key| !own.contains_key(*key)));
            keys.filter(|key| !matcher.ignore.contains(key)).all(|key| {
                let both = own.get(key).zip(theirs.get(key));
                both.is_some_and(|(own, theirs)| is_same(own, theirs, matcher))
            })
        }
        _ => given == wanted,
    }
}

pub fn calls_of(calls: &[ToolCall]) -> Vec<Call> {
    calls
        .iter()
        .map(|call| {
            (
                call.name.clone(),
                arguments(&call.arguments.as_str().into()),
            )
        })
        .collect()
}

/// Reads a tool's name, `{name, arguments}`, a list of either, or an assistant message.
pub fn calls_in(truth: &str) -> Option<Vec<Call>> {
    match embedded_json(truth) {
        Some(Value::Array(calls)) => calls.iter().map(call).collect(),
        Some(message) if message["role"] == "assistant" || message["choices"].is_array() => {
            Some(calls_of(&Reply::from_value(&message)?.tool_calls))
        }
        Some(one) => Some(vec![call(&one)?]),
        None => Some(vec![call(&truth.into())?]),
    }
}

fn call(value: &Value) -> Option<Call> {
    let function = value.get("function").unwrap_or(value);
    let name = function.as_str().or(function["name"].as_str())?;
    let is_name = name
        .chars()
        .all(|letter| letter.is_alphanumeric() || "_-.:/".contains(letter));
    let given = ["arguments", "args", "input"]
        .iter()
        .find_map(|key| function.get(key));
    is_name.then(|| (name.to_owned(), given.map_or(json!({}), arguments)))
}

fn arguments(given: &Value) -> Value {
    match given {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => embedded_json(text).unwrap_or_else(|| given.clone()),
        other => other.clone(),
    }
}

/// In any order, since calls made together are run together.
pub fn are_same_calls(given: &[Call], mut wanted: Vec<Call>, matcher: &Matcher) -> bool {
    let names_suffice = matcher.kind == MatchKind::ToolNames;
    for (name, arguments) in given {
        let fits = |(other, theirs): &Call| {
            name == other && (names_suffice || is_same(arguments, theirs, matcher))
        };
        let Some(index) = wanted.iter().position(fits) else {
            return false;
        };
        wanted.remove(index);
    }
    wanted.is_empty()
}
