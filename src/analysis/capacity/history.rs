//! The log's requests, ready to simulate: each with a time, and the work that it took.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::censored::{CensoredFit, Timed};
use super::contention::{self, Overlaps};
use super::imputation;
use super::outlook::Outlook;
use super::queue::{Server, Status};
use super::request::{LoggedRequest, Tokens, population};
use super::tally::HOUR;
use super::traffic::{self, Traffic};
use crate::config::Capacity;
use crate::records::capacity::Speed;
use crate::stats::Bounded;

/// A longer silence is taken as a hole in the log, and does not dilute the figures per day.
pub const LONGEST_LULL: f64 = 24.0 * HOUR;
/// The slowdown is fitted on the busiest run of this many rows.
const ROWS_TO_FIT_ON: usize = 50_000;

pub struct History {
    pub requests: Vec<LoggedRequest>,
    /// The first request's time, from which `times` count.
    pub origin: f64,
    pub times: Vec<f64>,
    /// Each request's service time on production's model with no other slot busy. This is empty if
    /// no row tells.
    pub alone: Vec<f32>,
    /// Each request's token counts. This too is empty if no row tells.
    pub tokens: Vec<Tokens>,
    /// The share of a logged time that is left without contention, on average.
    pub alone_over_logged: f64,
    pub speed: Option<Speed>,
    /// The server that wrote the log.
    pub server: Server,
    pub slowdown: Bounded,
    seed: u64,
}

/// The uses of random numbers. Each has a stream of its own, so that all arms meet the same traffic.
#[derive(Clone, Copy)]
pub enum RandomStream {
    Rounding,
    Imputation,
    Copies,
    Cases,
}

impl History {
    /// `requests` must be in order of time, and not empty.
    pub fn new(
        mut requests: Vec<LoggedRequest>,
        capacity: &Capacity,
        seed: u64,
        level: f64,
    ) -> Self {
        if let Some(step) = capacity.time_step {
            let mut rng = generator(seed, RandomStream::Rounding);
            for request in &mut requests {
                request.time += step * rng.random::<f64>();
            }
            requests.sort_by(|a, b| a.time.total_cmp(&b.time));
        }
        let origin = requests.first().map_or(0.0, |first| first.time);
        let mut history = Self {
            times: requests
                .iter()
                .map(|request| request.time - origin)
                .collect(),
            requests,
            origin,
            alone: Vec::new(),
            tokens: Vec::new(),
            alone_over_logged: 1.0,
            speed: None,
            server: Server {
                slots: capacity.slots,
                max_wait: capacity.max_wait,
                deadline: capacity.deadline,
                slowdown: 0.0,
                cancel_frees_slot: capacity.cancel_frees_slot,
            },
            slowdown: capacity
                .slowdown
                .map_or(contention::UNKNOWN, Bounded::exact),
            seed,
        };
        history.estimate_service_times(capacity, level);
        history
    }

    pub fn generator(&self, stream: RandomStream) -> ChaCha8Rng {
        generator(self.seed, stream)
    }

    pub fn traffic(&self, growth: f64, outlook: Outlook) -> Traffic {
        let grown = |request: &LoggedRequest| request.weight * growth as f32;
        let weights: Vec<f32> = self.requests.iter().map(grown).collect();
        let mut rng = self.generator(RandomStream::Copies);
        traffic::scale(&self.times, &weights, outlook, &mut rng)
    }

    pub fn population(&self) -> f64 {
        population(&self.requests)
    }

    pub fn covered_seconds(&self) -> f64 {
        let gaps = self.times.windows(2).map(|pair| pair[1] - pair[0]);
        gaps.filter(|gap| *gap <= LONGEST_LULL).sum()
    }

    fn estimate_service_times(&mut self, capacity: &Capacity, level: f64) {
        let held: Vec<Option<f32>> = self.requests.iter().map(|r| self.slot_time(r)).collect();
        let cut_short: Vec<bool> = self.requests.iter().map(|r| self.was_cut(r)).collect();
        let shared_slots = !capacity.production_is_hosted;
        let sees_all = shared_slots && self.shows_every_busy_slot(&held);
        if capacity.slowdown.is_none() && sees_all && self.server.slots > 1 {
            self.slowdown = self.fitted_slowdown(&held, &cut_short, level);
        }
        self.server.slowdown = self.slowdown.value;

        let mut alone = held;
        if sees_all && self.server.slowdown > 0.0 {
            self.remove_contention(&mut alone);
        }
        let timed = |row: usize| {
            Some(Timed {
                tokens: Some(self.requests[row].measures.tokens?),
                seconds: alone[row]?,
                cut_short: cut_short[row],
            })
        };
        self.speed = CensoredFit::to((0..alone.len()).filter_map(timed)).speed;
        let mut rng = self.generator(RandomStream::Imputation);
        imputation::complete(&mut alone, &cut_short, &mut rng);
        self.alone = imputation::fill_times(&self.requests, &alone, self.speed, &mut rng);
        self.tokens = imputation::fill_tokens(&self.requests, &self.alone, self.speed, &mut rng);
        if shared_slots && !sees_all && self.server.slowdown > 0.0 && !self.alone.is_empty() {
            self.remove_average_contention();
        }
    }

