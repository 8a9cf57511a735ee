//! Today's model, simulated beside what the log says happened.

use indexmap::IndexMap;

use super::history::History;
use super::queue::{Completion, Status};
use super::request::LoggedRequest;
use super::spread::Spread;
use super::tally::{self, Counts};
use super::traffic::Traffic;
use crate::records::capacity::{Backtest, BacktestFigure};

/// A share may be off by a point and a quarter of itself, and never by more than five points.
fn share_tolerance(observed: f64) -> f64 {
    (0.01 + 0.25 * observed).min(0.05)
}

/// Each quantile of latency, and the share of itself by which it may be off.
const LATENCIES: [(&str, f64, f64); 2] = [("p50", 0.5, 0.15), ("p95", 0.95, 0.25)];

/// None where the log has neither outcomes nor latencies.
pub fn compare(
    history: &History,
    traffic: &Traffic,
    completions: &[Completion],
) -> Option<Backtest> {
    let request = |arrival: usize| &history.requests[traffic.rows[arrival] as usize];
    let counts = |arrivals: std::ops::Range<usize>| {
        let (mut observed, mut simulated) = (Counts::default(), Counts::default());
        for arrival in arrivals {
            if let Some(outcome) = request(arrival).outcome {
                observed.add(outcome, 1.0);
                simulated.add(completions[arrival].outcome, 1.0);
            }
        }
        (observed.total() > 0.0).then_some((observed, simulated))
    };
    let mut figures = IndexMap::new();
    let mut add = |name: &str, observed: f64, simulated: f64, tolerance: f64| {
        let compared = BacktestFigure {
            observed,
            simulated,
            tolerance,
        };
        figures.insert(name.to_owned(), compared);
    };
    if let Some((observed, simulated)) = counts(0..completions.len()) {
        let overflow_tolerance = share_tolerance(observed.overflow());
        let served = [observed, simulated].map(|counts| counts.share(Status::Served));
        add("served", served[0], served[1], overflow_tolerance);
        for (name, outcome) in [
            ("rejected", Status::Rejected),
            ("cancelled", Status::Cancelled),
        ] {
            let share = observed.share(outcome);
            add(
                name,
                share,
                simulated.share(outcome),
                share_tolerance(share),
            );
        }
    }
    let hours = tally::by_hour(&traffic.times, history.origin);
    if let Some((observed, simulated)) = counts(hours[tally::busiest(&hours)].1.clone()) {
        let (observed, simulated) = (observed.overflow(), simulated.overflow());
        add(
            "busiest_hour_overflow",
            observed,
            simulated,
            2.0 * share_tolerance(observed),
        );
    }

    let waits = history.server.max_wait > 0.0;
    let logged =
        (0..completions.len()).filter_map(|arrival| logged_latency(request(arrival), waits));
    let mut logged: Vec<f32> = logged.collect();
    let served = completions
        .iter()
        .filter(|completion| completion.outcome == Status::Served);
    let mut simulated: Vec<f32> = served.map(|completion| completion.latency).collect();
    for (name, at, tolerance) in LATENCIES {
        if let Some(observed) = tally::quantile(&mut logged, at) {
            let simulated = tally::quantile(&mut simulated, at).unwrap_or_default();
            add(name, observed, simulated, tolerance * observed);
        }
    }
    (!figures.is_empty()).then(|| Backtest {
        good: figures.values().all(BacktestFigure::fits),
        figures,
    })
}

/// Where nobody waits, a served request's model time is its latency.
fn logged_latency(request: &LoggedRequest, waits: bool) -> Option<f32> {
    let measures = request.measures;
    match request.outcome {
        Some(Status::Served) => measures.latency.or(measures.service.filter(|_| !waits)),
        Some(Status::Rejected | Status::Cancelled) => None,
        None => measures.latency,
    }
}

/// What the simulation got wrong about the past. Every range makes room for the same mistake.
#[derive(Debug, Clone, Copy)]
pub struct BacktestError<'a>(pub Option<&'a Backtest>);

impl BacktestError<'_> {
    pub fn overflow(self, overflow: Spread) -> Spread {
        let missed = self
            .figure("served")
            .map(|served| served.simulated - served.observed);
        shifted(overflow, missed.unwrap_or_default())
    }

    pub fn busiest_hour_overflow(self, overflow: Spread) -> Spread {
        let hour = self.figure("busiest_hour_overflow");
        shifted(
            overflow,
            hour.map_or(0.0, |hour| hour.observed - hour.simulated),
        )
    }

    pub fn latency(self, name: &str, latency: Spread) -> Spread {
        let figure = self.figure(name).filter(|figure| figure.simulated > 0.0);
        latency.covering(latency * figure.map_or(1.0, |f| f.observed / f.simulated))
    }

    fn figure(self, name: &str) -> Option<BacktestFigure> {
        self.0?.figures.get(name).copied()
    }
}

fn shifted(share: Spread, by: f64) -> Spread {
    let moved = |end: f64| (end + by).clamp(0.0, 1.0);
    share.covering(Spread::between(
        moved(share.low),
        share.value,
        moved(share.high),
    ))
}
