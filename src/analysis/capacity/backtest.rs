//! Today's model, simulated beside what the log says happened.

use indexmap::IndexMap;

use super::history::History;
use super::queue::{Completion, Status};
use super::request::LoggedRequest;
use super::spread::Spread;
use super::tally::{self, Counts};
use super::traffic::Traffic;
use crate::records::capacity::{Backtest, BacktestFigure, BacktestMeasure as Measure};

/// A share may be off by a point and a quarter of itself, and never by more than five points.
fn share_tolerance(observed: f64) -> f64 {
    (0.01 + 0.25 * observed).min(0.05)
}

/// Each quantile of latency, and the share of itself by which it may be off.
const LATENCIES: [(Measure, f64, f64); 2] = [(Measure::P50, 0.5, 0.15), (Measure::P95, 0.95, 0.25)];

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
    let mut add = |measure: Measure, observed: f64, simulated: f64, tolerance: f64| {
        let compared = BacktestFigure {
            observed,
            simulated,
            tolerance,
        };
        figures.insert(measure, compared);
    };
    if let Some((observed, simulated)) = counts(0..completions.len()) {
        let overflow_tolerance = share_tolerance(observed.overflow());
        let served = [observed, simulated].map(|counts| counts.share(Status::Served));
        add(Measure::Served, served[0], served[1], overflow_tolerance);
        for (measure, outcome) in [
            (Measure::Rejected, Status::Rejected),
            (Measure::Cancelled, Status::Cancelled),
        ] {
            let share = observed.share(outcome);
            add(
                measure,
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
            Measure::BusiestHourOverflow,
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
    for (measure, at, tolerance) in LATENCIES {
        if let Some(observed) = tally::quantile(&mut logged, at) {
            let simulated = tally::quantile(&mut simulated, at).unwrap_or_default();
            add(measure, observed, simulated, tolerance * observed);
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
            .figure(Measure::Served)
            .map(|served| served.simulated - served.observed);
        shifted(overflow, missed.unwrap_or_default())
    }

    pub fn busiest_hour_overflow(self, overflow: Spread) -> Spread {
        let hour = self.figure(Measure::BusiestHourOverflow);
        shifted(
            overflow,
            hour.map_or(0.0, |hour| hour.observed - hour.simulated),
        )
    }

    pub fn latency(self, measure: Measure, latency: Spread) -> Spread {
        let figure = self.figure(measure).filter(|figure| figure.simulated > 0.0);
        latency.covering(latency * figure.map_or(1.0, |f| f.observed / f.simulated))
    }

    fn figure(self, measure: Measure) -> Option<BacktestFigure> {
        self.0?.figures.get(&measure).copied()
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
