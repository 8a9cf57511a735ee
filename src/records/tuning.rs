//! The parts of `tune.json`: every setting that `tune` tried, and the one that it names.

use serde::Serialize;

use super::report::{Estimate, GateReport, MeanUsage};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Pipeline {
    Cascade,
    /// A cascade whose second stage is the logged answer.
    WhatIf,
    Race,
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
    pub result: SettingResult,
    pub quality: Estimate,
    /// The share of a cascade's traffic that never reaches `then`.
    pub first_stage: Option<Estimate>,
    pub usage: MeanUsage,
    /// With their bounds at the corrected level.
    pub gates: Vec<GateReport>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingResult {
    Pass,
    Fail,
    Inconclusive,
    /// Its gates pass, but a stricter setting's did not, and that ended the sequence.
    NotReached,
    /// The task has no gates.
    Ungated,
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
