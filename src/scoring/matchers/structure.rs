//! JSON values and tool calls, compared by what they hold.

use serde_json::{Value, json};

use super::number::Number;
use super::{MatchKind, Matcher};
use crate::chat::{ToolCall, completions};
use crate::expr::embedded_json;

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
    let arguments = |call: &ToolCall| match call.arguments.trim() {
        "" => json!({}),
        text => embedded_json(text).unwrap_or_else(|| call.arguments.as_str().into()),
    };
    calls
        .iter()
        .map(|call| (call.name.clone(), arguments(call)))
        .collect()
}

/// Reads a tool's name, `{name, arguments}`, a list of either, or an assistant message.
pub fn calls_in(truth: &str) -> Option<Vec<Call>> {
    let calls = match embedded_json(truth).unwrap_or_else(|| truth.into()) {
        Value::Array(calls) => calls.iter().map(call).collect::<Option<_>>()?,
        reply if completions::is_reply(&reply) => {
            completions::read_logged(&reply, &Value::Null)
                .ok()?
                .tool_calls
        }
        one => vec![call(&one)?],
    };
    Some(calls_of(&calls))
}

fn call(value: &Value) -> Option<ToolCall> {
    let call = match value {
        Value::String(name) => ToolCall::read(&json!({"name": name})),
        whole => ToolCall::read(whole),
    };
    let fits_a_name = |letter: char| letter.is_alphanumeric() || "_-.:/".contains(letter);
    call.ok()
        .filter(|call| !call.name.is_empty() && call.name.chars().all(fits_a_name))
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
