//! `early-stop.json` and `history.json`: the looks that were taken at the answers.

use serde::{Deserialize, Serialize};

use super::Format;
use super::report::VerdictKind;
use crate::stats::StopFor;

/// `early-stop.json`: the answers beside it came from `--early-stop`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EarlyStop {
    pub format: Format<1>,
    pub stop_for: StopFor,
}

/// `history.json`: the verdicts that were reported in this folder, oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct History {
    pub format: Format<1>,
    #[serde(rename = "trials")]
    pub verdicts: Vec<PastVerdict>,
}

/// One candidate judged on one task's sample.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PastVerdict {
    pub task: String,
    pub arm: String,
    /// Fingerprints of the candidate's settings and of the cases' ids.
    pub candidate: String,
    pub sample: String,
    pub cases: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<LogExtent>,
    pub verdict: VerdictKind,
}

/// What a task's cases show of the log that they came from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LogExtent {
    pub rows: f64,
    pub period: Option<[f64; 2]>,
    pub is_tune_half: bool,
}
