//! What one case contributes to a gate.

use super::answer::{AnswerView, ParsedAnswer};
use super::gain::Gain;
use super::standard::{CaseNames, Standard};
use crate::config::{CANDIDATE_NAMES, Gate, Mean};
use crate::expr::walk;
use crate::records::report::{Limit, Measure};
use crate::stats::Observation;
use crate::util::error::Result;

/// A rate's observation: whether something holds, if that is known.
pub fn observed(holds: Option<bool>) -> Observation {
    holds.map_or(Observation::Missing, |holds| {
        Observation::Value(holds.into())
    })
}

/// A change's observation from the candidate's and the reference's.
pub fn difference(candidate: Observation, reference: Observation) -> Observation {
    match (candidate, reference) {
        (Observation::Outside, _) | (_, Observation::Outside) => Observation::Outside,
        (Observation::Value(after), Observation::Value(before)) => {
            Observation::Value(after - before)
        }
        _ => Observation::Missing,
    }
}

/// Whether an answer differs from the reference's in a way that no `expected` entry accepts.
pub(super) fn differs(answer: &ParsedAnswer) -> Option<bool> {
    match answer.marks.accepted_by {
        Some(_) => Some(false),
        None => answer.marks.reproduces.map(|same| !same),
    }
}

pub(super) fn excess(standard: Standard<'_>, answer: &ParsedAnswer) -> Observation {
    difference(observed(differs(answer)), observed(standard.rerun_differs))
}

/// Why a gate's condition did not simply hold or fail for an answer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Remark {
    Unreadable,
    SeveralCalls,
}

pub(super) struct Observer<'a> {
    gate: &'a Gate,
    /// Cases without a known truth are no evidence for such a gate.
    needs_truth: bool,
    judges_candidate: bool,
    /// What an invalid answer counts as, unless the measure deals with `valid` itself.
    when_invalid: Option<bool>,
    /// What counts against the gate, if it has a limit.
    adverse: Option<bool>,
    compares_fields: bool,
    /// Whether any of the reference's answers is JSON.
    expects_json: bool,
}

impl<'a> Observer<'a> {
    pub fn new(gate: &'a Gate, expects_json: bool) -> Self {
        let condition = &gate.condition;
        let about_truth = |path: &[String]| match path {
            [owner, name] if owner == "logged" || owner == "reference" => name == "correct",
            [name, ..] => name == "correct" || name == "truth",
            [] => false,
        };
        let adverse = gate.limit.map(|limit| matches!(limit, Limit::AtMost(_)));
        let mut among = gate.among.iter().flat_map(|among| among.reads());
        Self {
            gate,
            needs_truth: condition.reads().iter().any(|read| about_truth(&read.path))
                || among.any(|read| read.path.len() == 2 && about_truth(&read.path)),
            judges_candidate: condition.mentions(CANDIDATE_NAMES),
            when_invalid: adverse.filter(|_| !condition.mentions(&["valid"])),
            adverse,
            compares_fields: (condition.reads().iter())
                .any(|read| read.path.get(1).is_some_and(|it| it == "fields")),
            expects_json,
        }
    }

    /// The case's observation, if it is the same whatever the candidate answers.
    pub fn without_answer(&self, standard: Standard<'_>) -> Result<Option<Observation>> {
        let names = standard.names();
        if self.needs_truth && !names.standard.can_be_correct {
            return Ok(Some(Observation::Outside));
        }
        let unknown = |path: &[String]| names.is_unknown(path);
        let in_domain = match &self.gate.among {
            Some(among) => among.settled(&names.scope(), &unknown)?,
            None => Some(true),
        };
        if in_domain == Some(false) {
            return Ok(Some(Observation::Outside));
        }
        let holds = self.gate.condition.settled(&names.scope(), &unknown)?;
        Ok(match (self.gate.measure, holds) {
            // A case that could never have fired the gate is no evidence for it.
            (Measure::Count, Some(false)) if self.judges_candidate => Some(Observation::Outside),
            _ if in_domain.is_none() => Some(Observation::Unplaced),
            (Measure::Change, _) => holds.map(|_| Observation::Value(0)),
            _ => holds.map(|holds| Observation::Value(holds.into())),
        })
    }

