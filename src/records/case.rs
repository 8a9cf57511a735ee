//! A line of `sample.jsonl`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Format, Split};
use crate::expr::{Cells, RowBuf};
use crate::util::error::{Error, Result};
use crate::util::files::{Spooled, parse_json, unfold_at};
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
    pub queues: Arc<BTreeMap<String, f64>>,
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
    pub task_where: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stratum_when: Option<Arc<str>>,
    /// The same of `[log] where`, and of the expressions for the probability and the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_where: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weighed_by: Option<Arc<str>>,
    /// The model that answered in production, where a preset knows it to be another than `row.model`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served_by: Option<String>,
    #[serde(default, skip_serializing_if = "Cells::is_typed")]
    pub cells: Cells,
    /// The fields of the row that were credentials or transport options, as `request.api_key`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
    pub row: Spooled,
    /// The row before this process removed anything. It is never written.
    #[serde(skip)]
    pub logged_row: Option<Spooled>,
}

impl Case {
    pub fn load_row(&self) -> Result<RowBuf> {
        let fields = parse_json(&self.row.text()?).map_err(|error| self.unreadable(error))?;
        Ok(RowBuf {
            fields,
            cells: self.cells,
        })
    }

    /// Whether it is in the stratified sample, and not only in a queue.
    pub fn is_weighted(&self) -> bool {
        self.weight > 0.0
    }

    /// Stores a row without its credentials. Its lists stay folded unless the task reads them.
    pub fn set_row(&mut self, mut row: Value, needed: &Needed) -> Result<()> {
        let mut read = needed.read.iter().chain(&needed.whole);
        read.try_for_each(|path| unfold_at(&mut row, path))
            .map_err(|error| self.unreadable(error))?;
        let mut json = row.to_string();
        let removed = secrets::remove_from_row(&mut row, needed).paths;
        if !removed.is_empty() {
            self.removed.extend(removed);
            self.logged_row = Some(Spooled::new(std::mem::replace(&mut json, row.to_string())));
        }
        if self.row.bytes() != json.len() || self.row.text()? != json {
            self.row = Spooled::new(json);
        }
        Ok(())
    }

    fn unreadable(&self, cause: serde_json::Error) -> Error {
        Error::input(format!(
            "the row {:?} cannot be read: {cause}; leave it out with `where`",
            self.id
        ))
    }

    /// The case with its credentials, if it had any when it was read.
    pub fn as_logged(&self) -> Option<Self> {
        Some(Self {
            row: self.logged_row.clone()?,
            ..self.clone()
        })
    }

    /// Holds only once what every line of a task repeats.
    pub fn share_with(&mut self, other: &Self) {
        fn share<T: Clone + PartialEq>(own: &mut T, theirs: &T) {
            if own == theirs {
                own.clone_from(theirs);
            }
        }
        share(&mut self.queues, &other.queues);
        share(&mut self.task_where, &other.task_where);
        share(&mut self.stratum_when, &other.stratum_when);
        share(&mut self.log_where, &other.log_where);
        share(&mut self.weighed_by, &other.weighed_by);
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
