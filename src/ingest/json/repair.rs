//! What loggers write that is not quite JSON, and the limit on nesting.

use super::framing::brackets;
use crate::util::files::string_length;

/// Leaves room, under the JSON parser's 128, for the records that hold a row.
pub const MAX_DEPTH: usize = 100;

pub fn is_too_deep(json: &str) -> bool {
    let bytes = json.as_bytes();
    let count = |bracket| memchr::memchr_iter(bracket, bytes).count();
    count(b'{') + count(b'[') > MAX_DEPTH && brackets(bytes).any(|(_, depth)| depth > MAX_DEPTH)
}

/// The text with `null` for each `NaN` and `Infinity` that Python wrote, if it has any.
pub fn without_non_finite_numbers(json: &str) -> Option<String> {
    let bytes = json.as_bytes();
    let mut repaired = String::new();
    let (mut copied, mut at) = (0, 0);
    while at < bytes.len() {
        let rest = &bytes[at..];
        let words = ["NaN", "Infinity", "-Infinity"];
        if rest[0] == b'"' {
            at += string_length(rest)?;
        } else if let Some(word) = words.iter().find(|word| rest.starts_with(word.as_bytes())) {
            repaired.push_str(&json[copied..at]);
            repaired.push_str("null");
            at += word.len();
            copied = at;
        } else {
            at += 1;
        }
    }
    (copied > 0).then(|| repaired + &json[copied..])
}
