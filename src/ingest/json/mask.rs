//! Splits a record into the values that change from call to call, and the skeleton around them.

use std::borrow::Cow;
use std::ops::Range;

use super::select::plain_string;
use super::skim::Skimmer;
use super::strings::Quotes;
use crate::ingest::selection::Selection;

// No JSON holds these unescaped, so they mark a skeleton's holes, and the JSON that it has in strings.
const TEXT: char = '\u{1}';
const FIGURE: char = '\u{2}';
const NUMBER: char = '\u{3}';
const INNER: char = '\u{4}';

#[derive(Clone, Copy, PartialEq)]
pub enum Hole {
    Text,
    /// A time or a count, in a string.
    Figure,
    Number,
}

/// Says from its name whether a string or a number is a hole.
pub type Classifier = fn(name: &str, is_number: bool) -> Option<Hole>;

/// Keeps its buffers from record to record.
#[derive(Default)]
pub struct Masker {
    outer: Skimmer,
    inner: Skimmer,
    unescaped: [String; 2],
    pub masked: Masked,
}

#[derive(Default)]
pub struct Masked {
    pub skeleton: String,
    texts: String,
    holes: Vec<Range<usize>>,
    /// The letters in each of the record's own long strings that is not in the skeleton as it stands.
    pub lengths: Vec<usize>,
}

impl Masker {
    /// Of the `wanted` fields. None unless the record, and the JSON in its strings, is strict JSON.
    pub fn mask(&mut self, json: &str, wanted: &Selection, classify: Classifier) -> Option<()> {
        let Self {
            outer,
            inner,
            unescaped: [text, inner_text],
            masked,
        } = self;
        outer.skim(json, wanted)?;
        masked.clear();
        masked.skeleton.push('{');
        for ((name, _), range) in wanted.fields().iter().zip(&outer.members) {
            let Some(range) = range else { continue };
            let comma = if masked.skeleton.len() > 1 { "," } else { "" };
            masked.skeleton.extend([comma, "\"", name, "\":"]);
            let walk = Walk {
                json,
                quotes: &outer.quotes,
                classify,
            };
            walk.over(range.clone(), name, masked, text, Some((inner, inner_text)))?;
        }
        masked.skeleton.push('}');
        Some(())
    }
}

struct Walk<'a> {
    json: &'a str,
    quotes: &'a Quotes,
    classify: Classifier,
}

impl<'a> Walk<'a> {
    /// `name` is that of the value in `range`. With `deeper`, JSON in a string is walked too.
    fn over(
        &self,
        range: Range<usize>,
        mut name: &'a str,
        out: &mut Masked,
        buffer: &mut String,
        mut deeper: Option<(&mut Skimmer, &mut String)>,
    ) -> Option<()> {
        let (mut at, mut attribute, mut is_member) = (range.start, "", true);
        loop {
            let start = self
                .quotes
                .next(at)
                .map_or(range.end, |it| it.min(range.end));
            let between = &self.json[at..start];
            let value = &between[between
                .bytes()
                .take_while(|it| matches!(it, b':' | b' '))
                .count()..];

            if is_member
                && value.starts_with(|it: char| it.is_ascii_digit())
                && (self.classify)(name, true).is_some()
            {
                let digits = value
                    .bytes()
                    .take_while(|it| it.is_ascii_digit() || b".eE+-".contains(it))
                    .count();
                out.skeleton
                    .push_str(&between[..between.len() - value.len()]);
                out.add_hole(NUMBER, &value[..digits]);
                out.skeleton.push_str(&value[digits..]);
            } else {
                out.skeleton.push_str(between);
            }
            if start == range.end {
                return Some(());
            }
            at = self.quotes.next(start + 1)? + 1;
            let (quoted, raw) = (&self.json[start..at], &self.json[start + 1..at - 1]);
            let is_a_value = std::mem::replace(
                &mut is_member,
                self.json.as_bytes()[at..]
                    .trim_ascii_start()
                    .starts_with(b":"),
            ) && value.is_empty();
            let holds_json = raw.starts_with(['{', '[']);
            match (is_a_value && !raw.is_empty())
                .then(|| (self.classify)(name, false))
                .flatten()
            {
                // OpenTelemetry names an attribute in `key`, and wraps its value in the name of its type.
                _ if is_member => {
                    name = if raw.ends_with("Value") {
                        attribute
                    } else {
                        raw
                    }
                }
                _ if is_a_value && name == "key" => attribute = raw,
                Some(hole) if !(holds_json && name == attribute) => {
                    let text = decode(quoted, buffer)?;
                    out.lengths.extend(
                        (text.len() > 255 && deeper.is_some()).then(|| text.chars().count()),
                    );
                    out.add_hole(if hole == Hole::Text { TEXT } else { FIGURE }, &text);
                    continue;
                }
                _ if holds_json && deeper.is_some() => {
                    let (skimmer, inner_buffer) = deeper.as_mut()?;
                    let json = decode(quoted, buffer)?;
                    out.lengths
                        .extend((json.len() > 255).then(|| json.chars().count()));
                    skimmer.check(&json)?;
                    out.skeleton.push(INNER);
                    Walk {
                        json: &json,
                        quotes: &skimmer.quotes,
                        classify: self.classify,
                    }
                    .over(0..json.len(), "", out, inner_buffer, None)?;
                    out.skeleton.push(INNER);
                    continue;
                }
                _ => {}
            }
            out.skeleton.push_str(quoted);
        }
    }
}

fn decode<'a>(quoted: &'a str, buffer: &'a mut String) -> Option<Cow<'a, str>> {
    plain_string(quoted, buffer)
        .map(Cow::Borrowed)
        .or_else(|| serde_json::from_str(quoted).ok().map(Cow::Owned))
}

impl Masked {
    fn clear(&mut self) {
        self.skeleton.clear();
        self.texts.clear();
        self.holes.clear();
        self.lengths.clear();
    }

    fn add_hole(&mut self, mark: char, text: &str) {
        self.skeleton.push(mark);
        self.holes
            .push(self.texts.len()..self.texts.len() + text.len());
        self.texts.push_str(text);
    }

    pub fn hole(&self, number: usize) -> Option<&str> {
        self.texts.get(self.holes.get(number)?.clone())
    }

    pub fn holes(&self) -> impl Iterator<Item = &str> {
        self.holes.iter().map(|range| &self.texts[range.clone()])
    }

    /// The record with other values in its holes. `stand_in` gets each hole's number and kind.
    pub fn filled_with(&self, stand_in: impl Fn(usize, Hole) -> String) -> String {
        let (mut json, mut number) = (String::new(), 0);
        for (place, piece) in self.skeleton.split(INNER).enumerate() {
            let mut filled = String::new();
            for letter in piece.chars() {
                match letter {
                    TEXT => filled += &format!("\"{}\"", stand_in(number, Hole::Text)),
                    FIGURE => filled += &format!("\"{}\"", stand_in(number, Hole::Figure)),
                    NUMBER => filled += &stand_in(number, Hole::Number),
                    other => filled.push(other),
                }
                number += usize::from([TEXT, FIGURE, NUMBER].contains(&letter));
            }
            json += &if place % 2 == 1 {
                serde_json::Value::from(filled).to_string()
            } else {
                filled
            };
        }
        json
    }
}
