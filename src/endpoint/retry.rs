//! The one retry policy.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

use super::fault::{Fault, FaultKind};

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_secs(2));
/// Rate limits are mostly per minute, so the waits for one must add up to about that.
const THROTTLED_FACTOR: u32 = 4;
/// Each of these has cost a whole `timeout`.
const MOST_TIMEOUTS: u32 = 4;
const LEAST_LOADING_TIME: Duration = Duration::from_secs(120);
const LOADING_PAUSE: Duration = Duration::from_millis(100);

/// A server that asks for a longer wait than this ends the run.
pub const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// The attempts that one request has left.
pub struct Retries {
    retries: usize,
    delays: ExponentialBackoff,
    timeouts: u32,
    longest_load: Duration,
    loading_since: Option<Instant>,
}

impl Retries {
    /// Waiting for a model to load uses up no retry, and may take as long as a request.
    pub fn new(retries: usize, timeout: Duration) -> Self {
        Self {
            retries,
            delays: BACKOFF.with_jitter().with_max_times(retries).build(),
            timeouts: 0,
            longest_load: timeout.max(LEAST_LOADING_TIME),
            loading_since: None,
        }
    }

    /// How long to wait before the next attempt, if there is to be one.
    pub fn after(&mut self, fault: &Fault) -> Option<Duration> {
        if fault.kind == FaultKind::Loading {
            let since = self.loading_since.get_or_insert_with(Instant::now);
            let pause = fault.wait.unwrap_or_default().max(LOADING_PAUSE);
            return (since.elapsed() < self.longest_load).then_some(pause);
        }
        self.loading_since = None;
        self.timeouts += u32::from(fault.kind == FaultKind::TimedOut);
        let delay = self
            .delays
            .next()
            .filter(|_| self.timeouts < MOST_TIMEOUTS)?;
        Some(match fault.wait {
            Some(wait) => wait.max(delay),
            None => delay * factor(fault.kind),
        })
    }

    /// How long a server may stay dead: as long as a request's retries take at the least.
    pub fn longest_outage(&self, kind: FaultKind) -> Duration {
        let total: Duration = BACKOFF.with_max_times(self.retries).build().sum();
        total * factor(kind)
    }
}

fn factor(kind: FaultKind) -> u32 {
    match kind {
        FaultKind::Throttled => THROTTLED_FACTOR,
        _ => 1,
    }
}
