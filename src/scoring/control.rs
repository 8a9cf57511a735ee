//! Which cases the control reruns.

use std::collections::{HashMap, HashSet};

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
        let strata: HashSet<&str> = cases.iter().map(|case| &*case.stratum).collect();
        let size = match task.control.as_ref().map_or(0, |control| control.random) {
            0 => 0,
            random => random.max(strata.len()),
        };
        let mut random = vec![false; cases.len()];
        for index in in_turns(cases).into_iter().take(size) {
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

/// The cases' places: the first of each stratum, then the second of each, and so on.
pub(super) fn in_turns(cases: &[&Case]) -> Vec<usize> {
    let mut seen: HashMap<&str, usize> = HashMap::new();
    let mut by_rank: Vec<(usize, usize)> = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let rank = seen.entry(&case.stratum).or_default();
        by_rank.push((*rank, index));
        *rank += 1;
    }
    by_rank.sort_unstable();
    by_rank.into_iter().map(|(_, index)| index).collect()
}
