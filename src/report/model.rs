//! `report.json` and `tune.json`. Every other format is rendered from these.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::records::capacity::Forecast;
use crate::records::report::{
    Accepted, Accuracy, Base, Cause, ConfidenceAudit, Confusion, ControlReport, DamageReport,
    Detection, Disagreement, Drift, EarlyStopReport, Estimate, FieldReport, Finding, GainReport,
    GateReport, JudgeReport, Move, Noise, NoiseFloor, Origin, PathReport, PipelineReport, Quality,
    Ranking, Review, SecondLook, SequentialReport, Share, SliceValue, Spending, StratumReport,
    StratumSize, Unchecked, UsageSummary,
};
use crate::records::tuning::{Calibration, Chosen, Pipeline, Tried};
use crate::records::{Format, Split};
use crate::stats::{Bounded, Observation};
use crate::verdict::{Verdict, Withheld};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub format: Format<1>,
    pub verdict: Verdict,
    /// Whether `--redact` took the production text out.
    #[serde(default)]
    pub redacted: bool,
    /// The config's own remark.
    pub note: Option<String>,
    /// `logged`, an arm, or the revision of `--base`.
    pub reference: String,
    /// Present under `--base`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Base>,
    pub level: f64,
    /// Each candidate's verdict over all tasks.
    pub candidates: IndexMap<String, Verdict>,
    /// The half of the log that the cases came from, under `--split`.
    pub split: Option<Split>,
    /// Present where there are several candidates.
    #[serde(default)]
    pub ranking: Option<Ranking>,
    /// The rows that were excluded on purpose, and all that were read.
    #[serde(default)]
    pub filtered_out: u64,
    #[serde(default)]
    pub rows: u64,
    #[serde(default)]
    pub origin: Origin,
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

/// All that differs between two runs with the same inputs and answers, apart from `usage`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub version: String,
    pub finished: jiff::Timestamp,
    /// From the earlier runs into the same folder.
    pub second_looks: Vec<SecondLook>,
    /// Absent where the report was written apart from its replay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spending: Option<Spending>,
}

impl Run {
    pub fn now(second_looks: Vec<SecondLook>, spending: Option<Spending>) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            finished: jiff::Timestamp::now(),
            second_looks,
            spending,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskReport {
    pub cases: u64,
    /// Requests in production that the cases stand for.
    pub population: f64,
    /// The share of the task's traffic that was lost, in any way.
    pub left_out: f64,
    pub strata: IndexMap<String, StratumSize>,
    pub reference_invalid: Estimate,
    pub reference_usage: UsageSummary,
    pub control: Option<ControlReport>,
    /// The parts of the answers that no gate looks at.
    #[serde(default)]
    pub unchecked: Vec<Unchecked>,
    /// How the gates fare on damaged copies of the reference's answers.
    #[serde(default)]
    pub damage: Vec<DamageReport>,
    pub candidates: IndexMap<String, CandidateReport>,
}

/// One candidate on one task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CandidateReport {
    pub verdict: Verdict,
    /// Its own reference, under `--base`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// Reasons that rule out GO whatever the gates say.
    pub withheld: Vec<String>,
    /// The same before they are worded, since a redacted report words them anew.
    #[serde(skip)]
    pub(super) reasons: Vec<Withheld>,
    /// Cases whose logged answer is the candidate's own. They are in no gate and no estimate.
    #[serde(default)]
    pub own_cases: u64,
    /// Cases without an answer, and how many for each cause.
    pub failed: u64,
    pub failures: IndexMap<String, u64>,
    /// Answers with an unknown mark, and how many for each cause.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub ungraded: IndexMap<String, u64>,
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
    /// Under a matcher of JSON or of tool calls. Those that differ in the most requests come first.
    #[serde(default)]
    pub paths: IndexMap<String, PathReport>,
    pub strata: IndexMap<String, StratumReport>,
    /// Present where a control ran.
    pub noise: Option<Noise>,
    pub noise_floor: Option<NoiseFloor>,
    pub confidence: Option<ConfidenceAudit>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub causes: Vec<Cause>,
    /// Each slice's values, worst first.
    pub slices: IndexMap<String, Vec<SliceValue>>,
    pub drift: Option<Drift>,
    /// Present under `--early-stop`.
    pub early_stop: Option<EarlyStopReport>,
    /// Present in the sequential mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequential: Option<SequentialReport>,
    /// Whether its figures are over the cases that were read before a stop. It then has only the plainest ones.
    #[serde(default)]
    pub is_partial: bool,
    #[serde(default)]
    pub gain: GainReport,
    /// Present where a pairwise judge has ruled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<JudgeReport>,
    /// Present once someone has labelled a disagreement.
    pub review: Option<Review>,
    pub usage: UsageSummary,
    /// A cascade: the share that never reaches `then`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_stage: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<PipelineReport>,
    /// The task's, and then one for its pinned cases if it has any.
    pub gates: Vec<GateReport>,
    /// What each case contributed to each of the task's gates. Only `cases.csv` has this.
    #[serde(skip)]
    pub(super) observations: Vec<Vec<Observation>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expected: Vec<Accepted>,
    /// The costliest few. `cases.csv` has them all.
    pub disagreements: Vec<Disagreement>,
}

impl TaskReport {
    /// The most cases that any candidate was asked: all of them, unless the run stopped early.
    pub fn asked(&self) -> u64 {
        let asked = |it: &CandidateReport| it.asked(self);
        self.candidates
            .values()
            .map(asked)
            .max()
            .unwrap_or(self.cases)
    }
}

impl CandidateReport {
    pub fn asked(&self, task: &TaskReport) -> u64 {
        let read = self.sequential.map(|it| it.cases_read);
        read.or(self.early_stop.map(|it| it.asked))
            .unwrap_or(task.cases)
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Tuning {
    pub format: Format<1>,
    /// GO where every gated task has a setting that passes.
    pub verdict: Verdict,
    pub level: f64,
    pub searches: Vec<Search>,
}

/// One arm on one task.
#[derive(Debug, Clone, Serialize)]
pub struct Search {
    pub task: String,
    pub arm: String,
    pub pipeline: Pipeline,
    pub verdict: Verdict,
    /// What `quality` and the calibration measure.
    pub quality: Quality,
    /// The level that a setting must pass at, for the chosen one to hold at the config's.
    pub corrected_level: f64,
    /// How many sequences of settings share the error.
    pub sequences: usize,
    /// Reasons that rule out every setting.
    pub withheld: Vec<String>,
    pub notes: Vec<String>,
    /// The cheapest that passes.
    pub chosen: Option<Chosen>,
    /// Cheapest first.
    pub settings: Vec<Tried>,
    pub calibration: Vec<Calibration>,
}
