//! Which cases the control reruns.

use std::collections::HashMap;

use crate::config::Task;
use crate::records::Case;

/// Each list has one flag per case.
#[derive(Clone)]
pub struct ControlCases {
    /// The part that no answer has a say in, and so can stand for the traffic.
    pub random: Vec<bool>,
    /// That part, and the disagreements so far.
    pub wanted: Vec<bool>,
}

impl ControlCases {
    /// `random` is dealt evenly over the strata, at least one each. A stratum's cases are in key
    /// order, so its first ones are a random subset.
    pub(super) fn choose(task: &Task, cases: &[&Case], differs: impl Fn(usize) -> bool) -> Self {
        let mut seen: HashMap<&str, usize> = HashMap::new();
        let mut by_rank: Vec<(usize, usize)> = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            let rank = seen.entry(&case.stratum).or_default();
            by_rank.push((*rank, index));
            *rank += 1;
        }
        by_rank.sort_unstable();
        let size = match task.control.as_ref().map_or(0, |control| control.random) {
            0 => 0,
            random => random.max(seen.len()),
        };
        let mut random = vec![false; cases.len()];
        for (_, index) in by_rank.into_iter().take(size) {
            random[index] = true;
        }
        let takes_disagreements = task.control.as_ref().is_some_and(|it| it.disagreements);
        let is_wanted = |case| random[case] || takes_disagreements && differs(case);
        Self {
            wanted: (0..cases.len()).map(is_wanted).collect(),
            random,
        }
    }
}
