//! Shares and quantiles of one simulation, with the noise that a log of its length leaves in them.

use super::queue::{Completion, Status};
use crate::records::capacity::Hour;
use crate::stats::{Bounded, clopper_pearson};

pub const HOUR: f64 = 3600.0;
/// Trouble comes in rare, long episodes, so a log that was lucky also looks steadier than it is.
/// With this many times the variance, upper bounds hold at their level on queues of known answer.
const SKEW_ALLOWANCE: f64 = 2.5;

/// The number of requests with each [`Status`].
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Counts([f64; 3]);

/// What sets a figure's sampling error: the confidence level, and the share of the simulated
/// traffic that was really logged.
#[derive(Debug, Clone, Copy)]
pub struct SamplingError {
    pub level: f64,
    pub logged_share: f64,
}

impl Counts {
    pub fn of(completions: &[Completion]) -> Self {
        let mut counts = Self::default();
        for completion in completions {
            counts.add(completion.outcome);
        }
        counts
    }

    pub fn add(&mut self, outcome: Status) {
        self.0[outcome as usize] += 1.0;
    }

    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    pub fn share(&self, outcome: Status) -> f64 {
        self.0[outcome as usize] / self.total().max(f64::MIN_POSITIVE)
    }

    pub fn overflow(&self) -> f64 {
        self.share(Status::Rejected) + self.share(Status::Cancelled)
    }
}

impl SamplingError {
    pub fn overflow(&self, completions: &[Completion]) -> Bounded {
        let (share, cases) = self.share_of(completions, |completion| {
            completion.outcome != Status::Served
        });
        let (low, high) = clopper_pearson(share * cases, cases, self.level);
        Bounded::between(low, share, high)
    }

    /// A quantile of the latency of the requests that `counts` picks.
    pub fn latency(
        &self,
        completions: &[Completion],
        counts: fn(Status) -> bool,
        at: f64,
    ) -> Option<Bounded> {
        let picked = completions.iter().filter(|it| counts(it.outcome));
        let in_order: Vec<f32> = picked.map(|it| it.latency).collect();
        let mut latencies = in_order.clone();
        let value = quantile(&mut latencies, at)?;
        let (_, cases) = self.share_of(&in_order, |latency| f64::from(*latency) > value);
        let (low, high) = clopper_pearson(at * cases, cases, self.level);
        // If every request could have fallen short of the true quantile, none of them bounds it.
        let high = match at.powf(cases) > 1.0 - self.level {
            true => f64::INFINITY,
            false => quantile(&mut latencies, high)?,
        };
        Some(Bounded::between(
            quantile(&mut latencies, low)?,
            value,
            high,
        ))
    }

    /// The share, and the number of independent requests that would pin it down as well.
    ///
    /// Neighbours in a queue share their luck, so the noise is read from batches of them. Taking
    /// differences between successive batches leaves out the rise and fall of the day.
    fn share_of<T>(&self, items: &[T], holds: impl Fn(&T) -> bool) -> (f64, f64) {
        let share = |items: &[T]| {
            items.iter().filter(|item| holds(item)).count() as f64 / items.len().max(1) as f64
        };
        let variance_from = |size: usize| {
            let batches: Vec<f64> = items.chunks_exact(size).map(share).collect();
            let steps = batches.windows(2).map(|pair| (pair[1] - pair[0]).powi(2));
            let count = batches.len() as f64;
            steps.sum::<f64>() / (2.0 * (count - 1.0) * count).max(1.0)
        };
        // Short batches miss a long memory, and long ones are few.
        let root = items.len().isqrt().max(1);
        let variance = variance_from(root).max(variance_from(3 * root));
        let whole = share(items);
        let logged = items.len() as f64 * self.logged_share.min(1.0);
        let cases = match variance > 0.0 {
            true => logged.min(whole * (1.0 - whole) / variance),
            false => logged,
        };
        (whole, (cases / SKEW_ALLOWANCE).max(1.0))
    }
}

/// The least value that the share `at` of the values does not exceed.
pub fn quantile(values: &mut [f32], at: f64) -> Option<f64> {
    let last = values.len().checked_sub(1)?;
    let rank = ((at * values.len() as f64).ceil() as usize).saturating_sub(1);
    let (_, value, _) = values.select_nth_unstable_by(rank.min(last), f32::total_cmp);
    Some(to_microseconds(f64::from(*value)))
}

pub fn mean_wait(completions: &[Completion]) -> Option<f64> {
    let admitted = || completions.iter().filter(|it| it.admitted);
    let total: f64 = admitted()
        .map(|completion| f64::from(completion.wait))
        .sum();
    let count = admitted().count();
    (count > 0).then(|| to_microseconds(total / count as f64))
}

/// Drops the digits that only single precision put there.
fn to_microseconds(seconds: f64) -> f64 {
    (seconds * 1e6).round() / 1e6
}

/// The positions of the ascending `times` in each hour of UTC that has any. They count from `origin`.
pub fn by_hour(times: &[f64], origin: f64) -> Vec<(f64, std::ops::Range<usize>)> {
    let hour_of = |time: f64| ((origin + time) / HOUR).floor();
    let mut hours = Vec::new();
    let mut first = 0;
    while let Some(&time) = times.get(first) {
        let hour = hour_of(time);
        let end = first + times[first..].partition_point(|time| hour_of(*time) <= hour);
        hours.push((hour * HOUR, first..end));
        first = end;
    }
    hours
}

pub fn hour(start: f64, completions: &[Completion]) -> Hour {
    let counts = Counts::of(completions);
    Hour {
        start: jiff::Timestamp::from_second(start as i64).unwrap_or_default(),
        requests: completions.len() as u64,
        served: counts.share(Status::Served),
        rejected: counts.share(Status::Rejected),
        cancelled: counts.share(Status::Cancelled),
        overflow: counts.overflow(),
    }
}

/// The first of the hours with the most arrivals.
pub fn busiest(hours: &[(f64, std::ops::Range<usize>)]) -> usize {
    let most = (0..hours.len())
        .rev()
        .max_by_key(|hour| hours[*hour].1.len());
    most.unwrap_or_default()
}
