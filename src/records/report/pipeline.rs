//! What `report.json` says of a cascade or a race beside the figures that every arm has.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Estimate;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PipelineReport {
    /// A what-if: the share of its answers that are production's logged ones.
    pub from_log: Option<Estimate>,
    /// A cascade: the share of all requests whose first answer is kept and disagrees.
    pub slipped: Option<Estimate>,
    /// The same, among the requests on which the reference gave each decision.
    pub missed: IndexMap<String, Estimate>,
    /// A race: the share that the greedy path settled alone, and that a sampled path won.
    pub greedy_alone: Option<Estimate>,
    pub sampled_won: Option<Estimate>,
    /// For each arm inside.
    pub usage: IndexMap<String, PerRequest>,
}

/// Weighted means over all requests, also those that never reach the arm.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PerRequest {
    pub calls: f64,
    pub seconds: Option<f64>,
    pub prompt_tokens: Option<f64>,
    pub completion_tokens: Option<f64>,
    pub cost: Option<f64>,
}
