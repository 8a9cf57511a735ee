//! The marks that a logger leaves where it has cut or hidden a part of a call.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::values::decoded;
use crate::chat::gap::{CUT, Gap, NO_ATTACHMENT, NO_PROMPT, REDACTED};
use crate::chat::{self, CONVERSATION_KEYS, Dialect};

const REDACTIONS: [&str; 2] = ["redacted-by-litellm", "__REDACTED__"];
const CUTS: [&str; 4] = [
    "litellm_truncated skipped",
    "truncated by litellm",
    "[base64_data truncated",
    "<truncated due to size exceeding limit>",
];

/// What a logger left in place of some text within `value`.
pub fn marked_damage(value: &Value) -> Option<Gap> {
    within(value, false)
}

pub fn is_marked(text: &str) -> bool {
    in_text(text, false).is_some()
}

fn within(value: &Value, is_a_result: bool) -> Option<Gap> {
    match value {
        Value::String(text) => in_text(text, is_a_result),
        Value::Array(items) => items.iter().find_map(|it| within(it, is_a_result)),
        Value::Object(fields) => {
            let is_a_result = is_a_result
                || fields.iter().any(|(key, value)| {
                    matches!(
                        (key.as_str(), value.as_str()),
                        (
                            "role" | "type",
                            Some("tool" | "function" | "tool_result" | "function_call_output")
                        )
                    ) && (key == "role" || value != "function")
                });
            fields.values().find_map(|it| within(it, is_a_result))
        }
        _ => None,
    }
}

/// An agent shortens its tools' results itself, so there only a logger's own marks count.
fn in_text(text: &str, is_a_result: bool) -> Option<Gap> {
    const SHORTEST_MARK: usize = 11;
    static CLOSING_NOTE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i-u)([\[(<{][\w .,:+-]{0,40}truncated[\w .,:+-]{0,40}[\])>}]|\.\.\. ?truncated[\w ,]{0,20})[. \n]*$").ok()
    });
    if text.len() < SHORTEST_MARK {
        None
    } else if REDACTIONS.contains(&text) {
        Some(REDACTED)
    } else if text.contains("@@@langfuseMedia:") {
        Some(NO_ATTACHMENT)
    } else if text.contains("runcated") || text.ends_with("RUNCATED]") {
        let has_note = || {
            CLOSING_NOTE
                .as_ref()
                .is_some_and(|note| note.is_match(text))
        };
        (CUTS.iter().any(|mark| text.contains(mark)) || !is_a_result && has_note()).then_some(CUT)
    } else {
        None
    }
}

/// For the logged messages or request of a log that is read without a preset.
pub fn prompt_damage(prompt: &Value) -> Option<Gap> {
    let prompt = decoded(prompt);
    let listed = CONVERSATION_KEYS.iter().find_map(|key| prompt.get(key));
    let is_empty = match &*decoded(listed.unwrap_or(&prompt)) {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    };
    let of_its_api = || {
        let is_native = prompt.is_object() && Dialect::of_request(&prompt) != Dialect::Completions;
        is_native.then(|| chat::read_request(prompt.clone().into_owned()).err())?
    };
    marked_damage(&prompt)
        .or(is_empty.then_some(NO_PROMPT))
        .or_else(of_its_api)
}
