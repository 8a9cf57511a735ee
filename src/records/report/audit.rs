//! The parts of `report.json` that say how far its figures can be trusted.

use serde::{Deserialize, Serialize};

use super::Estimate;
use crate::stats::{Bounded, StopFor};

/// How well the candidate finds one label.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Detection {
    /// Where the candidate gives the label, how often that is expected.
    pub precision: Estimate,
    /// Where the label is expected, how often the candidate gives it.
    pub recall: Estimate,
}

/// The candidate's disagreement beside production's with itself, on the control's random part.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NoiseFloor {
    pub floor: Estimate,
    pub disagreement: Estimate,
    /// The paired difference of the two.
    pub excess: Estimate,
    /// Gates on agreement that did not pass, where the floor may be above the limit and the candidate.
    pub limits_within_noise: Vec<String>,
}

/// Whether the candidate's own confidence tells its errors from its right answers.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ConfidenceAudit {
    /// Whether an error is a wrong answer, rather than a disagreement with the reference.
    pub against_truth: bool,
    /// Valid answers that state a confidence. No threshold keeps any other.
    pub answers: u64,
    /// None unless there are both right and wrong answers.
    pub auroc: Option<Bounded>,
    /// Whether the whole interval lies above one half.
    pub separates: bool,
    /// The weighted mean gap between stated confidence and the share right, over the bands. None
    /// unless every confidence lies between 0 and 1.
    pub calibration_error: Option<f64>,
    /// From strict to lax.
    pub thresholds: Vec<ThresholdRow>,
    pub gates: Vec<GateRescue>,
}

/// What keeping only the answers with a confidence of at least `threshold` would do.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ThresholdRow {
    pub threshold: f64,
    /// Shares of the traffic.
    pub kept: Estimate,
    pub kept_and_wrong: Estimate,
    pub wrong_among_kept: Estimate,
    /// Of the answers from this threshold up to the one before: their mean confidence, and the
    /// share that is right.
    pub band_confidence: f64,
    pub band_right: Estimate,
}

/// Whether setting unconfident answers aside would meet a gate that did not pass.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateRescue {
    pub gate: String,
    /// The valid answers that count against it, and their least and greatest confidence.
    pub faults: u64,
    pub confidence: [f64; 2],
    /// The laxest threshold that meets it, and the share of the traffic which that keeps.
    pub threshold: Option<f64>,
    pub kept: Option<Estimate>,
    /// Whether that is enough traffic to be of use.
    pub usable: bool,
}

/// Agreement within one value of a slice.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SliceValue {
    pub value: String,
    /// Of the task's traffic.
    pub share: f64,
    pub agreement: Estimate,
    /// Whether the search for findings flagged it.
    pub worse: bool,
}

/// Agreement before and after the moment in the log at which they differ most.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Drift {
    pub at: jiff::Timestamp,
    pub before: Estimate,
    pub after: Estimate,
    /// Whether the difference is more than chance.
    pub drifts: bool,
}

/// How far a candidate was asked under `--early-stop`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct EarlyStopReport {
    pub stop_for: StopFor,
    /// Of this task's cases.
    pub asked: u64,
}

/// How far a candidate's gates on one task have read, in the sequential mode.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct SequentialReport {
    pub cases_read: u64,
    /// For all tasks together.
    pub max_cases: u64,
    /// The cases that were asked ahead, and need a label before they can be read.
    pub waiting: u64,
}

/// A verdict that follows others on the same question, and so has a weaker guarantee.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SecondLook {
    pub task: String,
    pub arm: String,
    /// The sizes of the other samples on which this same candidate did not get GO.
    pub earlier_samples: Vec<u64>,
    /// Other settings of this arm that did not get GO on these same cases.
    pub earlier_settings: u64,
}
