//! From a reply to a decision, or to the reason that it is invalid.

use serde_json::{Map, Value, json};

use super::Invalid;
use super::contract::{Contract, Fit};
use super::fence::{bare_json, fenced_json};
use super::matchers::{Place, for_each_leaf};
use super::probability::of_decision;
use super::unknown::Unknown;
use crate::config::{AnswerRules, TOKEN_PROBABILITY};
use crate::expr::{Expr, Found, Names, Row, Scope, canonical, embedded_json, label_of};
use crate::records::{INVALID, Preference, Reply, Stage, StopReason, ToolCall};
use crate::util::error::Result;

/// A reply as the application would have taken it.
#[derive(Debug, Clone)]
pub struct ParsedAnswer {
    /// The reply without its reasoning, and without a prefill that it repeats.
    pub text: String,
    /// That text as JSON, or the first tool call's arguments.
    pub answer: Option<Value>,
    /// Whether that JSON came in a code fence.
    pub is_fenced: bool,
    /// [`INVALID`] where `invalid` gives a reason.
    pub decision: String,
    pub decision_source: DecisionSource,
    pub invalid: Option<Invalid>,
    /// Whether its request has a schema that could not be checked.
    pub is_unchecked: bool,
    pub confidence: Option<f64>,
    /// The values of the task's `fields`, once they have been read.
    pub fields: Value,
    pub marks: Marks,
    pub reply: Reply,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecisionSource {
    /// The task has no `decision`, so the answer is its own.
    Whole,
    /// An expression on the answer's JSON alone.
    Field,
    Other,
}

/// How an answer compares. Each mark is true, false or unknown, and a gate allows for an unknown
/// one going either way.
#[derive(Debug, Clone, Default)]
pub struct Marks {
    /// Whether it is like the reference's answer.
    pub agrees: Option<bool>,
    /// Whether it is like the truth, or passes the grader.
    pub correct: Option<bool>,
    /// Like `agrees`, but an invalid answer that comes again counts too.
    pub reproduces: Option<bool>,
    /// The place of the `expected` entry that accepts its change.
    pub accepted_by: Option<usize>,
    /// Whether a pairwise judge is to compare it with the reference's, and what that judge said.
    pub is_judged: bool,
    pub preference: Option<Preference>,
    pub unknown_cause: Option<Unknown>,
    /// Whether each leaf is like the reference's, and like the truth's.
    pub paths: Vec<(String, Option<bool>)>,
    pub truth_paths: Vec<(String, Option<bool>)>,
    /// Its `fields`, with the reference's value wherever a grader finds the two alike.
    pub compared_fields: Option<Value>,
}

pub fn parse_answer(
    reply: Reply,
    rules: &AnswerRules,
    contract: &Contract<'_>,
    row: Row<'_>,
) -> Result<ParsedAnswer> {
    let mut parsed = ParsedAnswer::undecided(reply, contract);
    parsed.decision_source = match rules.decision {
        None => DecisionSource::Whole,
        Some(_) if rules.decides_by_a_field() => DecisionSource::Field,
        Some(_) => DecisionSource::Other,
    };
    let decided = match parsed.malformed(rules, contract) {
        Some(reason) => Err(reason),
        None => parsed.decide(rules, row)?,
    };
    match decided {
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
    pub fn undecided(mut reply: Reply, contract: &Contract<'_>) -> Self {
        if contract.takes_bare_calls
            && reply.tool_calls.is_empty()
            && let Some(calls) = embedded_json(&reply.text).and_then(|it| ToolCall::read_bare(&it))
        {
            (reply.tool_calls, reply.text) = (calls, String::new());
        }
        let whole = without_reasoning(&reply.text);
        // A server may go on from a prefill, repeat it, or start afresh.
        let start = contract.prefill.as_deref();
        let repeated = start.and_then(|start| whole.trim_start().strip_prefix(start.trim()));
        let text = repeated.unwrap_or(whole).to_owned();
        let continued = || {
            let joined = [start?, &text].concat();
            bare_json(&joined).or_else(|| fenced_json(&joined))
        };
        let bare = match reply.tool_calls.first() {
            Some(call) => call.parsed_arguments(),
            None => continued().or_else(|| bare_json(whole)),
        };
        let may_be_fenced = bare.is_none() && contract.habits.fences && reply.tool_calls.is_empty();
        let fenced = may_be_fenced.then(|| fenced_json(whole)).flatten();
        Self {
            is_fenced: fenced.is_some(),
            answer: bare.or(fenced),
            text,
            decision: INVALID.to_owned(),
            decision_source: DecisionSource::Whole,
            invalid: None,
            is_unchecked: false,
            confidence: reply.confidence,
            fields: Value::Null,
            marks: Marks::default(),
            reply,
        }
    }

    /// Parses a reply without any task's rules. It is then valid if it is whole and not empty.
    pub fn plainly(reply: Reply) -> Self {
        let mut answer = Self::undecided(reply, &Contract::default());
        match (
            answer.malformed(&AnswerRules::default(), &Contract::default()),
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

    /// Visits the leaves of its calls' arguments, or else of its JSON object or list.
    pub fn for_each_leaf(&self, visit: &mut dyn FnMut(&Place, &Value)) {
        let calls = &self.reply.tool_calls;
        for call in calls {
            let arguments = call.parsed_arguments().unwrap_or_default();
            for_each_leaf(
                &Place::of_tool(call.name.clone()),
                &arguments,
                &|_| false,
                visit,
            );
        }
        let content = self
            .answer
            .iter()
            .filter(|it| it.is_object() || it.is_array());
        for json in content.filter(|_| calls.is_empty()) {
            for_each_leaf(&Place::ROOT, json, &|_| false, visit);
        }
    }

    /// All that it says, as a judge is shown it. Equal values give equal text.
    pub fn whole(&self) -> String {
        let said = self.default_decision().unwrap_or_default();
        match self.text.trim() {
            text if text.is_empty() || self.reply.tool_calls.is_empty() => said,
            text => format!("{text}\n{said}"),
        }
    }

    pub(super) fn read_fields(&mut self, rules: &AnswerRules, row: Row<'_>) -> Result<()> {
        let mut fields = Map::new();
        for (name, field) in rules.fields.iter().filter(|_| self.is_valid()) {
            fields.insert(
                name.clone(),
                field.value(&Scope::new(row, self))?.into_owned(),
            );
        }
        self.fields = fields.into();
        Ok(())
    }

    /// The calls after the first that `tool` or `answer` in a condition could as well mean.
    pub(super) fn later_calls(&self, condition: &Expr) -> Vec<usize> {
        let calls = &self.reply.tool_calls;
        let is_meant = |call: &usize| {
            condition.mentions(&["tool"])
                || condition.mentions(&["answer"]) && calls[*call].name == calls[0].name
        };
        (1..calls.len()).filter(is_meant).collect()
    }

    /// Its text, with JSON laid out alike for every arm, so that neither spacing nor the order of keys shows
    /// as a difference or tells who wrote it.
    pub fn laid_out(&self) -> String {
        let call = |call: &ToolCall| match call.parsed_arguments() {
            Some(arguments) => ToolCall {
                arguments: canonical(&arguments).to_string(),
                ..call.clone()
            },
            None => call.clone(),
        };
        match &self.answer {
            Some(json)
                if (json.is_object() || json.is_array()) && self.reply.tool_calls.is_empty() =>
            {
                format!("{:#}", canonical(json))
            }
            _ => ToolCall::after(
                self.text.trim(),
                &Vec::from_iter(self.reply.tool_calls.iter().map(call)),
            ),
        }
    }

    /// The decision or the reason that there is none. The outer error is a fault in the config.
    fn decide(&self, rules: &AnswerRules, row: Row<'_>) -> Result<Result<String, Invalid>> {
        let scope = Scope::new(row, self);
        let decision = match &rules.decision {
            Some(decision) => decision.label(&scope).ok().flatten(),
            None => self.default_decision(),
        };
        let Some(decision) = decision.filter(|decision| decision != INVALID) else {
            return Ok(Err(Invalid::NoDecision));
        };
        for rule in &rules.rules {
            // A later call may lack what the rule reads.
            let rejects = |call: usize| {
                let view = AnswerView {
                    call,
                    ..self.view()
                };
                rule.reject.holds(&Scope::new(row, &view)).unwrap_or(false)
            };
            if rule.reject.holds(&scope)? || self.later_calls(&rule.reject).into_iter().any(rejects)
            {
                return Ok(Err(Invalid::Rule(rule.name.clone())));
            }
        }
        match &rules.labels {
            Some(labels) if !labels.contains(&decision) => Ok(Err(Invalid::UnknownLabel)),
            _ => Ok(Ok(decision)),
        }
    }

    fn malformed(&mut self, rules: &AnswerRules, contract: &Contract<'_>) -> Option<Invalid> {
        let misfit = self.misfit(rules, contract);
        let calls = &self.reply.tool_calls;
        // A bare number or word that parses may still have lost its end.
        let whole = |answer: &Value| answer.is_object() || answer.is_array() || answer.is_string();
        let complete = misfit.is_none() && self.answer.as_ref().is_some_and(whole);
        let reasoned =
            self.reply.reasoning.is_some() || self.text.len() < self.reply.text.trim().len();
        let only_reasoning = reasoned && calls.is_empty() && self.text.trim().is_empty();
        match self.reply.ending {
            StopReason::Declined => Some(Invalid::Declined),
            StopReason::TooLong => Some(Invalid::TooLong),
            StopReason::Malformed => Some(Invalid::Malformed),
            StopReason::CutOff if only_reasoning => Some(Invalid::CutOffReasoning),
            StopReason::CutOff if !complete => Some(Invalid::CutOff),
            _ if only_reasoning => Some(Invalid::OnlyReasoning),
            _ => misfit,
        }
    }

    /// The content is held to the schema, and each call to its tool's own.
    fn misfit(&mut self, rules: &AnswerRules, contract: &Contract<'_>) -> Option<Invalid> {
        let needs_json = rules.needs_json || contract.needs_json();
        let of_call = |call: &ToolCall| match call.parsed_arguments() {
            Some(arguments) => contract.check_call(call, &arguments, needs_json),
            None => Fit::Breaks(Invalid::NotJson),
        };
        let of_content =
            self.reply
                .tool_calls
                .is_empty()
                .then(|| match (&self.answer, &rules.schema) {
                    (None, _) if needs_json => Fit::Breaks(Invalid::NotJson),
                    (Some(answer), Some(own)) if !own.validator.is_valid(answer) => {
                        Fit::Breaks(Invalid::AgainstSchema)
                    }
                    (Some(answer), None) => contract.check_content(answer),
                    _ => Fit::Fits,
                });
        for fit in self.reply.tool_calls.iter().map(of_call).chain(of_content) {
            match fit {
                Fit::Fits => {}
                Fit::Unchecked => self.is_unchecked = true,
                Fit::Breaks(reason) => return Some(reason),
            }
        }
        None
    }

    pub(super) fn view(&self) -> AnswerView<'_> {
        AnswerView {
            answer: self,
            call: 0,
            compares_fields: false,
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
        let (usage, calls) = (&self.reply.usage, self.reply.tool_calls.iter());
        let described =
            |call: &ToolCall| json!({"name": call.name, "arguments": call.parsed_arguments()});
        match name {
            "text" => Found::Made(self.text.as_str().into()),
            "answer" => self.answer.as_ref().map_or(Found::Nothing, Found::Json),
            "tool" => Found::of(self.reply.tool_calls.first().map(|call| call.name.as_str())),
            "tools" => Found::Made(calls.map(|call| call.name.as_str()).collect()),
            "calls" => Found::Made(calls.map(described).collect()),
            "fields" => Found::Json(&self.fields),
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

/// An answer's names, as one condition sees them.
#[derive(Clone, Copy)]
pub(super) struct AnswerView<'a> {
    pub answer: &'a ParsedAnswer,
    /// The call that `tool` and `answer` mean, or the first where there are fewer.
    pub call: usize,
    /// Whether the condition holds its `fields` against the reference's.
    pub compares_fields: bool,
}

impl Names for AnswerView<'_> {
    fn get(&self, name: &str) -> Found<'_> {
        let later = self
            .answer
            .reply
            .tool_calls
            .get(self.call)
            .filter(|_| self.call > 0);
        match (name, later, &self.answer.marks.compared_fields) {
            ("tool", Some(call), _) => Found::Made(call.name.as_str().into()),
            ("answer", Some(call), _) => Found::of(call.parsed_arguments()),
            ("fields", _, Some(fields)) if self.compares_fields => Found::Json(fields),
            _ => self.answer.get(name),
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
