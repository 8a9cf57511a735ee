//! The quick way through an ordinary row: checks its syntax, and finds the wanted members.
//!
//! It accepts only strict JSON within the limit on nesting, and gives up on anything else without a
//! reason. `select` then decides, so this file can make a row faster but never different.

use std::ops::Range;

use super::repair::MAX_DEPTH;
use super::strings::Quotes;
use crate::ingest::selection::Selection;

#[derive(Default)]
pub struct Skimmer {
    pub(super) quotes: Quotes,
    /// For each wanted field, the bytes of its value.
    pub(super) members: Vec<Option<Range<usize>>>,
}

/// Each method takes the place where a thing starts, and gives the place after it.
struct Grammar<'a> {
    json: &'a [u8],
    quotes: &'a Quotes,
}

impl Skimmer {
    /// For JSON of any kind.
    pub fn check(&mut self, json: &str) -> Option<()> {
        self.quotes.find(json.as_bytes())?;
        let grammar = Grammar {
            json: json.as_bytes(),
            quotes: &self.quotes,
        };
        (grammar.value(0, 0)? == json.len()).then_some(())
    }

    pub fn skim(&mut self, json: &str, wanted: &Selection) -> Option<&[Option<Range<usize>>]> {
        self.quotes.find(json.as_bytes())?;
        self.members.clear();
        self.members.resize(wanted.fields().len(), None);
        let grammar = Grammar {
            json: json.as_bytes(),
            quotes: &self.quotes,
        };
        let mut has_escaped_key = false;
        let end = grammar.object(0, 1, |key, value| {
            has_escaped_key |= key.iter().fold(false, |any, byte| any | (*byte == b'\\'));
            let mut names = wanted.fields().iter();
            if let Some(at) = names.position(|(name, _)| {
                name.len() == key.len()
                    && name.as_bytes().first() == key.first()
                    && name.as_bytes() == key
            }) {
                self.members[at] = Some(value);
            }
        })?;
        (grammar.space(end) == json.len() && !has_escaped_key).then_some(&self.members)
    }
}

impl Grammar<'_> {
    fn value(&self, at: usize, depth: usize) -> Option<usize> {
        match self.json.get(at)? {
            b'"' => self.string(at),
            b'{' => self.object(at, depth + 1, |_, _| {}),
            b'[' => self.list(at, depth + 1, [b'[', b']'], |at| self.value(at, depth + 1)),
            b't' => self.word(at, b"true"),
            b'f' => self.word(at, b"false"),
            b'n' => self.word(at, b"null"),
            _ => self.number(at),
        }
    }

    fn object(
        &self,
        at: usize,
        depth: usize,
        mut member: impl FnMut(&[u8], Range<usize>),
    ) -> Option<usize> {
        self.list(at, depth, [b'{', b'}'], |key| {
            let key_end = self.string(key)?;
            let start = self.space(self.word(self.space(key_end), b":")?);
            let end = self.value(start, depth)?;
            member(&self.json[key + 1..key_end - 1], start..end);
            Some(end)
        })
    }

    /// Items with commas between them, in brackets.
    #[inline(always)]
    fn list(
        &self,
        at: usize,
        depth: usize,
        [open, close]: [u8; 2],
        mut item: impl FnMut(usize) -> Option<usize>,
    ) -> Option<usize> {
        if depth > MAX_DEPTH {
            return None;
        }
        let mut at = self.space(self.word(at, &[open])?);
        if *self.json.get(at)? == close {
            return Some(at + 1);
        }
        loop {
            at = self.space(item(at)?);
            match *self.json.get(at)? {
                b',' => at = self.space(at + 1),
                other => return (other == close).then_some(at + 1),
            }
        }
    }

    #[inline(always)]
    fn string(&self, at: usize) -> Option<usize> {
        Some(self.quotes.next(self.word(at, b"\"")?)? + 1)
    }

    fn number(&self, at: usize) -> Option<usize> {
        let at = self.word(at, b"-").unwrap_or(at);
        let mut at = self.word(at, b"0").or_else(|| self.digits(at))?;
        if let Some(fraction) = self.word(at, b".") {
            at = self.digits(fraction)?;
        }
        if matches!(self.json.get(at), Some(b'e' | b'E')) {
            let signed = matches!(self.json.get(at + 1), Some(b'+' | b'-'));
            at = self.digits(at + 1 + usize::from(signed))?;
        }
        Some(at)
    }

    fn digits(&self, at: usize) -> Option<usize> {
        let digits = self
            .json
            .get(at..)?
            .iter()
            .take_while(|byte| byte.is_ascii_digit());
        Some(at + digits.count()).filter(|end| *end > at)
    }

    #[inline(always)]
    fn word<const N: usize>(&self, at: usize, word: &[u8; N]) -> Option<usize> {
        (self.json.get(at..)?.first_chunk() == Some(word)).then_some(at + N)
    }

    #[inline(always)]
    fn space(&self, mut at: usize) -> usize {
        while matches!(self.json.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
            at += 1;
        }
        at
    }
}
