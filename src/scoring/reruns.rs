//! The answers beyond each arm's first: reruns of a reference, and pairs that ask both sides again.

use indexmap::IndexMap;

use super::observe::{Observer, differs};
use super::score::Parsed;
use super::standard::Standard;
use super::{Outcome, TaskAnswers};
use crate::config::{Mean, Task};
use crate::stats::Observation;
use crate::util::error::Result;

/// One arm's second answers. Each list has one entry per case.
pub struct Reruns {
    pub wanted: Vec<bool>,
    /// None where it has not been asked.
    pub outcomes: Vec<Option<Outcome>>,
}

/// Of each arm's reruns, those that show a reference's noise: its own, or the control's for the baseline.
pub(super) fn showing_noise<'r, T>(
    reruns: &'r IndexMap<&str, T>,
    task: &Task,
    [reference, baseline]: [&str; 2],
) -> Option<&'r T> {
    let of_control = || {
        reruns.get(
            task.control
                .as_ref()
                .filter(|_| reference == baseline)?
                .arm
                .as_str(),
        )
    };
    reruns.get(reference).or_else(of_control)
}

impl<'a> TaskAnswers<'a> {
    /// Where nothing can be rerun, no difference is put down to noise.
    pub(super) fn rerun_differs(&self, reference: &str, case: usize) -> Option<bool> {
        match showing_noise(&self.reruns, self.task, [reference, self.baseline]) {
            Some(column) => differs(column[case].as_ref()?.as_ref().ok()?),
            None => Some(false),
        }
    }

    /// What a candidate's first answer is held against. One that is the reference's very answer, from
    /// the same request to the same model, has no noise to allow for.
    pub(super) fn standard_for(&self, arm: &str, case: usize) -> Standard<'_> {
        let (reference, column) = &self.candidates[arm];
        let source = |arm: &str, answer: &Parsed| {
            let author = answer.as_ref().ok()?.reply.author(arm);
            Some((
                self.models.get(author)?,
                self.reader.request(author, self.cases[case])?,
            ))
        };
        let own = source(arm, &column[case]);
        let mut standard = self.standard(reference, case);
        if own.is_some() && own == source(reference, &self.references[reference][case]) {
            standard.rerun_differs = Some(false);
        }
        standard
    }

    /// For each arm that is rerun, whether each case is wanted of it.
    pub fn wanted_reruns(&self) -> Result<IndexMap<&'a str, Vec<bool>>> {
        let none = vec![false; self.cases.len()];
        let mut wanted: IndexMap<_, _> =
            self.reruns.keys().map(|arm| (*arm, none.clone())).collect();
        if let Some(control) = &self.task.control {
            wanted.insert(&control.arm, self.control_cases().wanted);
        }
        let gates = self
            .task
            .gates
            .iter()
            .filter(|it| it.mean == Some(Mean::Excess));
        let observers = Vec::from_iter(gates.map(|gate| Observer::new(gate, false)));
        for (reference, column) in self.candidates.values() {
            let Some(flags) = self
                .task
                .rerun_arm(reference)
                .and_then(|arm| wanted.get_mut(arm))
            else {
                continue;
            };
            for (case, flag) in flags.iter_mut().enumerate() {
                *flag |= self.task.is_base_arm(reference)
                    && column[case].iter().any(|it| it.marks.agrees == Some(false));
                for gate in &observers {
                    *flag |= gate.without_answer(self.standard(reference, case))?
                        != Some(Observation::Outside);
                }
            }
        }
        Ok(wanted)
    }
}
