//! The rows that are lost because they share an id with an unlike row.

use serde::{Deserialize, Serialize};

use super::draw::{Draw, Key};
use super::drawn_row::DrawnRow;

/// Rows by one byte of their key. An id on a great many rows is seldom drawn, but stands out here.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct IdCounts(Vec<u64>);

impl IdCounts {
    const BUCKETS: usize = 256;

    /// The draw goes by a key's first bytes, so the last is as good as random.
    fn bucket(key: &Key) -> usize {
        key[31].into()
    }

    pub fn count(&mut self, key: &Key) {
        self.0.resize(Self::BUCKETS, 0);
        self.0[Self::bucket(key)] += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(own, other)| *own += other);
    }

    /// The rows of ids that were not drawn, and have far more copies than chance could give a bucket.
    fn crowded<'a>(&self, drawn: impl Iterator<Item = (&'a Key, &'a DrawnRow)>) -> u64 {
        let (mut buckets, mut copies) = (self.0.clone(), Vec::new());
        buckets.resize(Self::BUCKETS, 0);
        for (key, row) in drawn {
            let bucket = &mut buckets[Self::bucket(key)];
            *bucket = bucket.saturating_sub(row.copies);
            copies.push(row.copies);
        }
        let median = |all: &mut Vec<u64>| {
            all.sort_unstable();
            all.get(all.len() / 2).copied().unwrap_or(0)
        };
        let usual = median(&mut buckets);
        // A log that was shipped twice fills every bucket in steps of two.
        let most = 2 * usual + 10 * median(&mut copies) + 10;
        buckets
            .iter()
            .filter(|rows| **rows > most)
            .map(|rows| rows - usual)
            .sum()
    }
}

/// The share of a task's rows that no case stands for, since another row has their id.
pub fn share_of_unlike_copies<'a>(
    draws: impl Iterator<Item = &'a Draw<DrawnRow>> + Clone,
    ids: &IdCounts,
) -> f64 {
    let rows: u64 = draws.clone().map(|draw| draw.tally.rows).sum();
    let among_drawn = |draw: &Draw<DrawnRow>| {
        let unlike = draw.kept.values().filter(|row| row.copies_differ);
        let lost = draw.ceded + unlike.map(|row| row.copies - 1).sum::<u64>();
        let weights = draw.weights();
        draw.tally.rows as f64 * lost as f64 / (weights.sampled + weights.repeated).max(1) as f64
    };
    let crowded = ids.crowded(draws.clone().flat_map(|draw| &draw.kept));
    ((draws.map(among_drawn).sum::<f64>() + crowded as f64) / rows.max(1) as f64).min(1.0)
}
