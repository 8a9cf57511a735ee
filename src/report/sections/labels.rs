//! Precision and recall, label by label.

use indexmap::IndexMap;

use super::view::View;
use crate::records::report::Detection;
use crate::report::document::Document;
use crate::report::numbers::{bounded, label, rate};
use crate::report::table::Table;

/// A long list is cut, and then shows the labels that are missed most.
const KEPT_IN_ORDER: usize = 10;

pub fn write(document: &mut Document, view: View<'_>) {
    let candidate = view.candidate;
    let none = IndexMap::new();
    let of_truth = candidate.accuracy.as_ref().map_or(&none, |it| &it.labels);
    let mut rows: Vec<(&String, &Detection)> = candidate.labels.iter().collect();
    if rows.is_empty() {
        return;
    }
    if rows.len() > KEPT_IN_ORDER {
        let rank = |detection: &Detection| detection.recall.value.unwrap_or(f64::INFINITY);
        rows.sort_by(|a, b| rank(a.1).total_cmp(&rank(b.1)));
    }

    let mut header = vec!["decision", "precision", "recall"];
    if !of_truth.is_empty() {
        header.extend(["precision against the truth", "recall against the truth"]);
    }
    let mut table = Table::new(1, header);
    for (name, detection) in rows {
        let detections = [detection].into_iter().chain(of_truth.get(name));
        let figures = detections.flat_map(|it| [rate(&it.precision), rate(&it.recall)]);
        table.row([label(name)].into_iter().chain(figures));
    }
    let kappa = candidate.kappa.map(bounded);
    let kappa = kappa.map(|kappa| format!("Cohen's kappa is {kappa}. "));
    document.paragraph(format!(
        "{}Precision and recall are weighted, and take the decisions of {} as right.",
        kappa.unwrap_or_default(),
        view.reference()
    ));
    document.capped_table(table);
}
