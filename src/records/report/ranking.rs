//! Several candidates in order, and the one to pick.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Estimate;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ranking {
    /// One minus the config's error, divided among all its candidates.
    pub corrected_level: f64,
    /// The candidates that pass every gate at that level, best first.
    pub eligible: Vec<String>,
    pub recommended: Option<String>,
    pub tasks: IndexMap<String, TaskRanking>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskRanking {
    /// What the order and the paired tests go by.
    pub quality: Quality,
    /// Best first.
    pub places: Vec<Place>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Place {
    pub arm: String,
    pub usage: MeanUsage,
    /// Against the next in the order; none for the last.
    pub lead: Option<Lead>,
}

/// One candidate's quality minus another's, on the same cases.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lead {
    pub over: String,
    pub change: Estimate,
    /// Cases that only this one got right, and only the other.
    pub gained: u64,
    pub lost: u64,
    pub p: f64,
    pub weighted_p: f64,
    /// `weighted_p` by Holm over all pairs, since the data chose which are neighbours.
    pub adjusted_p: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quality {
    Agreement,
    Accuracy,
}

/// Weighted means for one request in production. None where an answer lacks the figure.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct MeanUsage {
    pub latency: Option<f64>,
    pub completion_tokens: Option<f64>,
    pub calls: Option<f64>,
    pub cost: Option<f64>,
}
