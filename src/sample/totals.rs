//! Where a scan's rows went. Merging is exact, and blind to order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::copies::IdCounts;
use super::draw::requests_for;
use super::fields::SeenFields;
use crate::chat::Unusable;
use crate::ingest::ReadCounts;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub counts: ReadCounts,
    pub filtered_out: u64,
    pub in_no_task: u64,
    /// In the unit of [`Traffic`].
    #[serde(default)]
    requests_in_no_task: u128,
    /// Every row that `[log]` kept; those left out here are the ones whose task cannot be told.
    pub kept: Traffic,
    /// Rows of a stream that go by their number in it, which another part's stream has too.
    #[serde(skip)]
    pub numbered_in_stream: u64,
    pub period: Option<[f64; 2]>,
    pub fields: SeenFields,
    /// In the config's order.
    pub tasks: Vec<Traffic>,
}

/// Rows, and how much of the traffic behind them cannot be replayed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub rows: u64,
    pub left_out: BTreeMap<String, u64>,
    /// As [`requests_for`] counts them.
    requests: u128,
    requests_left_out: u128,
    /// Lost rows whose chance of being logged depends on the answer that they lost.
    #[serde(default)]
    unweighed: u64,
    /// The lost rows whose stratum is known.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lost_in: BTreeMap<String, u64>,
    #[serde(default)]
    pub ids: IdCounts,
}

impl Traffic {
    pub fn count(&mut self, probability: f64, left_out: Option<&str>) {
        self.rows += 1;
        if let Some(reason) = left_out {
            *self.left_out.entry(reason.to_owned()).or_default() += 1;
        }
        // A call that failed in production has no answer that a candidate must match.
        if left_out != Some(Unusable::FAILED) {
            self.requests += requests_for(probability);
            self.requests_left_out += left_out.map_or(0, |_| requests_for(probability));
        }
    }

    /// Such a row is taken to weigh as much as the others do on average.
    pub fn count_unweighed(&mut self, reason: &str) {
        self.rows += 1;
        *self.left_out.entry(reason.to_owned()).or_default() += 1;
        self.unweighed += u64::from(reason != Unusable::FAILED);
    }

    /// The share that is left out, and the commonest reason.
    pub fn loss(&self) -> (f64, &str) {
        let reasons = self
            .left_out
            .iter()
            .filter(|(why, _)| *why != Unusable::FAILED);
        let commonest = reasons.max_by_key(|(_, rows)| **rows);
        commonest.map_or((0.0, ""), |(why, _)| {
            let answered = self.rows - self.left_out.get(Unusable::FAILED).unwrap_or(&0);
            let (weighed, unweighed) = (
                self.share(self.requests_left_out),
                self.unweighed as f64 / answered as f64,
            );
            (weighed + (1.0 - weighed) * unweighed, why)
        })
    }

    fn share(&self, requests: u128) -> f64 {
        requests as f64 / self.requests.max(1) as f64
    }

    /// Such as `failed call: 3, redacted: 1`.
    pub fn reasons(&self) -> String {
        let reasons = self.left_out.iter();
        let reasons: Vec<_> = reasons
            .map(|(why, rows)| format!("{why}: {rows}"))
            .collect();
        reasons.join(", ")
    }

    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.ids.merge(&other.ids);
        self.unweighed += other.unweighed;
        for (stratum, rows) in other.lost_in {
            *self.lost_in.entry(stratum).or_default() += rows;
        }
        self.requests += other.requests;
        self.requests_left_out += other.requests_left_out;
        for (reason, rows) in other.left_out {
            *self.left_out.entry(reason).or_default() += rows;
        }
    }
}

impl Totals {
    pub fn new(tasks: usize) -> Self {
        Self {
            tasks: vec![Traffic::default(); tasks],
            ..Self::default()
        }
    }

    /// Whether rows were kept, and not one can be replayed.
    pub fn is_all_left_out(&self) -> bool {
        let is_lost = |traffic: &Traffic| traffic.left_out.values().sum::<u64>() == traffic.rows;
        self.kept.rows > 0 && self.in_no_task == 0 && self.tasks.iter().all(is_lost)
    }

    pub fn count_in_no_task(&mut self, probability: f64) {
        self.kept.count(probability, None);
        self.in_no_task += 1;
        self.requests_in_no_task += requests_for(probability);
    }

    pub fn share_in_no_task(&self) -> f64 {
        // A stored part may have only the count, and each row stands for one request at least.
        let at_least = u128::from(self.in_no_task) * requests_for(1.0);
        self.kept.share(self.requests_in_no_task.max(at_least))
    }

    pub fn see_time(&mut self, time: f64) {
        let [first, last] = self.period.get_or_insert([time, time]);
        (*first, *last) = (first.min(time), last.max(time));
    }

    pub fn merge(&mut self, other: Self) {
        self.counts.merge(other.counts);
        self.filtered_out += other.filtered_out;
        self.in_no_task += other.in_no_task;
        self.requests_in_no_task += other.requests_in_no_task;
        self.numbered_in_stream += other.numbered_in_stream;
        self.kept.merge(other.kept);
        for time in other.period.into_iter().flatten() {
            self.see_time(time);
        }
        self.fields.merge(other.fields);
        for (task, other) in self.tasks.iter_mut().zip(other.tasks) {
            task.merge(other);
        }
    }
}
