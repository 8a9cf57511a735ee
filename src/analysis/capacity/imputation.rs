//! Service times and token counts for the rows that lack them.
//!
//! A cancelled request ran for some time and needed more, so it draws from the tail beyond that
//! time. Any other row borrows from a row of its own task.

use std::collections::BTreeMap;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use statrs::distribution::{ContinuousCDF, Normal};

use super::request::{LoggedRequest, Tokens};
use super::speed;
use crate::records::capacity::Speed;

/// Lengthens the times that were `cut_short`, by a log-normal curve through all the times.
pub fn complete(alone: &mut [Option<f32>], cut_short: &[bool], rng: &mut ChaCha8Rng) {
    if !cut_short.contains(&true) {
        return;
    }
    let logs = || alone.iter().flatten().map(|time| f64::from(*time).ln());
    let count = logs().count() as f64;
    let mean = logs().sum::<f64>() / count;
    let deviation = (logs().map(|log| (log - mean).powi(2)).sum::<f64>() / count).sqrt();
    let curve = Normal::new(mean, deviation).ok();
    let cut = alone.iter_mut().zip(cut_short).filter(|(_, cut)| **cut);
    for time in cut.filter_map(|(time, _)| time.as_mut()) {
        let drawn = curve.map(|curve| {
            let beyond = curve.sf(f64::from(*time).ln()) * rng.random::<f64>();
            curve.inverse_cdf(1.0 - beyond.max(1e-9)).exp() as f32
        });
        *time = drawn.unwrap_or_default().max(*time * 1.01);
    }
}

/// Gives every row a time, or none at all where no row has one.
pub fn fill_times(
    requests: &[LoggedRequest],
    alone: &[Option<f32>],
    speed: Option<Speed>,
    rng: &mut ChaCha8Rng,
) -> Vec<f32> {
    let mut donors = Donors::new(requests, |row| alone[row].is_some());
    let filled = |(row, request): (usize, &LoggedRequest)| {
        alone[row].or_else(|| {
            let donor = donors.draw(request, rng)?;
            let sizes = request.measures.tokens.zip(requests[donor].measures.tokens);
            let ratio = speed.zip(sizes).map_or(1.0, |(speed, (own, other))| {
                speed::seconds(speed, own) / speed::seconds(speed, other)
            });
            Some(alone[donor]? * ratio as f32)
        })
    };
    let times: Option<Vec<f32>> = requests.iter().enumerate().map(filled).collect();
    times.unwrap_or_default()
}

/// Gives every row token counts, or none at all where no row has any. With a `speed`, borrowed
/// counts are scaled to the row's own time.
pub fn fill_tokens(
    requests: &[LoggedRequest],
    alone: &[f32],
    speed: Option<Speed>,
    rng: &mut ChaCha8Rng,
) -> Vec<Tokens> {
    let mut donors = Donors::new(requests, |row| requests[row].measures.tokens.is_some());
    let filled = |(row, request): (usize, &LoggedRequest)| {
        request.measures.tokens.or_else(|| {
            let donor = donors.draw(request, rng)?;
            let tokens = requests[donor].measures.tokens?;
            let ratio = speed.map_or(1.0, |_| alone[row] / alone[donor]);
            Some(Tokens {
                prompt: tokens.prompt * ratio,
                completion: tokens.completion * ratio,
            })
        })
    };
    let tokens: Option<Vec<Tokens>> = requests.iter().enumerate().map(filled).collect();
    tokens.unwrap_or_default()
}

/// The rows to borrow from, as in hot-deck imputation: by task, with the running total of weights.
struct Donors<'a, F> {
    requests: &'a [LoggedRequest],
    can_give: F,
    by_task: BTreeMap<Option<u16>, Vec<(f64, u32)>>,
}

impl<'a, F: Fn(usize) -> bool> Donors<'a, F> {
    fn new(requests: &'a [LoggedRequest], can_give: F) -> Self {
        Self {
            requests,
            can_give,
            by_task: BTreeMap::new(),
        }
    }

    /// Draws from the request's own task by weight, or from any task if its own has no donor.
    fn draw(&mut self, request: &LoggedRequest, rng: &mut ChaCha8Rng) -> Option<usize> {
        let among = |wanted: &dyn Fn(&LoggedRequest) -> bool| {
            let rows = self.requests.iter().enumerate();
            let donors = rows.filter(|(row, donor)| wanted(donor) && (self.can_give)(*row));
            let running = donors.scan(0.0, |total, (row, donor)| {
                *total += f64::from(donor.weight);
                Some((*total, row as u32))
            });
            running.collect::<Vec<_>>()
        };
        let donors = self.by_task.entry(request.task).or_insert_with(|| {
            let own = among(&|donor| donor.task == request.task);
            if own.is_empty() {
                among(&|_| true)
            } else {
                own
            }
        });
        let point = donors.last()?.0 * rng.random::<f64>();
        let (_, row) = donors.get(donors.partition_point(|(total, _)| *total < point))?;
        Some(*row as usize)
    }
}
