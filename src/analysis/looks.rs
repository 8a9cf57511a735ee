//! What an early stop needs to know: the order to ask in, and whether a verdict is settled.

use super::Pairing;
use super::estimator::Estimator;
use crate::config::Config;
use crate::records::report::{Limit, Measure, Verdict};
use crate::scoring::TaskOutcomes;
use crate::stats::{Look, Observation, StopFor};
use crate::util::error::Result;

/// Lists of a task's cases, by their places.
pub struct Order {
    /// For each `count` gate that at most half of the cases could break, those cases.
    pub narrow_gates: Vec<Vec<usize>>,
    /// For each of [`Look::ALL`], its cases, with the strata taking turns.
    pub looks: [Vec<usize>; 4],
}

pub fn order(config: &Config, outcomes: &TaskOutcomes<'_>) -> Result<Order> {
    let estimator = Estimator::new(config, outcomes);
    let mut narrow_gates = Vec::new();
    if let Some(arm) = outcomes.candidates.keys().next() {
        let pairing = Pairing::new(config, outcomes, &estimator, arm);
        for gate in &outcomes.task.gates {
            if gate.measure != Measure::Count || !matches!(gate.limit, Some(Limit::AtMost(_))) {
                continue;
            }
            let observations = pairing.judge(gate)?.observations;
            let could_break = |case: &usize| observations[*case] != Observation::Outside;
            let cases: Vec<usize> = estimator.cases().filter(could_break).collect();
            if 2 * cases.len() <= outcomes.cases.len() {
                narrow_gates.push(cases);
            }
        }
    }
    let cases_at = |look| {
        let mut cases: Vec<usize> = estimator
            .at_look(StopFor::NoGo, Some(look))
            .cases()
            .collect();
        cases.sort_by_key(|case| case - estimator.strata[estimator.stratum_of[*case]].first_case);
        cases
    };
    Ok(Order {
        narrow_gates,
        looks: Look::ALL.map(cases_at),
    })
}

/// A candidate's worst gate over all tasks, once `look` is complete.
pub fn verdict_at(
    config: &Config,
    outcomes: &[TaskOutcomes<'_>],
    arm: &str,
    stop_for: StopFor,
    look: Option<Look>,
) -> Result<Verdict> {
    let mut worst = Verdict::None;
    for outcomes in outcomes {
        let estimator = Estimator::new(config, outcomes).at_look(stop_for, look);
        let pairing = Pairing::new(config, outcomes, &estimator, arm);
        for gate in &outcomes.task.gates {
            let result = pairing.judge(gate)?.report.result;
            worst = worst.max(result.map(Verdict::from).unwrap_or_default());
        }
    }
    Ok(worst)
}
