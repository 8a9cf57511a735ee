//! The graders that only compare: is an answer like the truth, or like the reference's?

mod number;
mod pairing;
mod paths;
mod structure;
mod text;
mod written_number;

use regex::Regex;
use serde_json::Value;

use super::answer::{DecisionSource, ParsedAnswer};
use super::fence::json_in;
use super::unknown::{Mark, Unknown};
use crate::config::{MatchKind, Matcher};

pub use paths::{Paths, Place, for_each_leaf, for_each_leaf_mut};

/// What a matcher made of two answers. What it did not look at is for the caller to account for.
pub struct Match {
    pub mark: Mark,
    pub covers_text: bool,
    pub covers_calls: bool,
    pub paths: Paths,
}

impl Match {
    fn of_text(mark: Mark) -> Self {
        Self {
            mark,
            covers_text: true,
            covers_calls: false,
            paths: Paths::default(),
        }
    }

    fn of_paths(paths: Paths) -> Self {
        let mark = paths.mark();
        Self {
            paths,
            ..Self::of_text(mark)
        }
    }
}

pub fn against_reference(
    matcher: &Matcher,
    answer: &ParsedAnswer,
    reference: &ParsedAnswer,
) -> Match {
    let sides = [answer, reference];
    let [calls, their_calls] = sides.map(|it| structure::calls_of(&it.reply.tool_calls));
    let has_calls = !(calls.is_empty() && their_calls.is_empty());
    let by_calls = || Match {
        covers_text: matcher.ignore_text,
        covers_calls: true,
        ..Match::of_paths(structure::compare_calls(matcher, &calls, &their_calls))
    };
    match matcher.kind {
        MatchKind::ToolCalls | MatchKind::ToolNames => by_calls(),
        MatchKind::Json if has_calls => by_calls(),
        MatchKind::Json => match sides.map(|it| json_of(matcher, it)) {
            [Err(cause), _] | [_, Err(cause)] => Match::of_text(Err(cause)),
            // Both are prose, which this matcher cannot compare.
            [Ok(None), Ok(None)] => Match {
                covers_text: false,
                ..Match::of_text(Ok(true))
            },
            [Ok(given), Ok(wanted)] => {
                Match::of_paths(structure::compare(matcher, given.as_ref(), wanted.as_ref()))
            }
        },
        MatchKind::Text | MatchKind::Number => {
            // These compare one value. In JSON only the decision can say which.
            let on_decisions = match reference.decision_source {
                DecisionSource::Whole => !has_calls,
                DecisionSource::Field => true,
                DecisionSource::Other => {
                    matcher.kind == MatchKind::Number
                        && reference.decision.contains(char::is_numeric)
                }
            };
            let [given, wanted] =
                sides.map(|it| if on_decisions { &it.decision } else { &it.text });
            let mark = match part(matcher, wanted) {
                _ if given == wanted => Ok(true),
                Some(wanted) => are_values_alike(matcher, part(matcher, given), wanted),
                None => Ok(false),
            };
            Match {
                covers_calls: reference.decision_source == DecisionSource::Field,
                ..Match::of_text(mark.or_else(|cause| match cause {
                    // Only one of the two has a number.
                    Unknown::Truth(_) if given.contains(char::is_numeric) => Ok(false),
                    Unknown::Truth(_) => Err(Unknown::Text),
                    other => Err(other),
                }))
            }
        }
    }
}

/// Whether the answers make the very same calls, in any order.
pub fn are_calls_equal(answer: &ParsedAnswer, reference: &ParsedAnswer) -> bool {
    let [given, wanted] = [answer, reference].map(|it| structure::calls_of(&it.reply.tool_calls));
    let exact = Matcher::exact(MatchKind::ToolCalls);
    structure::compare_calls(&exact, &given, &wanted).mark() == Ok(true)
}

