//! The figures that describe a task and a candidate.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Detection, Estimate};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct StratumSize {
    pub rows: u64,
    pub sampled: u64,
    pub population: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ControlReport {
    pub arm: String,
    pub rerun: u64,
    pub reproduced: u64,
    /// Reruns that got no answer.
    pub failed: u64,
    /// The share of the random part that reproduced the reference.
    pub random: Estimate,
    pub prompt_tokens: PromptTokenCheck,
    /// Why the replay does not count as faithful; empty if it does.
    pub unfaithful: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct PromptTokenCheck {
    pub checked: u64,
    pub matched: u64,
}

/// Rows are the reference's decisions, columns the candidate's. Empty cells are left out.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Confusion {
    /// Every decision that occurs or is declared, in the order for tables.
    pub labels: Vec<String>,
    pub counts: IndexMap<String, IndexMap<String, u64>>,
    /// The same, in requests.
    pub weighted: IndexMap<String, IndexMap<String, f64>>,
}

/// One decision's share of the traffic, before and after.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Share {
    pub reference: Estimate,
    pub candidate: Estimate,
    pub change: Estimate,
    /// Requests that would newly get this decision, and that would no longer.
    pub requests_gained: f64,
    pub requests_lost: f64,
    pub mcnemar: ShiftTest,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct ShiftTest {
    pub gained: u64,
    pub lost: u64,
    pub p: f64,
    pub weighted_p: f64,
    /// `weighted_p` with Holm's correction over the task's labels.
    pub holm_p: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Accuracy {
    pub reference: Estimate,
    pub candidate: Estimate,
    pub change: Estimate,
    pub mcnemar: AccuracyTest,
    /// The candidate's, against the truth.
    pub labels: IndexMap<String, Detection>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct AccuracyTest {
    pub fixed: u64,
    pub broke: u64,
    pub p: f64,
    pub weighted_p: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FieldReport {
    pub agreement: Estimate,
    pub confusion: Confusion,
}

/// One leaf of the JSON answers or of the tools' arguments.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PathReport {
    /// Over the cases on which either answer has it.
    pub agreement: Estimate,
    /// The drawn cases on which only the candidate, and only the reference, has the truth's value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broke: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StratumReport {
    pub agreement: Estimate,
    pub invalid: Estimate,
    pub decisions: IndexMap<String, u64>,
    /// How high its disagreement may be: the one-sided bound.
    pub most_disagreement: f64,
    /// Its share of the variance of the task's agreement.
    pub uncertainty: f64,
}

/// A candidate's disagreements, by what the control made of them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Noise {
    pub disagreements: u64,
    /// The control reproduced the reference, so the difference is the candidate's.
    pub confirmed: u64,
    /// The ids of those where the control did not reproduce it either.
    pub noise: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct UsageSummary {
    /// Latency in seconds, weighted.
    pub p50: Option<f64>,
    pub p95: Option<f64>,
    /// The reference's median latency over this arm's.
    #[serde(default)]
    pub speed_up: Option<f64>,
    /// Tokens a second for one request, where the server times its own work.
    #[serde(default)]
    pub prefill_speed: Option<f64>,
    #[serde(default)]
    pub decode_speed: Option<f64>,
    /// Totals over the drawn cases.
    pub prompt_tokens: u64,
    #[serde(default)]
    pub cached_tokens: u64,
    pub completion_tokens: u64,
    pub calls: u64,
    pub cached: u64,
    pub cost: Option<f64>,
    /// The weighted mean cost of one request.
    #[serde(default)]
    pub mean_cost: Option<f64>,
}

/// A case on which the candidate and the reference differ. Its texts are clipped.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Disagreement {
    pub id: String,
    pub stratum: String,
    pub weight: f64,
    /// The gates that did not pass and that this case counts against.
    pub gates: Vec<String>,
    pub input: String,
    pub truth: Option<String>,
    pub reference: Said,
    pub candidate: Said,
    /// Whether the control reproduced the reference, if it reran the case.
    pub reproduced: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Said {
    pub decision: String,
    pub invalid: Option<String>,
    pub text: String,
}
