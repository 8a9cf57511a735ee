//! Finds a decision or a value that a candidate mostly loses. A rare one weighs too little to fail a
//! gate on the whole traffic.

use indexmap::IndexMap;

use super::Withheld;
use crate::analysis::{Comparison, GateOutcome};
use crate::config::{Gate, Mean};
use crate::records::report::Limit;
use crate::scoring::{Score, observed};
use crate::stats::{Observation, Scale, Support, clopper_pearson};

/// A longer decision is no list of labels.
const LONGEST_LIST: usize = 100;
/// A value in more of the traffic than this is in plain view of a gate on agreement.
const RARE: f64 = 0.2;

/// Something that some of the reference's answers have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Feature<'a> {
    Decision(&'a str),
    /// One of the labels in a decision such as `spam, threat`.
    Label(&'a str),
    /// A path, with one value or with any.
    Leaf(&'a str, Option<&'a str>),
}

/// Whether the candidate keeps a feature, by case.
type Kept = IndexMap<usize, bool>;

/// The commonest such loss that no gate of the user's own covers.
pub(super) fn lost(it: &Comparison<'_>, gates: &[GateOutcome]) -> Option<Withheld> {
    let task = it.scores.task;
    let gates_agreement = task
        .deciding_gates()
        .any(|(_, gate)| gate.condition.mentions(&["agrees"]));
    let weight = |cases: &Kept| -> f64 {
        cases
            .keys()
            .map(|case| it.estimator.unit(*case).weight)
            .sum()
    };
    let mut all = features(it);
    // Under five cases nothing is clear, and free text has thousands of such decisions.
    all.retain(|feature, cases| {
        cases.len() >= 5
            && 2 * cases.values().filter(|it| **it).count() < cases.len()
            && (matches!(feature, Feature::Decision(_))
                || gates_agreement && weight(cases) <= RARE * it.scores.population())
    });
    all.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    all.iter().find_map(|(&feature, cases)| {
        let mut own = task.deciding_gates();
        if own.any(|(index, gate)| covers(gate, &gates[index], feature, cases)) {
            return None;
        }
        let observe = |case| {
            cases
                .get(&case)
                .map_or(Observation::Outside, |it| observed(Some(*it)))
        };
        let support = |stratum| match (it.estimator.reference_decision(stratum), feature) {
            (Some(pinned), Feature::Decision(own)) if pinned != own => Support::Never,
            _ => Scale::Rate.anything(),
        };
        let estimate = it
            .estimator
            .estimate(&it.estimator.measure(Scale::Rate, observe, support));
        let (kept, cases) = (estimate.hits, estimate.cases);
        // Strata say nothing of where a value lies, so its weighted bound is too wide to show a loss.
        let high = match feature {
            Feature::Decision(_) => estimate.high,
            _ if estimate.value >= Some(0.5) => return None,
            _ => clopper_pearson(kept as f64, cases as f64, it.estimator.level_per_end()).1,
        };
        let (path, value) = match feature {
            Feature::Decision(decision) => {
                let decision = decision.to_owned();
                return (cases > 0 && high < 0.5).then_some(Withheld::LostDecision {
                    decision,
                    kept,
                    cases,
                });
            }
            Feature::Label(label) => (None, Some(label)),
            Feature::Leaf(path, value) => (Some(path), value),
        };
        let [path, value] = [path, value].map(|it| it.map(str::to_owned));
        (high < 0.5).then_some(Withheld::LostValue {
            path,
            value,
            kept,
            cases,
        })
    })
}

fn features<'a>(it: &Comparison<'a>) -> IndexMap<Feature<'a>, Kept> {
    let text = |symbol| it.scores.text(symbol);
    let labels = |score: &Score| {
        let decision = Some(text(score.decision))
            .filter(|it| it.len() <= LONGEST_LIST && score.paths.is_empty());
        decision
            .into_iter()
            .flat_map(|it| it.split([',', ';', '|']))
            .map(str::trim)
    };
    let mut all: IndexMap<Feature<'a>, Kept> = IndexMap::new();
    for (case, before, after) in it.both_answered().filter(|it| it.1.is_valid()) {
        // What the reference does not give again, a candidate need not keep. Only a rerun of all cases is fair to both.
        if it.scores.task.measures(Mean::Excess) && it.reproduced(case) == Some(false) {
            continue;
        }
        let gain = it.scores.task.measures(Mean::Gain).then(|| it.gain(case));
        if gain == Some(Observation::Missing) {
            continue;
        }
        // Another answer is no loss if it may be alike, or as good by the truth.
        let is_as_good = gain.map_or(after.agrees != Some(false), |it| {
            it != Observation::Value(-1)
        }) || after.correct == Some(true)
            || it.scores.can_be_correct(case)
                && (before.correct != Some(true) || after.correct.is_none());
        let mut add = |feature, is_kept| {
            all.entry(feature)
                .or_default()
                .insert(case, is_as_good || is_kept)
        };
        add(
            Feature::Decision(text(before.decision)),
            after.decision == before.decision,
        );
        for label in labels(before).filter(|_| labels(before).count() > 1) {
            add(Feature::Label(label), labels(after).any(|it| it == label));
        }
        for &(path, value) in &before.leaves {
            add(
                Feature::Leaf(text(path), value.map(text)),
                !after.paths.contains(&(path, Some(false))),
            );
        }
    }
    all
}

/// Whether a gate names the feature, or looks at its cases alone.
fn covers(gate: &Gate, outcome: &GateOutcome, feature: Feature<'_>, cases: &Kept) -> bool {
    let mut expressions = gate.among.iter().chain([&gate.condition]);
    // A cap on how often the candidate gives a decision says nothing about losing it.
    let is_a_floor = matches!(gate.limit, Some(Limit::AtLeast(_)));
    let is_named = match feature {
        Feature::Decision(decision) => expressions
            .flat_map(|it| it.comparisons())
            .any(|it| it.literal == decision && (is_a_floor || it.path[0] != "decision")),
        Feature::Label(label) => expressions.any(|it| it.source().contains(label)),
        Feature::Leaf(path, _) => {
            let is_in_path = |key: &String| path.split(['.', '[']).any(|step| step == key);
            expressions
                .flat_map(|it| it.reads())
                .any(|read| read.path.iter().skip(2).any(is_in_path))
        }
    };
    let seen = outcome.observations.iter().enumerate();
    let mut inside = seen
        .filter(|(_, it)| **it != Observation::Outside)
        .peekable();
    is_named || inside.peek().is_some() && inside.all(|(case, _)| cases.contains_key(&case))
}
