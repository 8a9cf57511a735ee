//! What one case contributes to a gate.

use super::ParsedAnswer;
use super::marks::Standard;
use crate::config::{CANDIDATE_NAMES, Gate};
use crate::expr::{Found, Names, Scope};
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

/// The names that a gate sees for one case, with `subject` as the answer being judged.
#[derive(Clone, Copy)]
pub(super) struct CaseNames<'a> {
    pub standard: Standard<'a>,
    pub logged: Option<&'a ParsedAnswer>,
    pub subject: Option<&'a ParsedAnswer>,
}

impl CaseNames<'_> {
    pub fn scope(&self) -> Scope<'_> {
        Scope::new(self.standard.case.row(), self)
    }

    /// Whether a name depends on an answer that was not had, or on a mark that is unknown.
    fn is_unknown(&self, path: &[String]) -> bool {
        let (answer, name) = match path[0].as_str() {
            "logged" => (self.logged, path.get(1)),
            "reference" => (self.standard.reference, path.get(1)),
            name if CANDIDATE_NAMES.contains(&name) => (self.subject, path.first()),
            _ => return false,
        };
        answer.is_none_or(|answer| match name.map(String::as_str) {
            Some("agrees") => answer.marks.agrees.is_none(),
            Some("correct") => answer.marks.correct.is_none(),
            _ => false,
        })
    }
}

impl Names for CaseNames<'_> {
    fn get(&self, name: &str) -> Found<'_> {
        let answer = match name {
            "logged" => self.logged,
            "reference" => self.standard.reference,
            "stratum" => return Found::Made(self.standard.case.stratum.as_str().into()),
            "truth" => return Found::of(self.standard.truth),
            _ => {
                return self
                    .subject
                    .map_or(Found::Nothing, |subject| subject.get(name));
            }
        };
        answer.map_or(Found::Nothing, |answer| Found::Names(answer))
    }
}

pub(super) struct Observer<'a> {
    gate: &'a Gate,
    /// Cases without a known truth are no evidence for such a gate.
    needs_truth: bool,
    judges_candidate: bool,
    /// What an invalid answer counts as, unless the measure deals with `valid` itself.
    when_invalid: Option<bool>,
}

impl<'a> Observer<'a> {
    pub fn new(gate: &'a Gate) -> Self {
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
        }
    }

    /// The case's observation, if it is the same whatever the candidate answers.
    pub fn without_answer(&self, names: CaseNames<'_>) -> Result<Option<Observation>> {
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
    pub fn with_answer(&self, names: CaseNames<'_>, answer: &ParsedAnswer) -> Result<Observation> {
        let own = match self.when_invalid.filter(|_| !answer.is_valid()) {
            Some(adverse) => Observation::Value(adverse.into()),
            None => self.of(names, Some(answer))?,
        };
        Ok(match self.gate.measure {
            Measure::Change => difference(own, self.of(names, names.standard.reference)?),
            _ => own,
        })
    }

    fn of(&self, names: CaseNames<'_>, subject: Option<&ParsedAnswer>) -> Result<Observation> {
        let Some(answer) = subject else {
            return Ok(Observation::Missing);
        };
        let names = CaseNames { subject, ..names };
        match self
            .gate
            .condition
            .settled(&names.scope(), &|path| names.is_unknown(path))
        {
            // An invalid answer may lack what the condition reads. It is then unknown, never false.
            Err(_) if !answer.is_valid() => Ok(Observation::Missing),
            holds => holds.map(observed),
        }
    }
}
