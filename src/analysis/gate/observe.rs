//! What one case contributes to a gate.

use crate::analysis::Pairing;
use crate::analysis::estimator::observed;
use crate::analysis::paired::difference;
use crate::config::{CANDIDATE_NAMES, Gate};
use crate::expr::{Found, Names, Scope};
use crate::records::report::{Limit, Measure};
use crate::scoring::{Outcome, ParsedAnswer};
use crate::stats::Observation;
use crate::util::error::Result;

/// The names that a gate sees for one case, with `subject` as the answer being judged.
pub(in crate::analysis) struct Facts<'a> {
    pub pairing: &'a Pairing<'a>,
    pub case: usize,
    pub subject: Option<&'a ParsedAnswer>,
}

impl Facts<'_> {
    pub fn scope(&self) -> Scope<'_> {
        Scope::new(self.pairing.outcomes.cases[self.case].row(), self)
    }

    fn answer<'a>(&self, column: &'a [Outcome]) -> Option<&'a ParsedAnswer> {
        column.get(self.case)?.as_ref().ok()
    }

    /// Whether a name depends on an answer that was not had.
    fn is_unknown(&self, path: &[String]) -> bool {
        let (answer, name) = match path[0].as_str() {
            "logged" => (self.answer(&self.pairing.outcomes.logged), path.get(1)),
            "reference" => (self.answer(self.pairing.reference), path.get(1)),
            name if CANDIDATE_NAMES.contains(&name) => (self.subject, path.first()),
            _ => return false,
        };
        answer.is_none_or(|answer| match name.map(String::as_str) {
            Some("agrees") => answer.agrees.is_none(),
            Some("correct") => answer.correct.is_none(),
            _ => false,
        })
    }
}

impl Names for Facts<'_> {
    fn get(&self, name: &str) -> Found<'_> {
        let outcomes = self.pairing.outcomes;
        let whole = |column| {
            self.answer(column)
                .map_or(Found::Nothing, |answer| Found::Names(answer))
        };
        match name {
            "logged" => whole(&outcomes.logged),
            "reference" => whole(self.pairing.reference),
            "stratum" => Found::Made(outcomes.cases[self.case].stratum.as_str().into()),
            "truth" => Found::of(outcomes.truths[self.case].as_deref()),
            _ => self
                .subject
                .map_or(Found::Nothing, |subject| subject.get(name)),
        }
    }
}

pub(super) struct Observer<'a> {
    pairing: &'a Pairing<'a>,
    gate: &'a Gate,
    /// Cases without a known truth are no evidence for such a gate.
    needs_truth: bool,
    judges_candidate: bool,
    /// What an invalid answer counts as, unless the measure deals with `valid` itself.
    when_invalid: Option<bool>,
}

impl<'a> Observer<'a> {
    pub fn new(pairing: &'a Pairing<'a>, gate: &'a Gate) -> Self {
        let condition = &gate.condition;
        let about_truth = |path: &[String]| match path {
            [owner, name] if owner == "logged" || owner == "reference" => name == "correct",
            [name, ..] => name == "correct" || name == "truth",
            [] => false,
        };
        let adverse = gate.limit.map(|limit| matches!(limit, Limit::AtMost(_)));
        Self {
            pairing,
            gate,
            needs_truth: condition.reads().iter().any(|read| about_truth(&read.path))
                || gate
                    .among
                    .iter()
                    .flat_map(|among| among.reads())
                    .any(|read| read.path.len() == 2 && about_truth(&read.path)),
            judges_candidate: condition.mentions(CANDIDATE_NAMES),
            when_invalid: adverse.filter(|_| !condition.mentions(&["valid"])),
        }
    }

    pub fn observe(&self, case: usize) -> Result<Observation> {
        if self.needs_truth && !self.pairing.outcomes.can_be_correct(case) {
            return Ok(Observation::Outside);
        }
        let facts = Facts {
            pairing: self.pairing,
            case,
            subject: None,
        };
        let unknown = |path: &[String]| facts.is_unknown(path);
        let in_domain = match &self.gate.among {
            Some(among) => among.settled(&facts.scope(), &unknown)?,
            None => Some(true),
        };
        if in_domain == Some(false) {
            return Ok(Observation::Outside);
        }
        let whatever_the_answer = self.gate.condition.settled(&facts.scope(), &unknown)?;
        Ok(match (self.gate.measure, whatever_the_answer) {
            // A case that could never have fired the gate is no evidence for it.
            (Measure::Count, Some(false)) if self.judges_candidate => Observation::Outside,
            _ if in_domain.is_none() => Observation::Unplaced,
            (Measure::Change, Some(_)) => Observation::Value(0),
            (_, Some(holds)) => Observation::Value(holds.into()),
            (Measure::Change, None) => difference(
                self.of_candidate(case)?,
                self.of(self.pairing.reference, case)?,
            ),
            (_, None) => self.of_candidate(case)?,
        })
    }

    fn of_candidate(&self, case: usize) -> Result<Observation> {
        match (&self.pairing.candidate[case], self.when_invalid) {
            (Ok(answer), Some(adverse)) if !answer.is_valid() => {
                Ok(Observation::Value(adverse.into()))
            }
            _ => self.of(self.pairing.candidate, case),
        }
    }

    fn of(&self, column: &[Outcome], case: usize) -> Result<Observation> {
        let Ok(subject) = &column[case] else {
            return Ok(Observation::Missing);
        };
        let facts = Facts {
            pairing: self.pairing,
            case,
            subject: Some(subject),
        };
        match self
            .gate
            .condition
            .settled(&facts.scope(), &|path| facts.is_unknown(path))
        {
            Ok(holds) => Ok(observed(holds)),
            // An invalid answer may lack what the condition reads. It is then unknown, never false.
            Err(_) if !subject.is_valid() => Ok(Observation::Missing),
            Err(error) => Err(error),
        }
    }
}
