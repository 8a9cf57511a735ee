//! Where one JSON row ends and the next starts.

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::ingest::block::Cut;
use crate::ingest::charset::BOM;
use crate::util::files::string_length;

pub const ARRAY_CUT_SHORT: &str =
    "the JSON array never closes, so this is not the whole log; export it again";
const NEVER_CLOSES: &str = "this JSON object never closes, and hides the rows after it; fix it";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// A row to a line, so that a broken row spoils no other.
    Lines,
    /// Objects, or arrays of them, one after another with any white space.
    Documents,
    /// Inside one of those arrays.
    InArray,
}

/// How the text that starts with `head` is framed, if it is JSON at all.
pub fn sniff(head: &[u8]) -> Option<Framing> {
    const LINES_SEEN: usize = 20;
    let text = head.trim_ascii_start();
    let lines: Vec<&[u8]> = text
        .split(|byte| *byte == b'\n')
        .map(<[u8]>::trim_ascii_end)
        .filter(|line| !line.is_empty())
        .take(LINES_SEEN)
        .collect();
    let is_row = |line: &[u8]| line.starts_with(b"{") && line.ends_with(b"}");
    let rows = lines.iter().filter(|line| is_row(line)).count();
    let Some(first) = lines.first() else {
        return Some(Framing::Lines);
    };
    let after_bracket = text[1..].trim_ascii_start().first();
    match first[0] {
        b'[' if starts_with_a_call(text) => Some(Framing::Lines),
        b'[' if matches!(after_bracket, None | Some(b'{' | b'[' | b']')) => {
            Some(Framing::Documents)
        }
        b'{' if holds_several_values(first) => Some(Framing::Documents),
        b'{' if rows > 0 || lines.len() == 1 => Some(Framing::Lines),
        b'{' => Some(Framing::Documents),
        // As `tail -c` leaves a file: a part of a row, then whole ones.
        _ if rows > 0 && 2 * rows >= lines.len() && lines[1..].iter().any(|line| is_json(line)) => {
            Some(Framing::Lines)
        }
        _ => None,
    }
}

fn is_json(line: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(line).is_ok()
}

fn holds_several_values(line: &[u8]) -> bool {
    value_length(line).is_some_and(|length| line[length..].trim_ascii_start().starts_with(b"{"))
}

/// Whether the text starts `[request, response`, which is one row and not a list of two.
fn starts_with_a_call(text: &[u8]) -> bool {
    let items = text[1..].trim_ascii_start();
    let Some(first) = value_length(items) else {
        return false;
    };
    let Some(rest) = items[first..].trim_ascii_start().strip_prefix(b",") else {
        return false;
    };
    let rest = rest.trim_ascii_start();
    let has_messages = |item: &[u8]| {
        serde_json::from_slice::<Value>(item).is_ok_and(|item| item.get("messages").is_some())
    };
    let second = value_length(rest).map(|length| &rest[..length]);
    let on_one_line =
        |second: &[u8]| !text[..text.len() - rest.len() + second.len()].contains(&b'\n');
    has_messages(&items[..first])
        && second.is_some_and(|second| on_one_line(second) && !has_messages(second))
}

impl Framing {
    /// `ended` says that nothing follows `bytes`, which are not empty.
    pub fn cut(&mut self, bytes: &[u8], ended: bool) -> Result<Cut, &'static str> {
        // `cat` leaves each file's byte order mark, and DOS tools end a file with Ctrl-Z.
        if bytes.starts_with(BOM) {
            return Ok(Cut::Skip(BOM.len()));
        }
        if bytes[0].is_ascii_whitespace() || bytes[0] == 0x1a {
            return Ok(Cut::Skip(1));
        }
        let length = match (*self, bytes[0]) {
            (Self::Lines, _) => memchr::memchr(b'\n', bytes).map(|end| end + 1),
            (Self::Documents, b'[') => {
                *self = Self::InArray;
                return Ok(Cut::Skip(1));
            }
            (Self::InArray, b']') => {
                *self = Self::Documents;
                return Ok(Cut::Skip(1));
            }
            (_, b',') => return Ok(Cut::Skip(1)),
            _ => value_length(bytes),
        };
        match length {
            Some(length) => Ok(Cut::Record(length)),
            None if !ended => Ok(Cut::Unfinished),
            None if *self == Self::InArray => Err(ARRAY_CUT_SHORT),
            None if *self == Self::Documents && hides_rows(bytes) => Err(NEVER_CLOSES),
            None => Ok(Cut::Record(bytes.len())),
        }
    }
}

/// Inside one JSON value, an object never starts right where another ended.
fn hides_rows(bytes: &[u8]) -> bool {
    memchr::memchr_iter(b'}', bytes).any(|at| bytes[at + 1..].trim_ascii_start().starts_with(b"{"))
}

/// The length of the value at the start of `bytes`, by its brackets alone, if it ends in them.
fn value_length(bytes: &[u8]) -> Option<usize> {
    match bytes.first()? {
        b'{' | b'[' => {}
        b'"' => return string_length(bytes),
        _ => {
            let is_end = |byte: &u8| matches!(byte, b',' | b']' | b'{' | b'\n');
            return bytes[1..].iter().position(is_end).map(|end| end + 1);
        }
    }
    brackets(bytes).find_map(|(at, depth)| (depth == 0).then_some(at + 1))
}

/// Each bracket outside a string: where it is, and how many are open after it.
pub fn brackets(bytes: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let (mut at, mut depth) = (0, 0_usize);
    std::iter::from_fn(move || {
        loop {
            match bytes.get(at)? {
                b'"' => {
                    at += string_length(&bytes[at..])?;
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {
                    at += 1;
                    continue;
                }
            }
            at += 1;
            return Some((at - 1, depth));
        }
    })
}
