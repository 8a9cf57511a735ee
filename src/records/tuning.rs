//! `tune.json`: every setting that `tune` tried, and the one that it names.

use serde::Serialize;

use super::Format;
use super::report::{Estimate, GateReport, Verdict};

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Pipeline {
    Cascade,
    /// A cascade whose second stage is the logged answer.
    WhatIf,
    Race,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quality {
    Agreement,
    Accuracy,
}

#[derive(Debug, Clone, Serialize)]
pub struct Chosen {
    /// Its place in `settings`.
    pub setting: usize,
    pub name: String,
    /// The arm's table, for the config.
    pub toml: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Setting {
    /// None accepts every valid answer.
    Cascade { accept: Option<String> },
    /// None never stops early.
    Race { paths: usize, stop: Option<f64> },
}

#[derive(Debug, Clone, Serialize)]
pub struct Tried {
    #[serde(flatten)]
    pub setting: Setting,
    pub result: Standing,
    pub quality: Estimate,
    /// The share of a cascade's traffic that never reaches `then`.
    pub first_stage: Option<Estimate>,
    pub usage: MeanUsage,
    /// With their bounds at the corrected level.
    pub gates: Vec<GateReport>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Pass,
    Fail,
    Inconclusive,
    /// Its gates pass, but a stricter setting's did not, and that ended the sequence.
    NotReached,
    /// The task has no gates.
    Ungated,
}

/// Weighted means for one request in production. None where an answer lacks the figure.
#[derive(Debug, Clone, Copy, Default, Serialize, serde::Deserialize)]
pub struct MeanUsage {
    pub latency: Option<f64>,
    pub completion_tokens: Option<f64>,
    pub calls: Option<f64>,
    pub cost: Option<f64>,
}

/// How often an answer that clears a threshold was right.
#[derive(Debug, Clone, Serialize)]
pub struct Calibration {
    pub threshold: f64,
    /// The share of cases with such an answer.
    pub cleared: Estimate,
    /// Over those cases, each by its first such answer.
    pub right: Estimate,
    /// Plain counts over every such answer. A race has several for a case, which are not independent.
    pub answers: u64,
    pub answers_right: u64,
}
