//! Whether a candidate's answers are better or worse than the reference's, as part of `report.json`.

use serde::{Deserialize, Serialize};

use super::Estimate;

/// The fields of an [`Estimate`], and the cases behind it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct GainReport {
    pub value: Option<f64>,
    pub low: f64,
    pub high: f64,
    pub hits: i64,
    pub cases: u64,
    pub missing: u64,
    pub standard_error: Option<f64>,
    pub better: u64,
    pub worse: u64,
    pub same: u64,
    pub unknown: u64,
}

impl GainReport {
    pub fn new(estimate: Estimate, better: u64, worse: u64) -> Self {
        let Estimate {
            value,
            low,
            high,
            hits,
            cases,
            missing,
            standard_error,
        } = estimate;
        Self {
            value,
            low,
            high,
            hits,
            cases,
            missing,
            standard_error,
            better,
            worse,
            same: cases - better - worse,
            unknown: missing,
        }
    }

    pub fn estimate(self) -> Estimate {
        let Self {
            value,
            low,
            high,
            hits,
            cases,
            missing,
            standard_error,
            ..
        } = self;
        Estimate {
            value,
            low,
            high,
            hits,
            cases,
            missing,
            standard_error,
        }
    }
}

/// What a pairwise judge said, beside the labels on the same cases.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct JudgeReport {
    pub judged: u64,
    /// The pairs on which it changed its mind with the order.
    pub by_order: u64,
    /// By the judge's value and then the label's, each from worse to better.
    pub labelled: [[u64; 3]; 3],
    /// Labels that come after a gap in the review's order, and so do not count yet.
    pub out_of_order: u64,
    /// Whether the labels show it to be too hard on the candidate. Its verdicts then count as unknown.
    #[serde(default)]
    pub is_harsh: bool,
}

impl JudgeReport {
    /// The labelled cases on which the judge is kinder to the candidate than the label is, and harsher.
    pub fn above_and_below(&self) -> [u64; 2] {
        let it = &self.labelled;
        [
            it[1][0] + it[2][0] + it[2][1],
            it[0][1] + it[0][2] + it[1][2],
        ]
    }
}