    /// The observation of a case that depends on the candidate's answer.
    pub fn with_answer(
        &self,
        standard: Standard<'_>,
        answer: &ParsedAnswer,
    ) -> Result<(Observation, Option<Remark>)> {
        match self.gate.mean {
            Some(Mean::Excess) => return Ok((excess(standard, answer), None)),
            Some(Mean::Gain) => {
                return Ok((
                    Gain::of(answer, standard)
                        .value()
                        .map_or(Observation::Missing, Observation::Value),
                    None,
                ));
            }
            None => {}
        }
        let is_accepted = answer.marks.accepted_by.is_some() && self.gate.is_about_change();
        let answer = standard
            .reference
            .filter(|it| is_accepted && it.is_valid())
            .unwrap_or(answer);
        let (own, remark) = match self.when_invalid.filter(|_| !answer.is_valid()) {
            Some(adverse) => (Some(adverse), None),
            None => self.holds(standard, answer)?,
        };
        let seen = match (self.gate.measure, standard.reference) {
            (Measure::Change, Some(reference)) => {
                difference(observed(own), observed(self.holds(standard, reference)?.0))
            }
            (Measure::Change, None) => Observation::Missing,
            _ => observed(own),
        };
        Ok((seen, remark))
    }

    fn holds(
        &self,
        standard: Standard<'_>,
        answer: &ParsedAnswer,
    ) -> Result<(Option<bool>, Option<Remark>)> {
        let mut names = standard.names();
        names.subject = Some(AnswerView {
            compares_fields: self.compares_fields,
            ..answer.view()
        });
        let unreadable = self.unreadable(standard, answer);
        let settled = |names: CaseNames<'_>| {
            let unknown =
                |path: &[String]| names.is_unknown(path) || unreadable.iter().any(|it| it == path);
            self.gate.condition.settled(&names.scope(), &unknown)
        };
        let first = match settled(names) {
            // An invalid answer may lack what the condition reads. It is then unknown, never false.
            Err(_) if !answer.is_valid() => None,
            holds => holds?,
        };
        if first.is_none() && !unreadable.is_empty() {
            return Ok((self.adverse, Some(Remark::Unreadable)));
        }
        // A later call may lack what the condition reads, and then says nothing.
        let mut later = answer.later_calls(&self.gate.condition).into_iter();
        let differs =
            |call| matches!(settled(names.at_call(call)), Ok(Some(holds)) if Some(!holds) == first);
        Ok(
            match (later.any(differs), self.gate.measure, self.adverse) {
                (false, ..) => (first, None),
                // Such a gate counts the answers that do something, in whichever call.
                (true, Measure::Count, Some(true)) => (Some(true), None),
                (true, ..) => (None, Some(Remark::SeveralCalls)),
            },
        )
    }

    /// The parts of `answer` that the condition reads and should find, but cannot. Taken as none,
    /// they would keep it from ever firing.
    fn unreadable(&self, standard: Standard<'_>, answer: &ParsedAnswer) -> Vec<Vec<String>> {
        if !self.gate.condition.mentions(&["answer"])
            || !answer.is_valid()
            || self.adverse.is_none()
        {
            return Vec::new();
        }
        let expected = standard.reference.and_then(|it| it.answer.as_ref());
        let mut reads = self.gate.condition.reads();
        reads.retain(|read| {
            let steps = &read.path[1..];
            read.path[0] == "answer"
                && match (&answer.answer, expected) {
                    (Some(own), Some(theirs)) => {
                        !read.guarded && walk(own, steps).is_none() && walk(theirs, steps).is_some()
                    }
                    (Some(_), None) => false,
                    (None, Some(_)) => true,
                    // In a task that mixes prose and JSON, prose may answer prose.
                    (None, None) => {
                        let has_braces = |it: &ParsedAnswer| it.text.contains('{');
                        has_braces(answer) && !standard.reference.is_some_and(has_braces)
                            || !(read.guarded || self.expects_json)
                    }
                }
        });
        reads.into_iter().map(|read| read.path).collect()
    }
}
