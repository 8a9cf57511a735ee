//! `report.json`: every figure of the report, unrounded. All other reports are rendered from it.

mod audit;
mod gate;
mod pipeline;
mod ranking;
mod review;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::capacity::Forecast;
use super::{Format, Split};
use crate::stats::Bounded;

pub use audit::{
    ConfidenceAudit, Detection, Drift, GateRescue, LookReport, NoiseFloor, SecondLook, SliceValue,
    ThresholdRow,
};
pub use gate::{GateReport, GateResult, Limit, Measure};
pub use pipeline::{PerRequest, PipelineReport};
pub use ranking::{Lead, Place, Ranking, TaskRanking};
pub use review::Review;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub format: Format<1>,
    pub verdict: Verdict,
    /// Whether `--redact` took the production text out.
    #[serde(default)]
    pub redacted: bool,
    /// The config's own remark.
    pub note: Option<String>,
    /// `logged`, or an arm.
    pub reference: String,
    pub level: f64,
    /// Each candidate's verdict over all tasks.
    pub candidates: IndexMap<String, Verdict>,
    /// The half of the log that the cases came from, under `--split`.
    pub split: Option<Split>,
    /// Present where there are several candidates.
    #[serde(default)]
    pub ranking: Option<Ranking>,
    pub skipped_tasks: Vec<String>,
    pub skipped_candidates: Vec<String>,
    /// What the sample stage had to say about the log.
    pub warnings: Vec<String>,
    pub tasks: IndexMap<String, TaskReport>,
    /// The same as `capacity.json`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capacity: Option<Forecast>,
    pub run: Run,
}

/// Ordered from best to worst, after `None`, which stands for having no gates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    #[default]
    None,
    Go,
    Inconclusive,
    NoGo,
}

impl Verdict {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::None | Self::Go => 0,
            Self::NoGo => 1,
            Self::Inconclusive => 3,
        }
    }
}

/// All that differs between two runs with the same inputs and answers, apart from `usage`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub version: String,
    pub finished: jiff::Timestamp,
    /// From the earlier runs into the same folder.
    pub second_looks: Vec<SecondLook>,
}

/// A weighted rate or change, its two-sided interval, and the raw counts behind it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// None where no case was answered.
    pub value: Option<f64>,
    pub low: f64,
    pub high: f64,
    /// For a change: cases gained less cases lost.
    pub hits: i64,
    /// Answered cases.
    pub cases: u64,
    /// Cases without an answer. The interval allows for whatever they would have said.
    pub missing: u64,
    pub standard_error: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskReport {
    pub cases: u64,
    /// Requests in production that the cases stand for.
    pub population: f64,
    /// The share of the task's traffic that could not be replayed.
    pub left_out: f64,
    pub strata: IndexMap<String, StratumSize>,
    pub reference_invalid: Estimate,
    pub reference_usage: UsageSummary,
    pub control: Option<ControlReport>,
    pub candidates: IndexMap<String, CandidateReport>,
}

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

/// One candidate on one task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CandidateReport {
    pub verdict: Verdict,
    /// Reasons that rule out GO whatever the gates say.
    pub withheld: Vec<String>,
    /// Cases without an answer, and how many for each cause.
    pub failed: u64,
    pub failures: IndexMap<String, u64>,
    /// What the replay changed or noticed, and in how many cases.
    pub notes: IndexMap<String, u64>,
    pub agreement: Estimate,
    /// Leaves out invalid answers, and so flatters: shown, never gated.
    pub agreement_among_valid: Estimate,
    pub invalid: Estimate,
    pub invalid_reasons: IndexMap<String, u64>,
    pub invalid_rates: IndexMap<String, Estimate>,
    pub confusion: Confusion,
    pub shares: IndexMap<String, Share>,
    /// Against the reference. Empty where the decisions are free text.
    pub labels: IndexMap<String, Detection>,
    pub kappa: Option<Bounded>,
    pub accuracy: Option<Accuracy>,
    pub fields: IndexMap<String, FieldReport>,
    pub strata: IndexMap<String, StratumReport>,
    /// Present where a control ran.
    pub noise: Option<Noise>,
    pub noise_floor: Option<NoiseFloor>,
    pub confidence: Option<ConfidenceAudit>,
    /// Each slice's values, worst first.
    pub slices: IndexMap<String, Vec<SliceValue>>,
    pub drift: Option<Drift>,
    /// Present under `--early-stop`.
    pub early_stop: Option<LookReport>,
    /// Present once someone has labelled a disagreement.
    pub review: Option<Review>,
    pub usage: UsageSummary,
    /// A cascade: the share that never reaches `then`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_stage: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<PipelineReport>,
    pub gates: Vec<GateReport>,
    /// The costliest few. `cases.csv` has them all.
    pub disagreements: Vec<Disagreement>,
}

impl TaskReport {
    /// The most cases that any candidate was asked: all of them, unless the run stopped early.
    pub fn asked(&self) -> u64 {
        let asked = |it: &CandidateReport| it.early_stop.map_or(self.cases, |look| look.asked);
        self.candidates
            .values()
            .map(asked)
            .max()
            .unwrap_or(self.cases)
    }
}

impl CandidateReport {
    /// Then it has only the figures that stay valid.
    pub fn stopped_early(&self) -> bool {
        self.early_stop.is_some_and(|look| look.stopped_early())
    }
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
    pub completion_tokens: u64,
    pub calls: u64,
    pub cached: u64,
    pub cost: Option<f64>,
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
