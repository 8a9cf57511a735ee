//! A task's scores, lined up by case.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::check_scores::CheckScores;
use super::control::ControlCases;
use super::reruns::{Reruns, showing_noise};
use super::{Outcome, Pair, PinnedScores, Symbol, Symbols};
use crate::config::Task;
use crate::records::report::JudgeReport;
use crate::records::{Case, LOGGED};
use crate::stats::Observation;

/// Each list has one entry per case, in the cases' order.
pub struct TaskScores<'a> {
    pub task: &'a Task,
    pub cases: Vec<&'a Case>,
    pub truths: Vec<Option<Symbol>>,
    /// The names that the log gives each row's model, the one that answered first.
    pub logged_models: Vec<Box<[Symbol]>>,
    /// The weight of the rows that were logged with a temperature above 0, and the highest of those.
    pub sampled: (f64, f64),
    /// The reference of the logged answers and of the control's reruns.
    pub baseline: &'a str,
    /// The outcomes of every reference, and production's under [`LOGGED`] where the task has them.
    pub references: IndexMap<&'a str, Vec<Outcome>>,
    pub candidates: IndexMap<&'a str, CandidateScores<'a>>,
    /// By the arm that is rerun.
    pub reruns: IndexMap<&'a str, Reruns>,
    pub control_cases: ControlCases,
    /// None where the scores only steer a replay that is under way.
    pub check: Option<CheckScores>,
    pub symbols: Symbols,
}

pub struct CandidateScores<'a> {
    pub reference: &'a str,
    pub outcomes: Vec<Outcome>,
    /// For each gate, what each case contributes to it while the candidate's answer is missing.
    pub without_answer: Vec<Vec<Observation>>,
    /// For each of the task's `slices`, each case's value. A slice may read the reference's answer.
    pub slices: Vec<Vec<Symbol>>,
    /// By case, for the few that were asked further. Both sides are scored as if they were the candidate.
    pub pairs: IndexMap<usize, Vec<Pair<Outcome>>>,
    /// One for each of the task's pinned cases.
    pub pinned: Vec<PinnedScores>,
    /// On how many other samples of this log the same candidate has missed GO.
    pub earlier_looks: usize,
    /// The gain by each review label that counts, by its key.
    pub labels: HashMap<Symbol, i8>,
    /// Present where a pairwise judge has ruled.
    pub judge: Option<JudgeReport>,
}

impl<'a> TaskScores<'a> {
    pub fn text(&self, symbol: Symbol) -> &str {
        self.symbols.text(symbol)
    }

    /// None where there is no answer.
    pub fn decision(&self, outcome: &Outcome) -> Option<&str> {
        Some(self.text(outcome.as_ref().ok()?.decision))
    }

    pub fn truth(&self, case: usize) -> Option<&str> {
        Some(self.text(self.truths[case]?))
    }

    /// The requests in production that the cases stand for.
    pub fn population(&self) -> f64 {
        self.cases.iter().map(|case| case.weight).sum()
    }

    /// The share of the task's traffic that was lost, and the way in which most of it was.
    pub fn left_out(&self) -> (f64, Option<&'a str>) {
        let most = self
            .cases
            .iter()
            .max_by(|one, other| one.left_out.total_cmp(&other.left_out));
        most.map_or((0.0, None), |case| {
            (case.left_out, case.left_out_as.as_deref())
        })
    }

    /// Whether an answer to this case can be told right or wrong.
    pub fn can_be_correct(&self, case: usize) -> bool {
        self.truths[case].is_some() || self.task.is_graded_without_truth()
    }

    /// The outcomes of a reference or a candidate. They are empty for any other arm.
    pub fn of_arm(&self, arm: &str) -> &[Outcome] {
        let candidate = || Some(&self.candidates.get(arm)?.outcomes);
        self.references
            .get(arm)
            .or_else(candidate)
            .map_or(&[], Vec::as_slice)
    }

    pub fn logged(&self) -> &[Outcome] {
        self.of_arm(LOGGED)
    }

    /// The control's reruns. There are none without a control.
    pub fn control(&self) -> &Reruns {
        const NONE: &Reruns = &Reruns {
            wanted: Vec::new(),
            outcomes: Vec::new(),
        };
        self.task
            .control
            .as_ref()
            .and_then(|it| self.reruns.get(it.arm.as_str()))
            .unwrap_or(NONE)
    }

    /// The reruns that show a reference's noise.
    pub fn reruns_of(&self, reference: &str) -> Option<&Reruns> {
        showing_noise(&self.reruns, self.task, [reference, self.baseline])
    }

    /// Whether a rerun gave a reference's answer again, if that is known.
    pub fn reproduced(&self, reference: &str, case: usize) -> Option<bool> {
        self.reruns_of(reference)?
            .get(case)?
            .as_ref()
            .ok()?
            .reproduces
    }

    /// The cases that a review offers, each with the key of its label.
    pub fn reviewable(&self, arm: &str) -> impl Iterator<Item = (usize, &str)> {
        let outcomes = self.candidates[arm].outcomes.iter().enumerate();
        outcomes.filter_map(|(case, it)| Some((case, self.text(it.as_ref().ok()?.label_key?))))
    }

    /// The cases on which a candidate is known to differ from its reference.
    pub fn disagreements(&self, arm: &str) -> impl Iterator<Item = usize> {
        let outcomes = self.candidates[arm].outcomes.iter().enumerate();
        outcomes.filter_map(|(case, it)| (it.as_ref().ok()?.agrees == Some(false)).then_some(case))
    }
}
