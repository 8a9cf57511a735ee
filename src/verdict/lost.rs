//! Finds a decision that a candidate mostly loses. A rare one weighs too little to fail a gate on
//! the whole traffic.

use indexmap::IndexMap;

use super::Withheld;
use crate::analysis::{Comparison, GateOutcome};
use crate::config::Gate;
use crate::records::report::Limit;
use crate::scoring::{Symbol, observed};
use crate::stats::{Observation, Scale, Support};

/// The commonest such decision that no gate of the user's own covers.
pub(super) fn lost_decision(it: &Comparison<'_>, gates: &[GateOutcome]) -> Option<Withheld> {
    let mut kept: IndexMap<Symbol, IndexMap<usize, bool>> = IndexMap::new();
    for (case, before, after) in it
        .both_answered()
        .filter(|(_, before, _)| before.is_valid())
    {
        // Another answer is no loss if it may be alike, or as good by the truth.
        let is_kept = after.decision == before.decision
            || after.agrees != Some(false)
            || after.correct == Some(true)
            || it.scores.can_be_correct(case)
                && (before.correct != Some(true) || after.correct.is_none());
        kept.entry(before.decision)
            .or_default()
            .insert(case, is_kept);
    }
    let count = |cases: &IndexMap<usize, bool>| cases.values().filter(|it| **it).count();
    // Under five cases nothing is clear, and free text has thousands of such decisions.
    kept.retain(|_, cases| cases.len() >= 5 && 2 * count(cases) < cases.len());
    kept.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    kept.iter().find_map(|(decision, cases)| {
        let decision = it.scores.text(*decision);
        let mut own = it.scores.task.deciding_gates();
        if own.any(|(index, gate)| covers(gate, &gates[index], decision, cases)) {
            return None;
        }
        let observe = |case| {
            cases
                .get(&case)
                .map_or(Observation::Outside, |it| observed(Some(*it)))
        };
        let support = |stratum| match it.estimator.reference_decision(stratum) {
            Some(pinned) if pinned != decision => Support::Never,
            _ => Scale::Rate.anything(),
        };
        let estimate = it
            .estimator
            .estimate(&it.estimator.measure(Scale::Rate, observe, support));
        (estimate.cases > 0 && estimate.high < 0.5).then(|| Withheld::LostDecision {
            decision: decision.to_owned(),
            kept: estimate.hits,
            cases: estimate.cases,
        })
    })
}

/// Whether a gate names the decision, or looks at its cases alone.
fn covers(
    gate: &Gate,
    outcome: &GateOutcome,
    decision: &str,
    cases: &IndexMap<usize, bool>,
) -> bool {
    let expressions = gate.among.iter().chain([&gate.condition]);
    let mut named = expressions
        .flat_map(|it| it.comparisons())
        .filter(|it| it.literal == decision);
    // A cap on how often the candidate gives it says nothing about losing it.
    let is_a_floor = matches!(gate.limit, Some(Limit::AtLeast(_)));
    let seen = outcome.observations.iter().enumerate();
    let mut inside = seen
        .filter(|(_, it)| **it != Observation::Outside)
        .peekable();
    named.any(|it| is_a_floor || it.path[0] != "decision")
        || inside.peek().is_some() && inside.all(|(case, _)| cases.contains_key(&case))
}
