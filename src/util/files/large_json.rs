//! JSON that would take far more memory parsed than as text.
//!
//! A parsed number takes fifty times its text. So in a large row each long list of numbers, such as an
//! embedding, is folded into one marked string. It is unfolded where something reads it, and when the row
//! is written.

use std::borrow::Cow;

use serde::de::{Error, IgnoredAny};
use serde_json::Value;

pub const MOST_VALUES: usize = 10_000_000;
const LARGE_ROW: usize = 128 << 10;
const LONG_LIST: usize = 256;
/// How a folded list starts, as a string and in JSON.
const MARK: &str = "\0folded numbers ";
const MARK_IN_JSON: &str = "\"\\u0000folded numbers ";

/// Refuses JSON with more values than memory could hold.
pub fn parse_json(json: &str) -> serde_json::Result<Value> {
    let values = || {
        outside_strings(json).map(|(_, part)| part.bytes().filter(|it| b",[{".contains(it)).count())
    };
    match is_large_json(json) && values().sum::<usize>() > MOST_VALUES {
        true => Err(Error::custom(format_args!(
            "it has more than the limit of {} million values",
            MOST_VALUES / 1_000_000
        ))),
        false => serde_json::from_str(json),
    }
}

pub fn is_large_json(json: &str) -> bool {
    json.len() >= LARGE_ROW
}

pub fn parse_folded(json: &str) -> serde_json::Result<Value> {
    parse_json(&folded(json))
}

pub fn folded(json: &str) -> Cow<'_, str> {
    let (mut folded, mut copied) = (String::new(), 0);
    for (offset, part) in outside_strings(json).take_while(|_| is_large_json(json)) {
        let mut at = 0;
        while let Some(start) = part[at..].find('[').map(|it| at + it) {
            let (length, is_a_list) = list_of_numbers(&part[start..]);
            at = start + length;
            if is_a_list && length >= LONG_LIST {
                folded.extend([&json[copied..offset + start], MARK_IN_JSON]);
                push_as_parsed(&mut folded, &part[start..at]);
                folded.push('"');
                copied = offset + at;
            }
        }
    }
    match copied {
        0 => Cow::Borrowed(json),
        _ => Cow::Owned(folded + &json[copied..]),
    }
}

/// Spells a list as `serde_json` would, so that folding changes no fingerprint and no cache key.
fn push_as_parsed(text: &mut String, list: &str) {
    for (index, piece) in list.split(['e', 'E']).enumerate() {
        if index > 0 {
            text.push_str(if piece.starts_with(['+', '-']) {
                "e"
            } else {
                "e+"
            });
        }
        text.extend(piece.split_ascii_whitespace());
    }
}

pub fn unfolded<'a>(json: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    let (json, mut whole, mut copied) = (json.into(), String::new(), 0);
    for at in memchr::memmem::find_iter(json.as_bytes(), MARK_IN_JSON) {
        let start = at + MARK_IN_JSON.len();
        if let (length, true) = list_of_numbers(&json[start..])
            && json[start + length..].starts_with('"')
            && !json[..at].ends_with('\\')
        {
            whole.extend([&json[copied..at], &json[start..start + length]]);
            copied = start + length + 1;
        }
    }
    match copied {
        0 => json,
        _ => Cow::Owned(whole + &json[copied..]),
    }
}

/// Unfolds what lies at a path, or as far along it as there are objects.
pub fn unfold_at(value: &mut Value, path: &[String]) -> serde_json::Result<()> {
    match (value, path) {
        (Value::Object(fields), [name, rest @ ..]) => fields
            .get_mut(name)
            .map_or(Ok(()), |it| unfold_at(it, rest)),
        (value, _) if has_a_fold(value) => {
            parse_json(&unfolded(value.to_string())).map(|whole| *value = whole)
        }
        _ => Ok(()),
    }
}

fn has_a_fold(value: &Value) -> bool {
    match value {
        Value::String(text) => text.starts_with(MARK),
        Value::Array(items) => items.iter().any(has_a_fold),
        Value::Object(fields) => fields.values().any(has_a_fold),
        _ => false,
    }
}

/// How far the numbers and brackets at the start of some JSON go, and whether they make a whole list.
fn list_of_numbers(json: &str) -> (usize, bool) {
    let mut depth = 0;
    for (at, byte) in json.bytes().enumerate() {
        match (byte, depth) {
            (b'[', ..8) => depth += 1,
            (b']', 1) => {
                return (
                    at + 1,
                    serde_json::from_str::<IgnoredAny>(&json[..=at]).is_ok(),
                );
            }
            (b']', 2..) => depth -= 1,
            (
                b'0'..=b'9'
                | b','
                | b'.'
                | b'-'
                | b'+'
                | b'e'
                | b'E'
                | b' '
                | b'\n'
                | b'\r'
                | b'\t',
                1..,
            ) => {}
            _ => return (at, false),
        }
    }
    (json.len(), false)
}

/// The stretches between strings, each with its place.
fn outside_strings(json: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let (start, bytes) = (next?, json.as_bytes());
        let end = memchr::memchr(b'"', &bytes[start..]).map_or(bytes.len(), |it| start + it);
        next = string_length(&bytes[end..]).map(|length| end + length);
        Some((start, &json[start..end]))
    })
}

/// The length of the string that starts `bytes`, with its quotes.
pub fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_folded_list_is_written_as_a_parsed_one_is() {
        let json = format!(
            "[{}-0]",
            "1.0E-5, 2e3,\n4E+2, 1.50, ".repeat(LARGE_ROW / 20)
        );
        let value = parse_folded(&json).unwrap();
        assert!(value.is_string());
        assert!(
            unfolded(value.to_string())
                == serde_json::from_str::<Value>(&json).unwrap().to_string()
        );
    }

    #[test]
    fn folding_changes_nothing_that_is_read_or_written() {
        let numbers = Vec::from_iter((0..200).map(|it| f64::from(it) / -8.0));
        let row = json!({
            "filler": "x".repeat(LARGE_ROW), "vector": numbers, "text": format!("\"{numbers:?}\\"),
            "mixed": [numbers, "a", {"b": [numbers, numbers]}], "short": [1, 2], "mark": format!("\"{MARK}[1]"),
        });
        let mut value = parse_folded(&format!("{row:#}")).unwrap();
        assert!(value["vector"].is_string() && value["mixed"][2]["b"].is_string());
        assert_eq!(unfolded(value.to_string()), row.to_string());
        unfold_at(&mut value, &["mixed".into(), "2".into()]).unwrap();
        assert!(value["mixed"] == row["mixed"] && value["vector"].is_string());
    }
}
