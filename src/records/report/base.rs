//! The parts of `report.json` that a pull request is judged by.

use serde::{Deserialize, Serialize};

/// The git revision of `--base`, and how the config differs from its.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Base {
    /// As it was given.
    pub revision: String,
    pub commit: String,
    /// The tasks that are the same on both sides, and so were not run.
    pub unchanged: Vec<String>,
    /// Where a candidate has its usual reference in place of the base, and why.
    pub fallbacks: Vec<String>,
    /// The edits that make GO easier to get.
    pub edits: Vec<String>,
}

/// The cases that go from one decision to another. The two are the same where only the rest differs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Move {
    pub from: String,
    pub to: String,
    pub cases: u64,
    /// Of the traffic.
    pub share: f64,
    /// The cases that move the same way in a rerun of the reference, if all were rerun.
    pub in_rerun: Option<u64>,
    /// Whether it keeps a gate from passing.
    pub is_to_blame: bool,
}

/// The cases that one `expected` entry accepts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Accepted {
    pub name: String,
    pub ids: Vec<String>,
    /// Of the traffic.
    pub share: f64,
}

/// What a run sent, with its retries, spot checks and judges.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spending {
    pub requests: u64,
    /// Of the answers from arms that have a price.
    pub cost: Option<f64>,
}
