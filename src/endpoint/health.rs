//! Tells a server that has died from a few requests that it cannot answer.

use std::time::{Duration, Instant};

use super::fault::FaultKind;

/// Fewer failing requests than this say nothing about the server.
const FEWEST_FAILING: u64 = 3;
/// So many do, however many were answered before.
const ENOUGH_FAILING: u64 = 16;
const ENOUGH_TIMEOUTS: u64 = 6;
/// An endpoint that has refused so many requests, and taken none, is set up wrongly.
const ENOUGH_REJECTIONS: u64 = 20;

#[derive(Default)]
pub struct Health {
    /// Answers so far, those from the cache included.
    known_good: u64,
    rejected: u64,
    /// Counts the answers from the server. Each one ends an outage.
    period: u64,
    outage: Option<Outage>,
}

/// The faults since the last answer.
struct Outage {
    since: Instant,
    requests: u64,
    timeouts: u64,
}

/// The period in which a request last failed, so that its retries count once.
#[derive(Default)]
pub struct LastFailure(Option<u64>);

impl Health {
    pub fn answered(&mut self) {
        self.known_good += 1;
        self.period += 1;
        self.outage = None;
    }

    pub fn answered_from_cache(&mut self) {
        self.known_good += 1;
    }

    /// Counts a refusal for good, and says whether the endpoint seems to refuse everything.
    pub fn rejected(&mut self) -> bool {
        self.rejected += 1;
        self.known_good == 0 && self.rejected >= ENOUGH_REJECTIONS
    }

    /// Counts a passing fault, and says for how long the server itself has seemed dead.
    pub fn failed(&mut self, kind: FaultKind, last: &mut LastFailure) -> Option<Duration> {
        let outage = self.outage.get_or_insert_with(|| Outage {
            since: Instant::now(),
            requests: 0,
            timeouts: 0,
        });
        outage.requests += u64::from(last.0.replace(self.period) != Some(self.period));
        outage.timeouts += u64::from(kind == FaultKind::TimedOut);
        // A resumed run asks only what failed before, so the failures are weighed against the rest.
        let many = (self.known_good / 10).clamp(FEWEST_FAILING, ENOUGH_FAILING);
        let hangs = outage.requests >= FEWEST_FAILING && outage.timeouts >= ENOUGH_TIMEOUTS;
        let is_dead = kind == FaultKind::Unreachable || outage.requests >= many || hangs;
        is_dead.then(|| outage.since.elapsed())
    }
}