/// `accepted` are the members of a truth that is a list, or else the truth alone.
pub fn against_truth(
    matcher: &Matcher,
    answer: &ParsedAnswer,
    truth: &str,
    accepted: &[String],
) -> Match {
    match matcher.kind {
        MatchKind::ToolCalls | MatchKind::ToolNames => match structure::calls_in(truth) {
            Some(wanted) => {
                let given = structure::calls_of(&answer.reply.tool_calls);
                Match::of_paths(structure::compare_calls(matcher, &given, &wanted))
            }
            None => Match::of_text(Err(Unknown::Truth("a tool call"))),
        },
        MatchKind::Json => {
            let is_list = answer.answer.as_ref().is_some_and(Value::is_array);
            let members = accepted.iter().filter(|it| !is_list && *it != truth);
            let members = members.map(|it| json_against_truth(matcher, answer, it));
            best(members.chain([json_against_truth(matcher, answer, truth)]))
        }
        MatchKind::Text | MatchKind::Number => best(accepted.iter().map(|truth| {
            // A truth is usually the bare value, and not a sentence like the answers.
            let wanted = part(matcher, truth).unwrap_or(truth);
            Match::of_text(are_values_alike(
                matcher,
                part(matcher, &answer.decision),
                wanted,
            ))
        })),
    }
}

/// Whether two values of one of the task's `fields` are alike.
pub fn are_fields_alike(matcher: &Matcher, name: &str, given: &Value, wanted: &Value) -> bool {
    match (matcher.kind, given.as_str().zip(wanted.as_str())) {
        (MatchKind::Text | MatchKind::Number, Some((given, wanted))) => {
            are_values_alike(matcher, Some(given), wanted) == Ok(true)
        }
        _ => structure::are_alike(matcher, &Place::ROOT.field(name), given, wanted),
    }
}

/// The first that is alike, or else the first that may be, or else the first.
fn best(matches: impl Iterator<Item = Match>) -> Match {
    let rank = |it: &Match| {
        it.mark
            .as_ref()
            .map_or(1, |alike| if *alike { 0 } else { 2 })
    };
    matches
        .min_by_key(rank)
        .unwrap_or(Match::of_text(Ok(false)))
}

/// The truth may give the whole answer, or only its decision.
fn json_against_truth(matcher: &Matcher, answer: &ParsedAnswer, truth: &str) -> Match {
    let truth = part(matcher, truth).unwrap_or(truth);
    let wanted = serde_json::from_str(truth)
        .ok()
        .or_else(|| json_in(truth).ok()?);
    let decided = serde_json::from_str::<Value>(&answer.decision).ok();
    let is_of_decision = match wanted.as_ref().and_then(Value::as_object) {
        _ if answer.decision_source == DecisionSource::Whole => false,
        Some(fields) => fields
            .keys()
            .any(|key| decided.as_ref().is_some_and(|it| it.get(key).is_some())),
        None => !(wanted.iter().any(Value::is_array) && answer.answer.iter().any(Value::is_array)),
    };
    let given = match (is_of_decision, &wanted) {
        (true, None) => return Match::of_text(Ok(answer.decision == truth)),
        (false, None) => Err(Unknown::Truth("JSON")),
        (true, _) => Ok(decided),
        (false, _) => json_of(matcher, answer),
    };
    match given {
        Ok(given) => Match::of_paths(structure::compare(matcher, given.as_ref(), wanted.as_ref())),
        Err(cause) => Match::of_text(Err(cause)),
    }
}

fn json_of(matcher: &Matcher, answer: &ParsedAnswer) -> Result<Option<Value>, Unknown> {
    match (&matcher.extract, &answer.answer) {
        (None, Some(json)) => Ok(Some(json.clone())),
        _ => part(matcher, &answer.text).map_or(Ok(None), json_in),
    }
}

/// An answer that lacks the part which is compared is unlike anything.
fn are_values_alike(matcher: &Matcher, given: Option<&str>, wanted: &str) -> Mark {
    match matcher.kind {
        MatchKind::Number => written_number::are_alike(matcher, given.unwrap_or_default(), wanted),
        _ => Ok(given.is_some_and(|given| text::normalize(given) == text::normalize(wanted))),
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
