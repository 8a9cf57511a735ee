//! Finds a row's cells without copying them.
//!
//! The `csv` crate copies every cell, and reads on through a broken quote, which joins rows in
//! silence. It is the reference in this reader's tests.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dialect {
    pub delimiter: u8,
    /// Off for plain TSV, where a quote is a character like any other.
    pub quoting: bool,
    /// Every delimiter has a space after it, as people type them.
    pub spaced: bool,
}

pub struct Cell {
    range: Range<usize>,
    quoted: bool,
}

impl Cell {
    pub fn text<'a>(&self, row: &'a str) -> Cow<'a, str> {
        // Cells end at ASCII bytes, so the range is always on character boundaries.
        let text = row.get(self.range.clone()).unwrap_or_default();
        if self.quoted && text.contains('"') {
            Cow::Owned(text.replace("\"\"", "\""))
        } else {
            Cow::Borrowed(text)
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Split {
    /// A row of this length, with its line break.
    Row(usize),
    /// A quoted cell does not end as one should. Reading resumes after this many bytes: one line.
    BadQuote(usize),
    Unfinished,
}

impl Dialect {
    /// Calls `visit` on each cell of the row that starts `bytes`.
    pub fn split(self, bytes: &[u8], ended: bool, mut visit: impl FnMut(Cell)) -> Split {
        let mut start = 0;
        loop {
            let quoted = self.quoting && bytes.get(start) == Some(&b'"');
            let (range, after) = if quoted {
                match closing_quote(bytes, start + 1) {
                    Some(end) => (start + 1..end, end + 1),
                    None if ended => return bad_quote(bytes, ended),
                    None => return Split::Unfinished,
                }
            } else {
                let rest = &bytes[start..];
                let length = memchr2(self.delimiter, b'\n', rest).unwrap_or(rest.len());
                let ends_line = rest.get(length) != Some(&self.delimiter);
                let end =
                    start + length - usize::from(ends_line && rest[..length].ends_with(b"\r"));
                (start..end, end)
            };
            let row_length = match &bytes[after..] {
                [byte, rest @ ..] if *byte == self.delimiter => {
                    start = after + 1 + usize::from(self.spaced && rest.starts_with(b" "));
                    visit(Cell { range, quoted });
                    continue;
                }
                [b'\n', ..] => after + 1,
                [b'\r', b'\n', ..] => after + 2,
                [] | [b'\r'] if ended => bytes.len(),
                [] | [b'\r'] => return Split::Unfinished,
                _ => return bad_quote(bytes, ended),
            };
            visit(Cell { range, quoted });
            return Split::Row(row_length);
        }
    }
}

fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

fn bad_quote(bytes: &[u8], ended: bool) -> Split {
    match memchr(b'\n', bytes) {
        Some(end) => Split::BadQuote(end + 1),
        None if ended => Split::BadQuote(bytes.len()),
        None => Split::Unfinished,
    }
}
