//! At each threshold, how often an answer that clears it was right.

use crate::analysis::Estimator;
use crate::records::tuning::Calibration;
use crate::scoring::observed;
use crate::stats::Observation;

/// An answer's confidence, and whether it was right.
pub type Scored = (f64, Observation);

/// `cases` holds each case's scored answers in the order that they came, or none where it failed.
/// A threshold that lets in nothing new is left out.
pub fn table(
    estimator: &Estimator<'_>,
    thresholds: &[f64],
    cases: &[Option<Vec<Scored>>],
) -> Vec<Calibration> {
    let mut rows = Vec::new();
    let mut cleared_before = 0;
    for &threshold in thresholds {
        let clears = |(confidence, _): &&Scored| *confidence >= threshold;
        let cleared: Vec<&Scored> = cases.iter().flatten().flatten().filter(clears).collect();
        if cleared.len() == cleared_before {
            continue;
        }
        cleared_before = cleared.len();
        let count = |value| {
            cleared
                .iter()
                .filter(|(_, right)| *right == Observation::Value(value))
                .count() as u64
        };
        let first = |case: usize| {
            cases[case]
                .as_ref()
                .map(|answers| answers.iter().find(clears))
        };
        rows.push(Calibration {
            threshold,
            cleared: estimator.rate(|case| observed(first(case).map(|found| found.is_some()))),
            right: estimator.rate(|case| match first(case) {
                Some(Some((_, right))) => *right,
                Some(None) => Observation::Outside,
                None => Observation::Unplaced,
            }),
            answers: count(0) + count(1),
            answers_right: count(1),
        });
    }
    rows
}
