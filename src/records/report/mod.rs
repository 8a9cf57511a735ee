//! The parts of `report.json`, unrounded. The whole, which holds verdicts, is `report::Report`.

mod audit;
mod base;
mod check;
mod estimate;
mod figures;
mod finding;
mod gain;
mod gate;
mod origin;
mod pipeline;
mod ranking;
mod review;

pub use audit::{
    ConfidenceAudit, Detection, Drift, EarlyStopReport, GateRescue, NoiseFloor, SecondLook,
    SequentialReport, SliceValue, ThresholdRow,
};
pub use base::{Accepted, Base, Move, Spending};
pub use check::{Check, DamageReport, TaskCheck, Unchecked};
pub use estimate::Estimate;
pub use figures::{
    Accuracy, AccuracyTest, Confusion, ControlReport, Disagreement, FieldReport, Noise, PathReport,
    PromptTokenCheck, Said, Share, ShiftTest, StratumReport, StratumSize, UsageSummary,
};
pub use finding::{Cause, Finding, FormFault};
pub use gain::{GainReport, JudgeReport};
pub use gate::{GateReport, GateResult, Limit, Measure, VerdictKind};
pub use origin::{Origin, TaskOrigin};
pub use pipeline::{PerRequest, PipelineReport};
pub use ranking::{Lead, MeanUsage, Place, Quality, Ranking, TaskRanking};
pub use review::{Review, StratumReview};
