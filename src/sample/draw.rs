//! One stratum's draw: the rows with the smallest keys, and the weights that follow.
//!
//! The result depends only on the set of rows offered, so draws over parts of a log merge exactly.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};

/// See [`crate::records::draw_key`].
pub type Key = [u8; 32];

/// What is known of all a stratum's rows, drawn or not.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub rows: u64,
    pub least_probability: f64,
    /// In millionths of a request: a sum of floats would depend on the order of the rows.
    #[serde(default)]
    pub requests: u128,
}

pub fn requests_for(probability: f64) -> u128 {
    u128::from((1e6 / probability) as u64)
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            rows: 0,
            least_probability: 1.0,
            requests: 0,
        }
    }
}

impl Tally {
    /// Counts a row that had this chance of being logged.
    pub fn count(&mut self, probability: f64) {
        self.rows += 1;
        self.requests += requests_for(probability);
        self.least_probability = self.least_probability.min(probability);
    }

    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.requests += other.requests;
        self.least_probability = self.least_probability.min(other.least_probability);
    }
}

/// The one row that stands for all copies of an id.
pub trait Drawn {
    fn copies(&self) -> u64;
    /// Takes in further copies. The result must not depend on which came first.
    fn join(&mut self, other: Self);
}

#[derive(Debug, Clone, PartialEq)]
pub struct Draw<T> {
    /// Apart from the offers, so that a thread can count rows without sharing anything.
    pub tally: Tally,
    take: usize,
    pub kept: BTreeMap<Key, T>,
    /// Copies of drawn ids that another stratum kept.
    pub ceded: u64,
}

impl<T: Drawn> Draw<T> {
    /// `usize::MAX` takes every row.
    pub fn new(take: usize) -> Self {
        Self {
            tally: Tally::default(),
            take,
            kept: BTreeMap::new(),
            ceded: 0,
        }
    }

    /// No key above this can be drawn any more. It only ever falls.
    pub fn bar(&self) -> Key {
        match self.kept.last_key_value() {
            Some((key, _)) if self.kept.len() >= self.take => *key,
            _ => [u8::MAX; 32],
        }
    }

    /// Offers a row, which the caller also counts in `tally`.
    pub fn offer(&mut self, key: Key, row: T) {
        if key > self.bar() {
            return;
        }
        match self.kept.entry(key) {
            Entry::Vacant(place) => drop(place.insert(row)),
            Entry::Occupied(mut place) => place.get_mut().join(row),
        }
        if self.kept.len() > self.take {
            self.kept.pop_last();
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.tally.merge(other.tally);
        for (key, row) in other.kept {
            self.offer(key, row);
        }
    }

    /// Leaves the draw that a smaller `take` would have been.
    pub fn truncate(&mut self, take: usize) {
        while self.kept.len() > take {
            self.kept.pop_last();
        }
    }

    /// Gives up a drawn id whose case belongs to another stratum. Its rows here become repeats.
    pub fn cede(&mut self, key: &Key) {
        self.ceded += self.kept.remove(key).map_or(0, |row| row.copies());
    }

    pub fn weights(&self) -> Weights {
        let sampled = self.kept.len() as u64;
        let copies = self.ceded + self.kept.values().map(T::copies).sum::<u64>();
        let rows = self.tally.rows as f64;
        let rows_per_case = rows / copies.max(1) as f64;
        Weights {
            sampled,
            repeated: copies - sampled,
            stratum_rows: rows * sampled as f64 / copies.max(1) as f64,
            max_weight: rows_per_case / self.tally.least_probability,
            rows_per_case,
        }
    }
}

/// What a finished draw's cases stand for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Weights {
    pub sampled: u64,
    /// Further copies of drawn ids.
    pub repeated: u64,
    /// The stratum's rows, scaled by the share of distinct ids among the drawn copies.
    pub stratum_rows: f64,
    pub max_weight: f64,
    rows_per_case: f64,
}

impl Weights {
    /// The weight of a case that had this chance of being logged.
    pub fn of(&self, probability: f64) -> f64 {
        self.rows_per_case / probability
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A number of copies, and the least of their contents.
    impl Drawn for (u64, u8) {
        fn copies(&self) -> u64 {
            self.0
        }

        fn join(&mut self, other: Self) {
            *self = (self.0 + other.0, self.1.min(other.1));
        }
    }

    fn draw_of(take: usize, rows: &[(u8, u8)]) -> Draw<(u64, u8)> {
        let mut draw = Draw::new(take);
        for (id, content) in rows {
            draw.tally.count(if *content == 0 { 0.1 } else { 0.5 });
            draw.offer([*id; 32], (1, *content));
        }
        draw
    }

    #[test]
    fn weights_discount_repeats_and_undo_thinned_logging() {
        // Ids 1 and 2 are drawn, in three copies: six rows stand for four distinct ones.
        let weights = draw_of(2, &[(9, 0), (1, 1), (2, 1), (1, 1), (7, 1), (8, 1)]).weights();
        assert_eq!((weights.sampled, weights.repeated), (2, 1));
        assert_eq!(weights.stratum_rows, 4.0);
        assert_eq!((weights.of(0.5), weights.max_weight), (4.0, 20.0));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn parts_in_any_order_merge_to_the_smallest_keys(
            rows in prop::collection::vec((0..30u8, 0..4u8), 0..60),
            take in 1..12usize,
            part in 1..20usize,
        ) {
            let mut merged = Draw::new(take);
            for rows in rows.chunks(part).rev() {
                merged.merge(draw_of(take, rows));
            }
            prop_assert_eq!(&merged, &draw_of(take, &rows));

            let ids: BTreeSet<u8> = rows.iter().map(|row| row.0).collect();
            let expected = ids.into_iter().take(take).map(|id| {
                let copies = || rows.iter().filter(|row| row.0 == id).map(|row| row.1);
                (id, copies().count() as u64, copies().min())
            });
            let drawn = merged.kept.iter().map(|(key, row)| (key[0], row.0, Some(row.1)));
            prop_assert_eq!(drawn.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
        }
    }
}
