//! Which cases the control reruns.

use std::collections::HashMap;

use crate::config::Task;
use crate::records::Case;

/// Each list has one flag per case.
#[derive(Clone, Default)]
pub struct ControlCases {
    /// The part that no answer has a say in, and so can stand for the traffic.
    pub random: Vec<bool>,
    /// That part, and the disagreements so far.
    pub wanted: Vec<bool>,
}

impl ControlCases {
    /// `random` follows the traffic, with one case at least from each stratum. A stratum's cases are
    /// in key order, so its first ones are a random subset.
    pub(super) fn choose(task: &Task, cases: &[&Case], differs: impl Fn(usize) -> bool) -> Self {
        let mut traffic: HashMap<&str, f64> = HashMap::new();
        cases
            .iter()
            .for_each(|it| *traffic.entry(&it.stratum).or_default() += it.weight);
        let size = match task.control.as_ref().map_or(0, |control| control.random) {
            0 => 0,
            random => random.max(traffic.len()),
        };
        // Each place goes to the stratum whose chosen cases so far stand for the most traffic apiece.
        let ranks = ranks(cases);
        let claim = |case: usize| traffic[&*cases[case].stratum] / ranks[case] as f64;
        let mut order = Vec::from_iter(0..cases.len());
        order.sort_by(|one, other| claim(*other).total_cmp(&claim(*one)));
        let takes_disagreements = task.control.as_ref().is_some_and(|it| it.disagreements);
        let disagreements =
            Vec::from_iter((0..cases.len()).map(|it| takes_disagreements && differs(it)));
        Self::of(&order[..size.min(cases.len())], disagreements)
    }

    /// Stored answers may hold a random part that was dealt evenly over the strata. It is as random.
    pub(super) fn or_as_rerun(self, cases: &[&Case], was_rerun: impl Fn(usize) -> bool) -> Self {
        let mut random = (0..cases.len()).filter(|case| self.random[*case]);
        let even = &in_turns(cases)[..random.clone().count()];
        match random.all(&was_rerun) || !even.iter().all(|case| was_rerun(*case)) {
            true => self,
            false => Self::of(even, (0..cases.len()).map(was_rerun).collect()),
        }
    }

    fn of(random_part: &[usize], mut wanted: Vec<bool>) -> Self {
        let mut random = vec![false; wanted.len()];
        for case in random_part {
            (random[*case], wanted[*case]) = (true, true);
        }
        Self { random, wanted }
    }
}

/// The cases' places: the first of each stratum, then the second of each, and so on.
pub(super) fn in_turns(cases: &[&Case]) -> Vec<usize> {
    let (ranks, mut order) = (ranks(cases), Vec::from_iter(0..cases.len()));
    order.sort_by_key(|case| ranks[*case]);
    order
}

/// How many cases of its stratum come before each case.
fn ranks(cases: &[&Case]) -> Vec<usize> {
    let mut seen: HashMap<&str, usize> = HashMap::new();
    let ranks = cases.iter().map(|case| {
        *seen
            .entry(&case.stratum)
            .and_modify(|it| *it += 1)
            .or_default()
    });
    ranks.collect()
}
