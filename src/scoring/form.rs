//! Tells when an answer is at fault for its form, and perhaps not for what it says.

use super::{Invalid, ParsedAnswer, json_in};
use crate::records::report::FormFault;

/// A longer decision is no label.
const LONGEST_LABEL: usize = 60;

pub(super) fn fault(answer: &ParsedAnswer, reference: &ParsedAnswer) -> Option<FormFault> {
    if !reference.is_valid() || answer.marks.agrees == Some(true) {
        return None;
    }
    let writes_a_call = || {
        let is_written =
            |name: &str| answer.text.contains(name) && answer.text.contains(['{', '(', '<']);
        answer.reply.tool_calls.is_empty()
            && reference
                .reply
                .tool_calls
                .iter()
                .any(|it| is_written(&it.name))
    };
    match &answer.invalid {
        Some(Invalid::CutOff | Invalid::CutOffReasoning) => Some(FormFault::TokenLimit),
        Some(Invalid::TooLong) => Some(FormFault::Context),
        _ if writes_a_call() => Some(FormFault::CallsAsText),
        Some(_)
            if answer.answer.is_none()
                && reference.answer.is_some()
                && json_in(&answer.text).is_ok_and(|it| it.is_some()) =>
        {
            Some(FormFault::WrappedJson)
        }
        None => of_a_label(&answer.decision, &reference.decision),
        Some(Invalid::UnknownLabel) if answer.answer.is_some() => {
            let label = reference.decision.to_lowercase();
            let is_held = answer.text.to_lowercase().contains(&format!("\"{label}\""))
                && !answer.text.contains(&format!("\"{}\"", reference.decision));
            is_held.then_some(FormFault::LetterCase)
        }
        Some(Invalid::UnknownLabel | Invalid::NotJson | Invalid::NoDecision)
            if answer.answer.is_none() =>
        {
            of_a_label(answer.text.trim(), &reference.decision)
        }
        Some(_) => None,
    }
}

fn of_a_label(given: &str, label: &str) -> Option<FormFault> {
    if given == label || label.len() > LONGEST_LABEL || !label.contains(char::is_alphabetic) {
        return None;
    }
    let (given, label) = (given.to_lowercase(), label.to_lowercase());
    let is_apart =
        |rest: &str| !rest.starts_with(|it: char| it.is_alphanumeric() || "_-,;|".contains(it));
    let is_announced =
        |rest: &str| rest.trim_end().ends_with([':', '*', '"', '`']) || rest.ends_with(" is ");
    match given.split_once(&label)? {
        ("", "") => Some(FormFault::LetterCase),
        // Other words before it might turn its sense, as in "not spam".
        (before, after) => (is_apart(after) && (before.is_empty() || is_announced(before)))
            .then_some(FormFault::ExtraWords),
    }
}
