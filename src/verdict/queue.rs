//! The order in which a gate reads its cases: the start of a random order of all its traffic.

use super::support::support;
use crate::analysis::{Comparison, Queue, Stop};
use crate::config::queue_name;
use crate::records::Case;
use crate::stats::{Observation, Support};

/// The queue of a gate, or of the whole traffic. None where the cases have no clocks.
pub(super) fn queue(it: &Comparison<'_>, gate: Option<usize>) -> Option<Queue> {
    let (cases, strata) = (&it.scores.cases, &it.estimator.strata);
    let clocks: Vec<f64> = cases.iter().map(|case| case.clock).collect::<Option<_>>()?;
    let rows_per_case =
        |case: &Case, stratum: usize| case.stratum_rows / strata[stratum].size.sampled as f64;

    // A stratum drew every row up to its largest key, which is a case's clock over its chance of being logged.
    let mut largest_keys = vec![0.0f64; strata.len()];
    for ((case, clock), &stratum) in cases.iter().zip(&clocks).zip(&it.estimator.stratum_of) {
        largest_keys[stratum] =
            largest_keys[stratum].max(clock * case.weight / rows_per_case(case, stratum));
    }
    // Every request whose clock is below the horizon was logged, and every such row below `drawn` is a case.
    let own = gate.map(|index| &it.scores.task.gates[index]);
    let (mut horizon, mut drawn) = (1.0f64, 1.0f64);
    for stratum in (0..strata.len())
        .filter(|at| own.is_none_or(|gate| support(it, gate, *at) != Support::Never))
    {
        let first = cases[strata[stratum].first_case];
        let least_chance = rows_per_case(first, stratum) / first.max_weight;
        horizon = horizon.min(least_chance);
        if rows_per_case(first, stratum) > 1.0 + 1e-9 {
            drawn = drawn.min(largest_keys[stratum] * least_chance);
        }
    }
    let names = [None, own.and_then(|gate| gate.among.as_ref())].map(queue_name);
    let ends = names
        .iter()
        .filter_map(|name| cases.first()?.queues.get(name));
    let drawn = ends.fold(drawn, |most, end| most.max(*end));

    // The slack keeps the last drawn row in, despite rounding.
    let end = drawn.min(horizon) * (1.0 + 1e-12);
    let unanswered = &it.scores.candidates[it.arm].without_answer;
    let is_inside = |case: usize| {
        !it.estimator.is_excluded(case)
            && gate.is_none_or(|gate| unanswered[gate][case] != Observation::Outside)
    };
    let mut order =
        Vec::from_iter((0..cases.len()).filter(|case| clocks[*case] <= end && is_inside(*case)));
    order.sort_by(|one, other| {
        clocks[*one]
            .total_cmp(&clocks[*other])
            .then(cases[*one].id.cmp(&cases[*other].id))
    });
    Some(Queue {
        read: order.len(),
        cases: order,
        stop: Stop::OutOfCases,
        is_whole_log: drawn >= horizon,
    })
}
