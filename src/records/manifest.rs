//! `manifest.json`: where every log row went.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Format, Split};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: Format<1>,
    /// Every row met, readable or not.
    pub read: u64,
    pub unreadable: u64,
    /// Rows that `[log] where`, the time window or `--task` dropped.
    pub filtered_out: u64,
    /// Rows that no task took.
    pub in_no_task: u64,
    /// Rows that cannot be replayed and lack what would tell their task, by reason.
    #[serde(default)]
    pub left_out: IndexMap<String, u64>,
    /// Records that a preset passed over as no chat call. They are not among those `read`.
    #[serde(default)]
    pub other_records: u64,
    /// For each join, the rows read that have a match, and those that have none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub joins: BTreeMap<String, JoinCounts>,
    /// `--log`, from the working folder. Empty where the config's log was read.
    #[serde(default)]
    pub paths: Vec<String>,
    /// `--since` and `--until`, in seconds since 1970.
    #[serde(default)]
    pub window: [Option<f64>; 2],
    /// The half that was drawn from. The other half's rows are among those filtered out.
    #[serde(default)]
    pub split: Option<Split>,
    /// The fields that the config reads and some row of the log has, as `row.a.b`.
    #[serde(default)]
    pub fields_seen: Vec<String>,
    /// The earliest and latest time among the rows kept, in seconds since 1970.
    pub period: Option<[f64; 2]>,
    pub tasks: IndexMap<String, TaskCounts>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskCounts {
    /// Fingerprint of the settings that drew this task's cases.
    pub made_from: String,
    /// Rows that the task's `where` took: those left out plus those of every stratum.
    pub matched: u64,
    /// Rows that cannot be replayed, by reason.
    pub left_out: IndexMap<String, u64>,
    pub strata: IndexMap<String, StratumCounts>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StratumCounts {
    /// Logged rows, copies of one id included.
    pub rows: u64,
    /// Further copies of drawn ids.
    pub repeated: u64,
    pub sampled: u64,
    /// Requests in production: the sum of the cases' weights.
    pub population: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct JoinCounts {
    pub matched: u64,
    pub unmatched: u64,
    /// The other file's.
    #[serde(default)]
    pub rows: u64,
}

/// The ways of losing a row that are not the row's own damage, as they are stored.
pub mod loss {
    pub const UNREADABLE: &str = "unreadable";
    pub const IN_NO_TASK: &str = "in no task";
    pub const NO_TIME: &str = "no time";
    pub const UNLIKE_COPY: &str = "unlike copy of an id";
}

impl TaskCounts {
    /// In place of `made_from`: a frozen sample stands whatever the seed and the sizes now are.
    pub const FROZEN: &str = "frozen";

    pub fn sampled(&self) -> u64 {
        self.strata.values().map(|stratum| stratum.sampled).sum()
    }
}
