//! What a scan met besides good rows.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::records::JoinCounts;
use crate::util::error::{Error, Result};

pub const MAX_ROW_BYTES: usize = 128 << 20;

/// Unreadable rows that are located one by one.
const LOCATED: usize = 10;

/// Where a row starts. In Parquet, the line is the row's number.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub file: Arc<str>,
    pub line: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// Merging is exact, and blind to order.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadCounts {
    /// Rows met, readable or not.
    pub read: u64,
    pub unreadable: u64,
    /// Records of a preset's layout that are no chat call, such as a trace's other spans.
    pub other_records: u64,
    /// Last rows of files that break off. They are not among those `read`.
    #[serde(default)]
    pub unfinished: u64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub joins: BTreeMap<String, JoinCounts>,
    /// The first unreadable rows, each with its cause.
    pub located: Vec<(Place, String)>,
    /// Things to warn of, with how often and where first.
    notes: BTreeMap<String, (u64, Place)>,
}

impl ReadCounts {
    pub fn count_unreadable(&mut self, place: &Place, cause: String) {
        self.read += 1;
        self.refuse(place, cause);
    }

    /// Makes a row unreadable that is counted as read already.
    pub fn refuse(&mut self, place: &Place, cause: String) {
        self.unreadable += 1;
        self.locate(place.clone(), cause);
    }

    pub fn count_join(&mut self, name: &str, rows: usize, has_match: bool) {
        let counts = match self.joins.get_mut(name) {
            Some(counts) => counts,
            None => self.joins.entry(name.to_owned()).or_default(),
        };
        counts.rows = rows as u64;
        counts.matched += u64::from(has_match);
        counts.unmatched += u64::from(!has_match);
    }

    /// One unfinished row may be the one that is being written. Any more were cut.
    pub fn share_unreadable(&self) -> f64 {
        let cut = self.unfinished.saturating_sub(1);
        (self.unreadable + cut) as f64 / (self.read + cut).max(1) as f64
    }

    fn locate(&mut self, place: Place, cause: String) {
        let at = self.located.partition_point(|(known, _)| *known <= place);
        self.located.insert(at, (place, cause));
        self.located.truncate(LOCATED);
    }

    pub fn note(&mut self, place: &Place, what: &str) {
        self.add_note(what, 1, place);
    }

    fn add_note(&mut self, what: &str, count: u64, place: &Place) {
        match self.notes.get_mut(what) {
            Some((total, first)) => {
                *total += count;
                if place < first {
                    *first = place.clone();
                }
            }
            None => drop(self.notes.insert(what.to_owned(), (count, place.clone()))),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.read += other.read;
        self.unreadable += other.unreadable;
        self.other_records += other.other_records;
        self.unfinished += other.unfinished;
        for (name, other) in other.joins {
            let own = self.joins.entry(name).or_default();
            own.rows = own.rows.max(other.rows);
            own.matched += other.matched;
            own.unmatched += other.unmatched;
        }
        for (place, cause) in other.located {
            self.locate(place, cause);
        }
        for (what, (count, place)) in other.notes {
            self.add_note(&what, count, &place);
        }
    }

    /// The unreadable rows, one to a line, under their count.
    fn describe_unreadable(&self) -> String {
        let mut text = format!("{} of {} rows cannot be read:", self.unreadable, self.read);
        for (place, cause) in &self.located {
            text += &format!("\n  {place}: {cause}");
        }
        if self.unreadable > self.located.len() as u64 {
            text += "\n  ...";
        }
        text
    }

    /// Fails where more than the share `allowed` of the rows is unreadable.
    pub fn check_unreadable(&self, allowed: f64) -> Result<()> {
        if self.unreadable as f64 <= allowed * self.read as f64 {
            return Ok(());
        }
        Err(Error::input(format!(
            "{}\nthat is more than `[log] max_unreadable` ({allowed}) of them; fix the log, or \
             raise the limit to leave them out",
            self.describe_unreadable()
        )))
    }

    pub fn warnings(&self) -> Vec<String> {
        let unreadable = (self.unreadable > 0).then(|| self.describe_unreadable());
        let notes = self.notes.iter().map(|(what, (count, place))| match count {
            1 => format!("{place}: {what}"),
            _ => format!("{place} and {} more: {what}", count - 1),
        });
        unreadable.into_iter().chain(notes).collect()
    }
}
