//! Which sets of decisions a cascade's first stage might be trusted with.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::config::spelling::literal;
use crate::records::{Case, draw_key};

/// Up to this many decisions, every set of them is tried. Beyond it the sets are too many to share
/// the error, and it costs less to give up half the cases.
pub const MOST_FOR_EVERY_SET: usize = 4;
const MOST_STEPS: usize = 20;

/// Every set but the empty one, smaller ones first.
pub fn every_set<'a>(labels: &[&'a str]) -> Vec<Vec<&'a str>> {
    let members = |set: usize| {
        let included = labels
            .iter()
            .enumerate()
            .filter(|(bit, _)| set >> bit & 1 == 1);
        included.map(|(_, label)| *label).collect::<Vec<_>>()
    };
    let mut sets: Vec<Vec<&str>> = (1..1 << labels.len()).map(members).collect();
    sets.sort_by_key(Vec::len);
    sets
}

/// The cases whose key is odd. A cluster stays together, and no stratum is left without one.
pub fn held_out(seed: u64, cases: &[&Case]) -> Vec<bool> {
    let is_odd =
        |case: &Case| draw_key(seed, case.cluster.as_ref().unwrap_or(&case.id))[31] % 2 == 1;
    let odd = cases.iter().filter(|case| is_odd(case));
    let represented: HashSet<&str> = odd.map(|case| case.stratum.as_str()).collect();
    cases
        .iter()
        .map(|case| is_odd(case) || !represented.contains(case.stratum.as_str()))
        .collect()
}

/// Ever larger sets, which take in the most reliable decisions first. `seen` gives a decision, its
/// weight and whether it was right.
pub fn growing_sets<'a>(seen: impl Iterator<Item = (&'a str, f64, bool)>) -> Vec<Vec<&'a str>> {
    #[derive(Default)]
    struct Record {
        cases: f64,
        weight: f64,
        wrong_weight: f64,
    }
    let mut records: IndexMap<&str, Record> = IndexMap::new();
    for (label, weight, is_right) in seen {
        let record = records.entry(label).or_default();
        record.cases += 1.0;
        record.weight += weight;
        record.wrong_weight += if is_right { 0.0 } else { weight };
    }
    // Half a mistake is added, so that a decision seen once does not outrank one seen often.
    let risk = |record: &Record| {
        (record.cases * record.wrong_weight / record.weight + 0.5) / (record.cases + 1.0)
    };
    records.sort_by(|_, one, _, other| risk(one).total_cmp(&risk(other)));
    let order: Vec<&str> = records.into_keys().collect();
    let steps = order.len().min(MOST_STEPS);
    (1..=steps)
        .map(|step| order[..order.len() * step / steps].to_vec())
        .collect()
}

/// The condition that a decision is one of these.
pub fn condition(labels: &[&str]) -> String {
    let literals: Vec<String> = labels.iter().map(|label| literal(label)).collect();
    match &literals[..] {
        [only] => format!("decision == {only}"),
        _ => format!("decision in [{}]", literals.join(", ")),
    }
}
