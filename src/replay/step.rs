//! A replay in steps, for a run that may stop early.

use std::collections::HashSet;

use super::Replay;
use crate::records::{Case, Request};
use crate::util::error::Result;

/// The part of a replay to do now.
pub struct Step {
    /// By task and id. The reference answers these too.
    cases: HashSet<(String, String)>,
    candidates: Vec<String>,
    control: bool,
}

impl Step {
    pub fn of_candidates(candidates: &[&str], cases: &[&Case]) -> Self {
        let key = |case: &&Case| (case.task.clone(), case.id.clone());
        Self {
            cases: cases.iter().map(key).collect(),
            candidates: candidates.iter().map(|arm| (*arm).to_owned()).collect(),
            control: false,
        }
    }

    /// The control's reruns, after the reference's answers to its random part.
    pub fn of_control(random_part: &[&Case]) -> Self {
        Self {
            control: true,
            ..Self::of_candidates(&[], random_part)
        }
    }
}

impl Replay<'_> {
    /// `cases` are all that were drawn.
    pub fn run_step(&mut self, step: Step, cases: &[Case], requests: &[Request]) -> Result<()> {
        self.step = Some(step);
        let outcome = self.run(cases, requests);
        self.step = None;
        outcome
    }

    pub(super) fn is_due(&self, arm: &str, control: bool, case: &Case) -> bool {
        let Some(step) = &self.step else { return true };
        if control {
            return step.control;
        }
        let mut arms = step.candidates.iter().chain(&self.config.compare.reference);
        arms.any(|name| name == arm) && step.cases.contains(&(case.task.clone(), case.id.clone()))
    }
}
