//! From a reply to a decision, or to the reason that it is invalid.

use serde_json::Value;

use super::flaws;
use super::probability::WithProbability;
use crate::config::AnswerRules;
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
    pub invalid: Option<String>,
    pub confidence: Option<f64>,
    /// Against the truth; none where that is unknown.
    pub correct: Option<bool>,
    /// Against the reference; none where that gave no answer.
    pub agrees: Option<bool>,
    pub reply: Reply,
}

pub fn parse_answer(reply: Reply, reading: &AnswerRules, row: Row<'_>) -> Result<ParsedAnswer> {
    let mut assessed = ParsedAnswer::undecided(reply);
    match assessed.decide(reading, row)? {
        Ok(decision) => assessed.decision = decision,
        Err(reason) => assessed.invalid = Some(reason.to_owned()),
    }
    // A judge's score comes before what the answer says of itself.
    let states_its_own = assessed.is_valid() && assessed.confidence.is_none();
    if let Some(confidence) = reading.confidence.as_ref().filter(|_| states_its_own) {
        // A model that writes "high" has stated no usable confidence; that is not a config error.
        assessed.confidence = confidence
            .number(&Scope::new(row, &WithProbability(&assessed)))
            .ok()
            .flatten();
    }
    Ok(assessed)
}

impl ParsedAnswer {
    fn undecided(reply: Reply) -> Self {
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
            correct: None,
            agrees: None,
            reply,
        }
    }

    /// By no task's settings: it is valid if it is whole, and says anything.
    pub fn plainly(reply: Reply) -> Self {
        let mut answer = Self::undecided(reply);
        match (
            answer.malformed(&AnswerRules::default()),
            answer.default_decision(),
        ) {
            (None, Some(decision)) => answer.decision = decision,
            (flaw, _) => answer.invalid = Some(flaw.unwrap_or(flaws::NO_DECISION).to_owned()),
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

    /// The decision or the reason that there is none. The outer error is a fault in the config.
    fn decide<'a>(
        &self,
        reading: &'a AnswerRules,
        row: Row<'_>,
    ) -> Result<Result<String, &'a str>> {
        if let Some(reason) = self.malformed(reading) {
            return Ok(Err(reason));
        }
        let scope = Scope::new(row, self);
        let decision = match &reading.decision {
            Some(decision) => decision.label(&scope).ok().flatten(),
            None => self.default_decision(),
        };
        let Some(decision) = decision.filter(|decision| decision != INVALID) else {
            return Ok(Err(flaws::NO_DECISION));
        };
        for rule in &reading.rules {
            if rule.reject.holds(&scope)? {
                return Ok(Err(&rule.name));
            }
        }
        match &reading.labels {
            Some(labels) if !labels.contains(&decision) => Ok(Err(flaws::UNKNOWN_LABEL)),
            _ => Ok(Ok(decision)),
        }
    }

    fn malformed(&self, reading: &AnswerRules) -> Option<&'static str> {
        let calls = &self.reply.tool_calls;
        // The schema is for the content: a tool call follows its tool's own.
        let schema = reading.schema.as_ref().filter(|_| calls.is_empty());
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
            StopReason::Declined => Some(flaws::DECLINED),
            StopReason::TooLong => Some(flaws::TOO_LONG),
            StopReason::CutOff if only_reasoning => Some(flaws::CUT_OFF_REASONING),
            StopReason::CutOff if !complete => Some(flaws::CUT_OFF),
            _ if only_reasoning => Some(flaws::ONLY_REASONING),
            _ if !calls_parse => Some(flaws::NOT_JSON),
            _ => match &self.answer {
                None if reading.needs_json && calls.is_empty() => Some(flaws::NOT_JSON),
                Some(answer) if !fits(answer) => Some(flaws::AGAINST_SCHEMA),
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
            "correct" => Found::of(self.correct),
            "agrees" => Found::of(self.agrees),
            "latency" => Found::of(usage.latency),
            "prompt_tokens" => Found::of(usage.prompt_tokens),
            "completion_tokens" => Found::of(usage.completion_tokens),
            // Any other arm has one stage. With none, a gate on the first would never fire.
            "stage" => Found::Made(self.reply.stage.unwrap_or(Stage::First).name().into()),
            _ => Found::Nothing,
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
