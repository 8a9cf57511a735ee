//! Why a logged call cannot be replayed. The reasons are keys in `manifest.json`.

use serde_json::Value;

use super::values::decoded;
use crate::chat::Unusable;

pub const FAILED: &str = Unusable::FAILED;
pub const UNKNOWN_PART: &str = Unusable::UNKNOWN_PART;
pub const REDACTED: &str = "redacted by the logger";
pub const CUT: &str = "cut by the logger";
pub const NO_PROMPT: &str = "no logged prompt";
pub const NO_HISTORY: &str = "earlier turns not logged";
pub const NO_ATTACHMENT: &str = "attachment not logged";
pub const HOSTED_TOOL: &str = "uses a provider's own tool";
pub const AMBIGUOUS_ID: &str = "custom_id used twice";

const REDACTIONS: [&str; 2] = ["redacted-by-litellm", "__REDACTED__"];
const MARKERS: [(&str, &str); 5] = [
    ("litellm_truncated skipped", CUT),
    ("truncated by litellm", CUT),
    ("[base64_data truncated", CUT),
    ("<truncated due to size exceeding limit>", CUT),
    ("@@@langfuseMedia:", NO_ATTACHMENT),
];

/// What a logger left in place of some text within `value`.
pub fn marked_damage(value: &Value) -> Option<&'static str> {
    match value {
        Value::String(text) if REDACTIONS.contains(&text.as_str()) => Some(REDACTED),
        Value::String(text) => {
            let found = MARKERS.iter().find(|(marker, _)| text.contains(marker));
            found.map(|(_, reason)| *reason)
        }
        Value::Array(items) => items.iter().find_map(marked_damage),
        Value::Object(fields) => fields.values().find_map(marked_damage),
        _ => None,
    }
}

/// For the logged messages or request of a log that is read without a preset.
pub fn prompt_damage(prompt: &Value) -> Option<&'static str> {
    let prompt = decoded(prompt);
    let is_empty = match &*decoded(prompt.get("messages").unwrap_or(&prompt)) {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    };
    marked_damage(&prompt).or(is_empty.then_some(NO_PROMPT))
}