    /// How long it held a slot. A cancelled one held it from its longest wait to its deadline at least.
    fn slot_time(&self, request: &LoggedRequest) -> Option<f32> {
        let least = self.server.deadline - self.server.max_wait;
        let least = (least > 0.0 && least.is_finite()).then_some(least as f32);
        match request.outcome {
            Some(Status::Rejected) => None,
            Some(Status::Cancelled) => request.measures.service.or(least),
            Some(Status::Served) | None => request.measures.service,
        }
    }

    fn was_cut(&self, request: &LoggedRequest) -> bool {
        let ran_on = |service: f32| {
            !self.server.cancel_frees_slot || f64::from(service) > 1.05 * self.server.deadline
        };
        request.outcome == Some(Status::Cancelled) && !request.measures.service.is_some_and(ran_on)
    }

    /// Whether nearly every request that held a slot is in the log, with its time.
    fn shows_every_busy_slot(&self, held: &[Option<f32>]) -> bool {
        let rows = self.requests.iter().zip(held);
        let busy = rows.filter(|(r, held)| held.is_some() || r.outcome == Some(Status::Served));
        let population: f64 = busy.map(|(request, _)| f64::from(request.weight)).sum();
        held.iter().flatten().count() as f64 > 0.9 * population
    }

    fn overlaps(&self, rows: &[usize], held: &[Option<f32>]) -> Overlaps {
        let times: Vec<f64> = rows.iter().map(|row| self.times[*row]).collect();
        let durations: Vec<f32> = rows.iter().filter_map(|row| held[*row]).collect();
        Overlaps::new(self.server, &times, &durations)
    }

    fn fitted_slowdown(&self, held: &[Option<f32>], cut_short: &[bool], level: f64) -> Bounded {
        let rows = rows_with(held);
        let length = |run: &[usize]| self.times[run[run.len() - 1]] - self.times[run[0]];
        let runs = rows.windows(ROWS_TO_FIT_ON).step_by(ROWS_TO_FIT_ON / 10);
        let busiest = runs.min_by(|a, b| length(a).total_cmp(&length(b)));
        let rows = busiest.unwrap_or(&rows);
        let cut_short: Vec<bool> = rows.iter().map(|row| cut_short[*row]).collect();
        let tokens = rows.iter().map(|row| self.requests[*row].measures.tokens);
        let tokens: Vec<Option<Tokens>> = tokens.collect();
        self.overlaps(rows, held).fit(&cut_short, &tokens, level)
    }

    fn remove_contention(&mut self, held: &mut [Option<f32>]) {
        let rows = rows_with(held);
        let alone = self.overlaps(&rows, held).alone(self.server.slowdown);
        self.alone_over_logged = ratio_of_totals(rows.iter().filter_map(|row| held[*row]), &alone);
        for (row, alone) in rows.into_iter().zip(alone) {
            held[row] = alone.or(held[row].map(|time| time * self.alone_over_logged as f32));
        }
    }

    /// A thinned log does not show who ran beside whom, so every request shrinks alike.
    fn remove_average_contention(&mut self) {
        let Traffic { times, rows } = self.traffic(1.0, Outlook::Expected);
        let durations: Vec<f32> = rows.iter().map(|row| self.alone[*row as usize]).collect();
        let alone = Overlaps::new(self.server, &times, &durations).alone(self.server.slowdown);
        self.alone_over_logged = ratio_of_totals(durations.into_iter(), &alone);
        for time in &mut self.alone {
            *time *= self.alone_over_logged as f32;
        }
        if let Some(speed) = &mut self.speed {
            speed.prefill /= self.alone_over_logged;
            speed.decode /= self.alone_over_logged;
        }
    }
}

fn generator(seed: u64, stream: RandomStream) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(stream as u64);
    rng
}

fn rows_with(held: &[Option<f32>]) -> Vec<usize> {
    (0..held.len()).filter(|row| held[*row].is_some()).collect()
}

fn ratio_of_totals(durations: impl Iterator<Item = f32>, alone: &[Option<f32>]) -> f64 {
    let (mut total_alone, mut total) = (0.0, 0.0);
    for (duration, alone) in durations.zip(alone) {
        if let Some(alone) = alone {
            total_alone += f64::from(*alone);
            total += f64::from(duration);
        }
    }
    if total > 0.0 {
        total_alone / total
    } else {
        1.0
    }
}
