//! An arm's second answers, which show a reference's noise.

use indexmap::IndexMap;

use super::Outcome;
use crate::config::Task;

/// One arm's second answers. Each list has one entry per case.
#[derive(Default)]
pub struct Reruns {
    pub wanted: Vec<bool>,
    /// None where it has not been asked, which is most cases.
    pub(super) outcomes: Vec<Option<Box<Outcome>>>,
}

impl Reruns {
    pub fn get(&self, case: usize) -> Option<&Outcome> {
        self.outcomes.get(case)?.as_deref()
    }

    pub fn asked(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().flatten().map(Box::as_ref)
    }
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
