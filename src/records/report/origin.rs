//! Where a report's cases come from.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::records::JoinCounts;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    /// The paths as they were given. There are none for a command or a frozen sample.
    pub log: Vec<String>,
    pub is_frozen: bool,
    /// The first and the last time in the rows that were kept, or else in the cases.
    pub period: Option<[Timestamp; 2]>,
    /// `--since` and `--until`.
    pub window: [Option<Timestamp>; 2],
    /// `[log] where`.
    pub filter: Option<String>,
    pub seed: u64,
    pub unreadable: u64,
    pub in_no_task: u64,
    /// Rows that cannot be replayed, and whose task cannot be told.
    pub left_out: u64,
    pub tasks: IndexMap<String, TaskOrigin>,
    #[serde(default)]
    pub joins: BTreeMap<String, JoinCounts>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TaskOrigin {
    /// The task's `where`.
    pub filter: Option<String>,
    /// The rows that it took, and those among them that cannot be replayed.
    pub matched: u64,
    pub left_out: u64,
    /// The expression for a row's chance of being logged, and the least and greatest chance among the cases.
    pub probability: Option<String>,
    pub probabilities: [f64; 2],
    /// The commonest models that the log names, with their shares of the traffic.
    pub models: IndexMap<String, f64>,
}
