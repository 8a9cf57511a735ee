//! From a reply to a decision, or to the reason that it is invalid.

use serde_json::Value;

use super::Invalid;
use super::probability::of_decision;
use crate::config::{AnswerRules, TOKEN_PROBABILITY};
use crate::expr::{Found, Names, Row, Scope, label_of};
use crate::records::{INVALID, Reply, Stage, StopReason, ToolCall};
use crate::util::error::Result;
use crate::util::files::repair_surrogates;

/// A reply as the application would have taken it.
#[derive(Debug, Clone)]
pub struct ParsedAnswer {
    /// The reply without its reasoning.
    pub text: String,
    /// That text as JSON, or the first tool call's arguments.
    pub answer: Option<Value>,
    /// [`INVALID`] where `invalid` gives a reason.
    pub decision: String,
    pub invalid: Option<Invalid>,
    pub confidence: Option<f64>,
    pub marks: Marks,
    pub reply: Reply,
}

/// How an answer compares. Each mark is true, false or unknown, and a gate allows for an unknown
/// one going either way.
#[derive(Debug, Clone, Default)]
pub struct Marks {
    /// Whether it is like the reference's answer.
    pub agrees: Option<bool>,
    /// Whether it is like the truth, or passes the grader.
    pub correct: Option<bool>,
    /// Why a mark is unknown, where the grader is the cause.
    pub grader_error: Option<String>,
}

pub fn parse_answer(reply: Reply, rules: &AnswerRules, row: Row<'_>) -> Result<ParsedAnswer> {
    let mut parsed = ParsedAnswer::undecided(reply);
    match parsed.decide(rules, row)? {
        Ok(decision) => parsed.decision = decision,
        Err(reason) => parsed.invalid = Some(reason),
    }
    // A judge's score comes before what the answer says of itself.
    let states_its_own = parsed.is_valid() && parsed.confidence.is_none();
    if let Some(confidence) = rules.confidence.as_ref().filter(|_| states_its_own) {
        // A model that writes "high" has stated no usable confidence; that is not a config error.
        parsed.confidence = confidence
            .number(&Scope::new(row, &WithProbability(&parsed)))
            .ok()
            .flatten();
    }
    Ok(parsed)
}

impl ParsedAnswer {
    /// With its text and JSON, but no decision yet.
    pub(super) fn undecided(reply: Reply) -> Self {
        let text = without_reasoning(&reply.text).to_owned();
        let json = reply
            .tool_calls
            .first()
            .map_or(text.as_str(), |call| &call.arguments);
        Self {
            answer: serde_json::from_str(&repair_surrogates(json)).ok(),
            text,
            decision: INVALID.to_owned(),
            invalid: None,
            confidence: reply.confidence,
            marks: Marks::default(),
            reply,
        }
    }

    /// Parses a reply without any task's rules. It is then valid if it is whole and not empty.
    pub fn plainly(reply: Reply) -> Self {
        let mut answer = Self::undecided(reply);
        match (
            answer.malformed(&AnswerRules::default()),
            answer.default_decision(),
        ) {
            (None, Some(decision)) => answer.decision = decision,
            (flaw, _) => answer.invalid = Some(flaw.unwrap_or(Invalid::NoDecision)),
        }
        answer
    }

    pub fn is_valid(&self) -> bool {
        self.invalid.is_none()
    }

    /// The text, or the tool calls where it made any.
    pub fn shown(&self) -> String {
        ToolCall::after(&self.text, &self.reply.tool_calls)
    }

    /// The same, with a JSON object laid out alike for every arm, so that spacing neither shows as a
    /// difference nor tells who wrote it.
    pub fn laid_out(&self) -> String {
        match &self.answer {
            Some(json) if json.is_object() && self.reply.tool_calls.is_empty() => {
                format!("{json:#}")
            }
            _ => self.shown(),
        }
    }

    /// The decision or the reason that there is none. The outer error is a fault in the config.
    fn decide(&self, rules: &AnswerRules, row: Row<'_>) -> Result<Result<String, Invalid>> {
        if let Some(reason) = self.malformed(rules) {
            return Ok(Err(reason));
        }
        let scope = Scope::new(row, self);
        let decision = match &rules.decision {
            Some(decision) => decision.label(&scope).ok().flatten(),
            None => self.default_decision(),
        };
        let Some(decision) = decision.filter(|decision| decision != INVALID) else {
            return Ok(Err(Invalid::NoDecision));
        };
        for rule in &rules.rules {
            if rule.reject.holds(&scope)? {
                return Ok(Err(Invalid::Rule(rule.name.clone())));
            }
        }
        match &rules.labels {
            Some(labels) if !labels.contains(&decision) => Ok(Err(Invalid::UnknownLabel)),
            _ => Ok(Ok(decision)),
        }
    }

