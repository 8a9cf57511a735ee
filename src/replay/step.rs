//! A replay in steps, for a run that may stop early.

use std::collections::{HashMap, HashSet};

use crate::config::{Config, Mean};
use crate::records::{Attempt, Case};

/// A step of fewer cases is over too soon to report on.
const BRIEF: usize = 100;

/// By task and id.
type Cases = HashSet<(String, String)>;

/// The part of a replay to do now.
#[derive(Default)]
pub struct Step {
    /// The reference answers these.
    cases: Cases,
    candidates: HashMap<String, Cases>,
    control: bool,
}

fn keys(cases: &[&Case]) -> Cases {
    cases
        .iter()
        .map(|case| (case.task.clone(), case.id.clone()))
        .collect()
}

impl Step {
    /// The reference's answers to these cases, and the control's reruns of those that it wants.
    pub fn of_references(cases: &[&Case]) -> Self {
        Self {
            cases: keys(cases),
            ..Self::default()
        }
    }

    /// All the control's reruns, after the reference's answers to its random part.
    pub fn of_control(random_part: &[&Case]) -> Self {
        Self {
            control: true,
            ..Self::of_references(random_part)
        }
    }

    pub fn add(&mut self, candidate: &str, cases: &[&Case]) {
        self.cases.extend(keys(cases));
        self.candidates.insert(candidate.to_owned(), keys(cases));
    }

    pub(super) fn is_brief(&self) -> bool {
        !self.candidates.is_empty() && self.cases.len() < BRIEF
    }

    pub(super) fn includes(
        &self,
        config: &Config,
        arm: &str,
        attempt: Attempt,
        case: &Case,
    ) -> bool {
        let key = (case.task.clone(), case.id.clone());
        if attempt.is_rerun() {
            let is_needed =
                self.candidates.is_empty() || config.tasks[&case.task].measures(Mean::Excess);
            return self.control || is_needed && self.cases.contains(&key);
        }
        match config.compare.candidates.iter().any(|it| it == arm) {
            true => self
                .candidates
                .get(arm)
                .is_some_and(|own| own.contains(&key)),
            false => self.cases.contains(&key),
        }
    }
}
