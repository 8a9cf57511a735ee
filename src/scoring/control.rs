//! Which cases the control reruns.

use indexmap::IndexMap;

use super::TaskOutcomes;

/// For each case, whether the control reruns it: its random part, and the disagreements so far.
pub fn control_cases(outcomes: &TaskOutcomes<'_>) -> Vec<bool> {
    let mut wanted = random_part(outcomes);
    if outcomes
        .task
        .control
        .as_ref()
        .is_some_and(|control| control.disagreements)
    {
        for (index, answer) in outcomes
            .candidates
            .values()
            .flat_map(|column| column.iter().enumerate())
        {
            wanted[index] |= answer
                .as_ref()
                .is_ok_and(|answer| answer.agrees == Some(false));
        }
    }
    wanted
}

/// For each case, whether it is in the control's random part, which no answer has a say in.
///
/// `random` is dealt evenly over the strata, at least one each. A stratum's cases are in key order,
/// so its first ones are a random subset.
pub fn random_part(outcomes: &TaskOutcomes<'_>) -> Vec<bool> {
    let mut seen: IndexMap<&str, usize> = IndexMap::new();
    let mut by_rank: Vec<(usize, usize)> = Vec::new();
    for (index, case) in outcomes.cases.iter().enumerate() {
        let rank = seen.entry(&case.stratum).or_default();
        by_rank.push((*rank, index));
        *rank += 1;
    }
    by_rank.sort_unstable();
    let size = match outcomes
        .task
        .control
        .as_ref()
        .map_or(0, |control| control.random)
    {
        0 => 0,
        random => random.max(seen.len()),
    };
    let mut chosen = vec![false; outcomes.cases.len()];
    for (_, index) in by_rank.into_iter().take(size) {
        chosen[index] = true;
    }
    chosen
}
