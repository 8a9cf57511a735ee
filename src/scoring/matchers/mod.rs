//! The graders that only compare: is an answer like the truth, or like the reference's?

mod number;
mod structure;
mod text;

use regex::Regex;
use serde_json::Value;

use crate::config::{MatchKind, Matcher};
use crate::records::ToolCall;

pub use structure::json_in;

/// The parts of a valid answer that are compared.
#[derive(Clone, Copy)]
pub struct Said<'a> {
    pub decision: &'a str,
    pub tool_calls: &'a [ToolCall],
}

#[derive(Clone, Copy)]
pub enum Expected<'a> {
    Truth(&'a str),
    Answer(Said<'a>),
}

/// An answer without the part that is compared is unlike anything. Where it is the expected side
/// that lacks it, the error names what that should have been.
pub fn is_alike(
    matcher: &Matcher,
    answer: Said<'_>,
    expected: Expected<'_>,
) -> Result<bool, &'static str> {
    let given = part(matcher, answer.decision);
    let wanted = match expected {
        // A truth is usually the bare value, and not a sentence like the answers.
        Expected::Truth(truth) => part(matcher, truth).or(Some(truth)),
        Expected::Answer(reference) => part(matcher, reference.decision),
    };
    match matcher.kind {
        MatchKind::Text => {
            let wanted = text::normalize(wanted.ok_or("text that fits the pattern")?);
            Ok(given.is_some_and(|given| text::normalize(given) == wanted))
        }
        MatchKind::Number => {
            let wanted = wanted.and_then(number::last_in).ok_or("a number")?;
            let given = given.and_then(number::last_in);
            Ok(given.is_some_and(|given| given.is_near(&wanted, matcher)))
        }
        MatchKind::Json => {
            let wanted = wanted.and_then(structure::json_in).ok_or("JSON")?;
            let given = given.and_then(structure::json_in);
            Ok(given.is_some_and(|given| structure::is_same(&given, &wanted, matcher)))
        }
        MatchKind::ToolCalls | MatchKind::ToolNames => {
            let wanted: Vec<(String, Value)> = match expected {
                Expected::Truth(truth) => structure::calls_in(truth).ok_or("a tool call")?,
                Expected::Answer(reference) => structure::calls_of(reference.tool_calls),
            };
            let given = structure::calls_of(answer.tool_calls);
            Ok(structure::are_same_calls(&given, wanted, matcher))
        }
    }
}

fn part<'a>(matcher: &Matcher, text: &'a str) -> Option<&'a str> {
    match &matcher.extract {
        Some(pattern) => last_group(pattern, text),
        None => Some(text),
    }
}

/// From the last match, since a model that corrects itself means what it said last.
fn last_group<'a>(pattern: &Regex, text: &'a str) -> Option<&'a str> {
    let groups = pattern.captures_iter(text).last()?;
    let first = groups.iter().skip(1).flatten().next();
    first.map(|group| group.as_str())
}
