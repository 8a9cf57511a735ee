//! A replay in steps, for a run that may stop early.

use std::collections::HashSet;

use crate::config::{Config, Mean};
use crate::records::{Attempt, Case};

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

    /// The control's reruns of these cases alone.
    pub fn of_reruns(cases: &[&Case]) -> Self {
        Self::of_candidates(&[], cases)
    }

    pub(super) fn includes(
        &self,
        config: &Config,
        arm: &str,
        attempt: Attempt,
        case: &Case,
    ) -> bool {
        let is_own = self.cases.contains(&(case.task.clone(), case.id.clone()));
        if attempt.is_rerun() {
            let is_needed =
                self.candidates.is_empty() || config.tasks[&case.task].measures(Mean::Excess);
            return self.control || is_own && is_needed;
        }
        is_own
            && (self.candidates.iter().any(|it| it == arm)
                || !config.compare.candidates.iter().any(|it| it == arm))
    }
}
