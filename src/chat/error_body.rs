//! Tells a provider's error, logged in place of a reply, from an answer that speaks of an error.
//!
//! Taken for an answer, it would count as production's mistake, and so flatter a candidate.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Unusable;
use super::json::{as_text, items};

/// All that providers and gateways put beside the error.
const BESIDE: &str =
    "error type object message code param status status_code id request_id user_id";

/// What servers and clients say of a call that failed.
static FAULT: LazyLock<Regex> = LazyLock::new(|| {
    let words = "(?i-u)rate[ _-]?limit|too many requests|quota|overloaded|timed out|timeout|server|unavailable|\
        gateway|upstream|connection|context (length|size|window)|api key|loading model|try pulling|runner";
    Regex::new(words).expect("the pattern is valid")
});

/// `Aborted` where its form is a provider's own, and `MaybeAnError` where only its words tell.
pub fn read_error(reply: &Value) -> Option<Unusable> {
    match reply {
        // Gemini wraps it in a list.
        Value::Array(_) => match items(reply) {
            [only] if only.is_object() => read_error(only),
            _ => None,
        },
        // The official Python clients' exceptions, as text.
        Value::String(text) => {
            let (code, _) = text.strip_prefix("Error code: ")?.split_once(" - ")?;
            is_a_failing_status(code).then_some(Unusable::Aborted)
        }
        Value::Object(fields)
            if fields
                .keys()
                .all(|key| BESIDE.split(' ').any(|it| it == key)) =>
        {
            of_object(reply)
        }
        _ => None,
    }
}

fn of_object(reply: &Value) -> Option<Unusable> {
    let error = &reply["error"];
    if reply["object"] == "error" && reply["message"].is_string() {
        return Some(Unusable::Aborted);
    }
    let message = error.as_str().or(error["message"].as_str())?;
    let mut codes = [reply, error]
        .into_iter()
        .flat_map(|it| [&it["code"], &it["status"], &it["status_code"]]);
    let is_sure = reply["type"] == "error" && error.is_object()
        || error["status"].is_string()
        || error.get("param").is_some()
        || codes.any(|code| is_a_failing_status(&as_text(code)));
    match is_sure {
        true => Some(Unusable::Aborted),
        false => FAULT.is_match(message).then_some(Unusable::MaybeAnError),
    }
}

fn is_a_failing_status(code: &str) -> bool {
    code.parse()
        .is_ok_and(|status: u16| (400..600).contains(&status))
}
