//! Confusion matrices, of bounded size even where answers are free text.

use indexmap::{IndexMap, IndexSet};

use crate::records::INVALID;
use crate::records::report::Confusion;

/// Stands for all the decisions beyond the most frequent.
pub const OTHER: &str = "(other)";
const MOST_UNDECLARED_LABELS: usize = 100;

/// One case on which both sides answered.
pub(super) struct Pair<'a> {
    pub reference: &'a str,
    pub candidate: &'a str,
    pub weight: f64,
}

/// Declared labels come first, in their order; then the others, most frequent first.
pub(super) fn confusion(pairs: &[Pair<'_>], declared: &[String]) -> Confusion {
    // A case beyond the last complete look has no weight.
    let pairs = || pairs.iter().filter(|pair| pair.weight > 0.0);
    let mut seen: IndexMap<&str, f64> = IndexMap::new();
    for pair in pairs() {
        *seen.entry(pair.reference).or_default() += pair.weight;
        *seen.entry(pair.candidate).or_default() += pair.weight;
    }
    seen.sort_by(|a, a_weight, b, b_weight| b_weight.total_cmp(a_weight).then(a.cmp(b)));
    let has_invalid = seen.shift_remove(INVALID).is_some();
    let mut labels: IndexSet<&str> = declared.iter().map(String::as_str).collect();
    labels.extend(seen.keys().take(MOST_UNDECLARED_LABELS));
    if seen.keys().any(|label| !labels.contains(label)) {
        labels.insert(OTHER);
    }
    labels.extend(has_invalid.then_some(INVALID));

    let place = |label| {
        labels
            .get_index_of(label)
            .or(labels.get_index_of(OTHER))
            .unwrap_or_default()
    };
    let mut cells: std::collections::BTreeMap<(usize, usize), (u64, f64)> = Default::default();
    for pair in pairs() {
        let (count, weight) = cells
            .entry((place(pair.reference), place(pair.candidate)))
            .or_default();
        *count += 1;
        *weight += pair.weight;
    }
    let mut table = Confusion {
        labels: labels.iter().map(|label| (*label).to_owned()).collect(),
        ..Confusion::default()
    };
    for ((row, column), (count, weight)) in cells {
        let (row, column) = (labels[row], labels[column]);
        table
            .counts
            .entry(row.to_owned())
            .or_default()
            .insert(column.to_owned(), count);
        table
            .weighted
            .entry(row.to_owned())
            .or_default()
            .insert(column.to_owned(), weight);
    }
    table
}
