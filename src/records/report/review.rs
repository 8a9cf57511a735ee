//! What a review found, as part of `report.json`.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Estimate;

/// Who is right where one candidate and the reference differ. Shares are of that traffic.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {
    pub disagreements: u64,
    pub labelled: u64,
    /// Labels that were made for other answers to these cases, and no longer count.
    pub outdated: u64,
    /// How many of the counted labels each person made.
    pub labellers: IndexMap<String, u64>,
    /// The share of the differing traffic that is in strata without a label.
    pub unreviewed: f64,
    /// The strata that have a label.
    #[serde(default)]
    pub strata: IndexMap<String, StratumReview>,
    pub reference: Estimate,
    pub candidate: Estimate,
    pub both: Estimate,
    pub neither: Estimate,
    /// The candidate's share less the reference's.
    pub lead: Estimate,
}

/// One stratum's disagreements, and its labels in the order of `Ruling::ALL`.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct StratumReview {
    pub disagreements: u64,
    pub rulings: [u64; 4],
}
