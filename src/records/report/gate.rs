//! One gate, as it was decided.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Estimate;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateReport {
    pub name: String,
    /// None for a gate without a limit, which is only a reported figure.
    pub result: Option<GateResult>,
    pub measure: Measure,
    pub condition: String,
    pub among: Option<String>,
    pub limit: Option<Limit>,
    /// The count, rate or change.
    pub value: Option<f64>,
    /// The one-sided bounds that decided it. For a count: without and with the missing answers.
    pub low: f64,
    pub high: f64,
    /// The answered cases that decided it.
    pub cases: u64,
    /// The weighted rate or change over the gate's cases, with one-sided bounds.
    pub rate: Estimate,
    /// Each stratum's share of that rate's variance, greatest first.
    pub uncertainty: IndexMap<String, f64>,
    /// Why it is inconclusive.
    pub reason: Option<String>,
    /// For each case, whether it counts against the gate. This is not stored.
    #[serde(skip)]
    pub against: Vec<bool>,
}

/// Ordered from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateResult {
    Pass,
    Inconclusive,
    Fail,
}

/// What a verdict says, ordered from best to worst. `None` comes first, and stands for having no gates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VerdictKind {
    #[default]
    None,
    Go,
    Inconclusive,
    NoGo,
}

impl From<GateResult> for VerdictKind {
    fn from(result: GateResult) -> Self {
        match result {
            GateResult::Pass => Self::Go,
            GateResult::Fail => Self::NoGo,
            GateResult::Inconclusive => Self::Inconclusive,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    Count,
    Rate,
    Change,
    Mean,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    AtMost(f64),
    AtLeast(f64),
}