    fn malformed(&self, rules: &AnswerRules) -> Option<Invalid> {
        let calls = &self.reply.tool_calls;
        // The schema is for the content: a tool call follows its tool's own.
        let schema = rules.schema.as_ref().filter(|_| calls.is_empty());
        let fits = |answer| schema.is_none_or(|schema| schema.validator.is_valid(answer));
        let calls_parse = calls.iter().all(|call| call.parsed_arguments().is_some());
        // A bare number or word that parses may still have lost its end.
        let whole = |answer: &Value| answer.is_object() || answer.is_array() || answer.is_string();
        let complete = calls_parse
            && self
                .answer
                .as_ref()
                .is_some_and(|answer| whole(answer) && fits(answer));
        let reasoned =
            self.reply.reasoning.is_some() || self.text.len() < self.reply.text.trim().len();
        let only_reasoning = reasoned && calls.is_empty() && self.text.trim().is_empty();
        match self.reply.ending {
            StopReason::Declined => Some(Invalid::Declined),
            StopReason::TooLong => Some(Invalid::TooLong),
            StopReason::CutOff if only_reasoning => Some(Invalid::CutOffReasoning),
            StopReason::CutOff if !complete => Some(Invalid::CutOff),
            _ if only_reasoning => Some(Invalid::OnlyReasoning),
            _ if !calls_parse => Some(Invalid::NotJson),
            _ => match &self.answer {
                None if rules.needs_json && calls.is_empty() => Some(Invalid::NotJson),
                Some(answer) if !fits(answer) => Some(Invalid::AgainstSchema),
                _ => None,
            },
        }
    }

    /// The tool calls with their arguments, else the trimmed text. JSON is compared by value.
    fn default_decision(&self) -> Option<String> {
        let calls = &self.reply.tool_calls;
        if !calls.is_empty() {
            let call = |call: &ToolCall| {
                Some(format!(
                    "{}({})",
                    call.name,
                    label_of(&call.parsed_arguments()?)?
                ))
            };
            return Some(
                calls
                    .iter()
                    .map(call)
                    .collect::<Option<Vec<_>>>()?
                    .join("; "),
            );
        }
        match &self.answer {
            Some(answer) if answer.is_object() || answer.is_array() => label_of(answer),
            _ => Some(self.text.trim().to_owned()).filter(|text| !text.is_empty()),
        }
    }
}

impl Names for ParsedAnswer {
    fn get(&self, name: &str) -> Found<'_> {
        let usage = &self.reply.usage;
        match name {
            "text" => Found::Made(self.text.as_str().into()),
            "answer" => self.answer.as_ref().map_or(Found::Nothing, Found::Json),
            "tool" => Found::of(self.reply.tool_calls.first().map(|call| call.name.as_str())),
            "decision" => Found::Made(self.decision.as_str().into()),
            "valid" => Found::Made(self.is_valid().into()),
            "confidence" => Found::of(self.confidence),
            "correct" => Found::of(self.marks.correct),
            "agrees" => Found::of(self.marks.agrees),
            "latency" => Found::of(usage.latency),
            "prompt_tokens" => Found::of(usage.prompt_tokens),
            "completion_tokens" => Found::of(usage.completion_tokens),
            // Any other arm has one stage. With none, a gate on the first would never fire.
            "stage" => Found::Made(self.reply.stage.unwrap_or(Stage::First).name().into()),
            _ => Found::Nothing,
        }
    }
}

/// The names that a `confidence` expression sees.
struct WithProbability<'a>(&'a ParsedAnswer);

impl Names for WithProbability<'_> {
    fn get(&self, name: &str) -> Found<'_> {
        match name {
            TOKEN_PROBABILITY => Found::of(of_decision(&self.0.reply.logprobs, &self.0.decision)),
            _ => self.0.get(name),
        }
    }
}

/// Drops reasoning in `<think>` tags. The opening tag may have been in the prompt.
fn without_reasoning(content: &str) -> &str {
    let opened = content.trim_start().starts_with("<think>");
    match content.split_once("</think>") {
        // A JSON answer may quote the tag.
        Some(_) if !opened && serde_json::from_str::<serde::de::IgnoredAny>(content).is_ok() => {
            content
        }
        Some((_, answer)) => {
            // Code may begin with an indented line.
            let gap = &answer[..answer.len() - answer.trim_start().len()];
            &answer[gap.rfind('\n').map_or(gap.len(), |end| end + 1)..]
        }
        None if opened => "",
        None => content,
    }
}

/// What a stratum's `when` sees beside the row.
pub struct Logged<'a>(pub Option<&'a ParsedAnswer>);

impl Names for Logged<'_> {
    fn get(&self, name: &str) -> Found<'_> {
        match self.0 {
            Some(answer) if name == "logged" => Found::Names(answer),
            _ => Found::Nothing,
        }
    }
}
