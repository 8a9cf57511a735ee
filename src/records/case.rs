//! A line of `sample.jsonl`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Format, Split};
use crate::expr::{Cells, Row};
use crate::util::secrets::{self, Needed};

/// A drawn row and its weight. The file lists cases by task, then stratum, then key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    #[serde(default)]
    pub format: Format<1>,
    pub task: String,
    pub id: String,
    pub stratum: String,
    /// Logged rows in the stratum, with repeated ids discounted.
    pub stratum_rows: f64,
    /// Requests in production that this case stands for. It is 0 where only a gate's queue drew it.
    pub weight: f64,
    /// Further rows that belong in the stratum, and cannot be replayed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stratum_lost: Option<u64>,
    /// The greatest weight that any row of the stratum would have had.
    pub max_weight: f64,
    #[serde(default)]
    pub cluster: Option<String>,
    /// Its place in a random order of all requests, logged or not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock: Option<f64>,
    /// In the sequential mode: for each of the task's queues, the clock up to which every row was drawn.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub queues: BTreeMap<String, f64>,
    /// Seconds since 1970, where the config names a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
    /// The share of the task's traffic that was lost, in any way. It is on every line, like the
    /// fields that follow, so that a frozen sample is enough on its own.
    pub left_out: f64,
    /// The way in which most of it was lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_out_as: Option<String>,
    /// How many cases the task drew, by which a frozen sample that lost some is known.
    pub task_cases: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub split: Option<Split>,
    /// Fingerprints of the task's `where` and of the stratum's `when`, as they were at the draw.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_where: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stratum_when: Option<String>,
    /// The same of `[log] where`, and of the expressions for the probability and the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_where: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weighed_by: Option<String>,
    /// The model that answered in production, where a preset knows it to be another than `row.model`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served_by: Option<String>,
    #[serde(default, skip_serializing_if = "Cells::is_typed")]
    pub cells: Cells,
    /// The fields of the row that were credentials or transport options, as `request.api_key`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
    pub row: Value,
    /// The row's JSON before this process removed anything. It is never written.
    #[serde(skip)]
    pub logged_row: Option<String>,
}

impl Case {
    pub fn row(&self) -> Row<'_> {
        Row {
            fields: &self.row,
            cells: self.cells,
        }
    }

    /// Whether it is in the stratified sample, and not only in a queue.
    pub fn is_weighted(&self) -> bool {
        self.weight > 0.0
    }

    pub fn remove_credentials(&mut self, needed: &Needed) {
        let logged = self.row.to_string();
        let removed = secrets::remove_from_row(&mut self.row, needed).paths;
        if !removed.is_empty() {
            self.removed.extend(removed);
            self.logged_row = Some(logged);
        }
    }

    /// The case with its credentials, if it had any when it was read.
    pub fn as_logged(&self) -> Option<Self> {
        Some(Self {
            row: serde_json::from_str(self.logged_row.as_ref()?).ok()?,
            ..self.clone()
        })
    }
}

/// The key by which a row is drawn: each stratum keeps its smallest.
pub fn draw_key(seed: u64, id: &str) -> [u8; 32] {
    Sha256::digest(format!("{seed}:{id}")).into()
}

/// A request with a smaller chance of being logged comes sooner, and so stands for those that were not.
pub fn clock(key: &[u8; 32], probability: f64) -> f64 {
    let start = key[..8]
        .iter()
        .fold(0u64, |all, byte| all << 8 | u64::from(*byte));
    (start >> 11) as f64 / (1u64 << 53) as f64 * probability
}

/// Ends the name of a decision's own stratum where a named stratum has that name already.
pub const REST: &str = " (other)";

/// The decision that a stratum is named after, if it is one of those.
pub fn decision_of_stratum(name: &str) -> &str {
    name.strip_suffix(REST).unwrap_or(name)
}
