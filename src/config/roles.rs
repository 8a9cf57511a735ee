//! Which arms answer for a task, and in which role.

use indexmap::IndexSet;

use super::{Config, Mean, Task};
use crate::records::{Attempt, LOGGED};

impl Config {
    /// The arm, or `logged`, that a candidate is held against.
    pub fn reference_for<'a>(&'a self, task: &'a Task, candidate: &str) -> &'a str {
        task.base_arms
            .get(candidate)
            .map_or(self.compare.reference_name(), |it| &it.name)
    }

    /// The reference that the control and the check of the gates go by: the usual one, if it is in use.
    pub fn baseline<'a>(&'a self, task: &'a Task) -> &'a str {
        let all = self
            .compare
            .candidates
            .iter()
            .map(|it| self.reference_for(task, it));
        all.min_by_key(|it| task.is_base_arm(it))
            .unwrap_or(self.compare.reference_name())
    }

    /// The references that are arms.
    pub fn reference_arms<'a>(&'a self, task: &'a Task) -> IndexSet<&'a str> {
        let all = self
            .compare
            .candidates
            .iter()
            .map(|it| self.reference_for(task, it));
        [self.baseline(task)]
            .into_iter()
            .chain(all)
            .filter(|it| *it != LOGGED)
            .collect()
    }

    /// The arms that are asked a second time: the control, and the references whose noise is needed.
    pub fn rerun_arms<'a>(&'a self, task: &'a Task) -> IndexSet<&'a str> {
        let mut arms = self.reference_arms(task);
        arms.retain(|arm| task.measures(Mean::Excess) || task.is_base_arm(arm));
        arms.extend(task.control.as_ref().map(|it| it.arm.as_str()));
        arms
    }

    /// Each arm with its attempt, the references first. Suspects and pinned cases are asked further.
    pub fn respondents<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = (&'a str, Attempt)> {
        let candidates = self.compare.candidates.iter().map(String::as_str);
        let first = self
            .reference_arms(task)
            .into_iter()
            .chain(candidates)
            .map(|arm| (arm, Attempt::FIRST));
        first.chain(
            self.rerun_arms(task)
                .into_iter()
                .map(|arm| (arm, Attempt::RERUN)),
        )
    }
}
