//! Slots that slow each other down: how much, and what a logged request would have taken alone.

use statrs::distribution::{ContinuousCDF, Normal};

use super::censored::{CensoredFit, Timed};
use super::queue::{self, Job, Server};
use super::request::Tokens;
use crate::stats::Bounded;

/// The slowdown of slots that share one processor. Nothing worse is assumed without evidence.
const FULLY_SHARED: f64 = 1.0;
const MOST_SLOWDOWN: f64 = 3.0;
/// Standard errors by which concurrency must lengthen requests before any slowdown is believed.
const CONVINCING: f64 = 2.0;

/// The range of the slowdown where the log cannot show it.
pub const UNKNOWN: Bounded = Bounded {
    low: 0.0,
    value: 0.0,
    high: FULLY_SHARED,
};

/// When each request of a log held its slot.
pub struct Overlaps {
    /// Starts and ends in order of time, each with its request.
    events: Vec<(f64, Event, u32)>,
    requests: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    End,
    Start,
}

impl Overlaps {
    /// Replays the logged durations, which have any slowdown in them already.
    pub fn new(server: Server, times: &[f64], durations: &[f32]) -> Self {
        let as_logged = Server {
            slowdown: 0.0,
            cancel_frees_slot: false,
            ..server
        };
        let jobs: Vec<Job> = durations.iter().copied().map(Job::single).collect();
        let completions = queue::simulate(as_logged, times, &jobs);
        let mut events = Vec::with_capacity(2 * times.len());
        for (request, completion) in completions
            .iter()
            .enumerate()
            .filter(|(_, completion)| completion.admitted)
        {
            let start = times[request] + f64::from(completion.wait);
            let duration = f64::from(durations[request]);
            events.push((start, Event::Start, request as u32));
            // A hair early, so that rounding cannot make it overlap the request that follows it.
            events.push((start + duration * (1.0 - 1e-5), Event::End, request as u32));
        }
        events.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        Self {
            events,
            requests: times.len(),
        }
    }

    /// The seconds that each request would have taken alone. None for one that got no slot.
    pub fn alone(&self, slowdown: f64) -> Vec<Option<f32>> {
        let mut alone = vec![None; self.requests];
        let mut started = vec![0.0; self.requests];
        let (mut now, mut progress, mut busy) = (0.0, 0.0, 0_usize);
        for &(time, event, request) in &self.events {
            progress += (time - now) / queue::stretch(slowdown, busy);
            now = time;
            let request = request as usize;
            if event == Event::Start {
                started[request] = progress;
                busy += 1;
            } else {
                alone[request] = Some((progress - started[request]) as f32);
                busy = busy.saturating_sub(1);
            }
        }
        alone
    }

    /// The slowdown at which the time alone no longer depends on the concurrency at the start.
    ///
    /// Only the start is looked at, because a long request overlaps with more others by being long.
    pub fn fit(&self, cut_short: &[bool], tokens: &[Option<Tokens>], level: f64) -> Bounded {
        let concurrency = self.concurrency_at_start();
        let score =
            |slowdown: f64| {
                let alone = self.alone(slowdown);
                let timed = |at: usize| {
                    let seconds = alone[at].filter(|time| *time > 0.0)?;
                    let timed = Timed {
                        tokens: tokens[at],
                        seconds,
                        cut_short: cut_short[at],
                    };
                    Some((concurrency[at], timed))
                };
                let requests = (0..self.requests).filter_map(timed);
                let fitted = CensoredFit::to(requests.clone().map(|(_, request)| request));
                standard_score(requests.filter_map(|(concurrency, request)| {
                    Some((concurrency, fitted.excess(request)?))
                }))
            };
        let value = match score(0.0) > CONVINCING {
            true => falls_to(&score, 0.0).unwrap_or(MOST_SLOWDOWN),
            false => 0.0,
        };
        let high = falls_to(&score, -Normal::standard().inverse_cdf(level));
        let high = high.unwrap_or(MOST_SLOWDOWN);
        let ceiling = if value > 0.0 { high } else { FULLY_SHARED };
        Bounded::between(value, value, high.min(ceiling))
    }

    fn concurrency_at_start(&self) -> Vec<f64> {
        let mut concurrency = vec![0.0; self.requests];
        let mut busy = 0.0;
        for &(_, event, request) in &self.events {
            if event == Event::Start {
                concurrency[request as usize] = busy;
            }
            busy += if event == Event::Start { 1.0 } else { -1.0 };
        }
        concurrency
    }
}

/// The least slowdown at which a falling score is down to the target.
fn falls_to(score: &impl Fn(f64) -> f64, target: f64) -> Option<f64> {
    if score(0.0) <= target {
        return Some(0.0);
    }
    let (mut low, mut high) = (0.0, MOST_SLOWDOWN);
    if score(high) > target {
        return None;
    }
    for _ in 0..12 {
        let middle = f64::midpoint(low, high);
        match score(middle) > target {
            true => low = middle,
            false => high = middle,
        }
    }
    Some(high)
}

/// The correlation of the pairs, in standard errors.
fn standard_score(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    // Times that are all alike differ by rounding, which must not pass for a signal.
    const NOISE_FLOOR: f64 = 1e-4;
    let [mut count, mut x, mut y, mut xx, mut xy, mut yy] = [0.0; 6];
    for (one, other) in pairs {
        count += 1.0;
        x += one;
        y += other;
        xx += one * one;
        xy += one * other;
        yy += other * other;
    }
    let spread = (xx - x * x / count) * (yy - y * y / count + NOISE_FLOOR * count);
    match spread > 0.0 {
        true => (xy - x * y / count) / spread.sqrt() * count.sqrt(),
        false => 0.0,
    }
}
