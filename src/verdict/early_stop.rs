//! What an early stop needs to know: the order to ask in, and whether a verdict is settled.

use super::GateEvaluator;
use crate::analysis::{Comparison, Estimator};
use crate::config::Config;
use crate::records::report::{GateResult, Limit, Measure};
use crate::scoring::TaskScores;
use crate::stats::{Look, Observation, StopFor};

/// Lists of a task's cases, by their places.
pub struct Order {
    /// For each `count` gate that at most half of the cases could break, those cases.
    pub narrow_gates: Vec<Vec<usize>>,
    /// For each of [`Look::ALL`], its cases, with the strata taking turns.
    pub looks: [Vec<usize>; 4],
}

pub fn order(config: &Config, scores: &TaskScores<'_>) -> Order {
    let estimator = Estimator::new(scores, scores.baseline, config.compare.level);
    let mut narrow_gates = Vec::new();
    if let Some(arm) = scores.candidates.keys().next() {
        let comparison = Comparison::new(config, scores, arm);
        for (index, gate) in scores.task.gates.iter().enumerate() {
            if gate.measure != Measure::Count || !matches!(gate.limit, Some(Limit::AtMost(_))) {
                continue;
            }
            let observations = GateEvaluator(&comparison).decide(index).observations;
            let could_break = |case: &usize| observations[*case] != Observation::Outside;
            let cases: Vec<usize> = estimator.cases().filter(could_break).collect();
            if 2 * cases.len() <= scores.cases.len() {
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
    Order {
        narrow_gates,
        looks: Look::ALL.map(cases_at),
    }
}

/// A candidate's worst gate over all tasks, once `look` is complete.
pub fn worst_gate_at(
    config: &Config,
    tasks: &[TaskScores<'_>],
    arm: &str,
    stop_for: StopFor,
    look: Option<Look>,
) -> Option<GateResult> {
    let at_look = tasks
        .iter()
        .map(|task| Comparison::new(config, task, arm).at_look(stop_for, look));
    at_look
        .filter_map(|comparison| GateEvaluator(&comparison).worst())
        .max()
}
