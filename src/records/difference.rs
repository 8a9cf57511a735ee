//! What `diff` finds between two runs.

use serde::Serialize;

use super::Format;
use super::report::{AccuracyTest, Estimate, GateReport, GateResult, VerdictKind};
use crate::stats::Bounded;

#[derive(Debug, Serialize)]
pub struct Difference {
    pub format: Format<1>,
    pub before: VerdictKind,
    pub after: VerdictKind,
    pub comparisons: Vec<Comparison>,
    /// Where the runs share few cases or none, as two months do.
    pub unpaired: Vec<Trend>,
    /// Tasks and candidates that have no counterpart.
    pub not_compared: Vec<String>,
}

/// One candidate on one task, over the cases that both runs have.
#[derive(Debug, Serialize)]
pub struct Comparison {
    pub task: String,
    pub arm_before: String,
    pub arm_after: String,
    /// Whether an answer is good by being correct, rather than by agreeing with the reference.
    pub by_truth: bool,
    /// Cases of either run that the other lacks.
    pub unpaired: u64,
    /// Paired cases whose reference decision differs between the runs, so that like is not compared with like.
    pub other_reference: u64,
    /// Whether either run stopped before it had asked all its cases.
    pub stopped_early: bool,
    pub before: Estimate,
    pub after: Estimate,
    pub change: Estimate,
    pub mcnemar: AccuracyTest,
    pub fixed: Vec<Moved>,
    pub broke: Vec<Moved>,
    /// The gates whose result changed.
    pub gates: Vec<GateChange>,
}

#[derive(Debug, Serialize)]
pub struct Moved {
    pub id: String,
    pub weight: f64,
    /// The decisions.
    pub before: String,
    pub after: String,
}

#[derive(Debug, Serialize)]
pub struct GateChange {
    pub name: String,
    pub before: Option<GateResult>,
    pub after: Option<GateResult>,
}

/// One candidate on one task, in two samples of their own.
#[derive(Debug, Serialize)]
pub struct Trend {
    pub task: String,
    pub arm_before: String,
    pub arm_after: String,
    pub before: Estimate,
    pub after: Estimate,
    /// The change in agreement.
    pub change: Option<Bounded>,
    /// The strata, or the slice, by which the change is divided.
    pub mix_of: Option<String>,
    /// Its part from their changing sizes, and its part from the answers within them.
    pub from_mix: Option<f64>,
    pub from_answers: Option<Bounded>,
    pub gates: Vec<GateTrend>,
}

#[derive(Debug, Serialize)]
pub struct GateTrend {
    pub name: String,
    pub before: Option<GateReport>,
    pub after: Option<GateReport>,
    /// Of its rate, with one-sided bounds. None unless both runs measured the same thing.
    pub change: Option<Bounded>,
}
