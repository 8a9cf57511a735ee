//! Today's model, simulated beside what the log says happened.

use indexmap::IndexMap;

use super::history::History;
use super::outlook::Outlook;
use super::queue::{self, Status};
use super::request::LoggedRequest;
use super::service_time::ServiceTimes;
use super::tally::{self, Counts};
use super::traffic::Traffic;
use super::workload::Workload;
use crate::config::Capacity;
use crate::records::LOGGED;
use crate::records::capacity::{Backtest, BacktestFigure, BacktestMeasure as Measure};
use crate::stats::Bounded;

/// A share may be off by a point and a quarter of itself, and never by more than five points.
fn share_tolerance(observed: f64) -> f64 {
    (0.01 + 0.25 * observed).min(0.05)
}

/// Each quantile of latency, and the share of itself by which it may be off.
const LATENCIES: [(Measure, f64, f64); 2] = [(Measure::P50, 0.5, 0.15), (Measure::P95, 0.95, 0.25)];

/// Simulates today's model on the server that wrote the log, whatever the what-ifs.
///
/// There is no backtest where the log has neither outcomes nor latencies.
pub fn run(
    capacity: &Capacity,
    history: &History,
    traffic: &Traffic,
    service_times: &ServiceTimes<'_>,
) -> Option<Backtest> {
    let tells = |it: &&LoggedRequest| it.outcome.is_some() || it.measures.latency.is_some();
    history.requests.iter().find(tells)?;
    let mut todays = std::iter::once(LOGGED).chain(capacity.production.as_deref());
    let workload = todays.find_map(|arm| Workload::new(arm, history, &[], service_times).ok())?;
    let jobs = workload.jobs(traffic, Outlook::Expected, history.server.deadline);
    let completions = queue::simulate(history.server, &traffic.times, &jobs);

    let request = |arrival: usize| &history.requests[traffic.rows[arrival] as usize];
    let counts = |arrivals: std::ops::Range<usize>| {
        let (mut observed, mut simulated) = (Counts::default(), Counts::default());
        for arrival in arrivals {
            if let Some(outcome) = request(arrival).outcome {
                observed.add(outcome);
                simulated.add(completions[arrival].outcome);
            }
        }
        (observed.total() > 0.0).then_some([observed, simulated])
    };
    let mut figures = IndexMap::new();
    let mut add = |measure, [observed, simulated]: [f64; 2], tolerance| {
        figures.insert(
            measure,
            BacktestFigure {
                observed,
                simulated,
                tolerance,
            },
        );
    };
    if let Some(both) = counts(0..completions.len()) {
        let [served, rejected, cancelled] = [Status::Served, Status::Rejected, Status::Cancelled]
            .map(|status| both.map(|counts| counts.share(status)));
        add(Measure::Served, served, share_tolerance(both[0].overflow()));
        add(Measure::Rejected, rejected, share_tolerance(rejected[0]));
        add(Measure::Cancelled, cancelled, share_tolerance(cancelled[0]));
    }
    let hours = tally::by_hour(&traffic.times, history.origin);
    if let Some(both) = counts(hours[tally::busiest(&hours)].1.clone()) {
        let overflow = both.map(|counts| counts.overflow());
        let tolerance = 2.0 * share_tolerance(overflow[0]);
        add(Measure::BusiestHourOverflow, overflow, tolerance);
    }
    let waits = history.server.max_wait > 0.0;
    let logged = (0..completions.len()).filter_map(|at| logged_latency(request(at), waits));
    let mut logged: Vec<f32> = logged.collect();
    let served = completions.iter().filter(|it| it.outcome == Status::Served);
    let mut simulated: Vec<f32> = served.map(|it| it.latency).collect();
    for (measure, at, tolerance) in LATENCIES {
        if let Some(observed) = tally::quantile(&mut logged, at) {
            let simulated = tally::quantile(&mut simulated, at).unwrap_or_default();
            add(measure, [observed, simulated], tolerance * observed);
        }
    }
    let good = figures.values().all(BacktestFigure::fits);
    (!figures.is_empty()).then_some(Backtest { good, figures })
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

/// How far the backtest was from the log. Every range makes room for the same error.
#[derive(Debug, Clone, Copy)]
pub struct BacktestError<'a>(pub Option<&'a Backtest>);

impl BacktestError<'_> {
    pub fn overflow(self, overflow: Bounded) -> Bounded {
        let served = self.figure(Measure::Served);
        shifted(overflow, served.map(|it| it.simulated - it.observed))
    }

    pub fn busiest_hour_overflow(self, overflow: Bounded) -> Bounded {
        let hour = self.figure(Measure::BusiestHourOverflow);
        shifted(overflow, hour.map(|it| it.observed - it.simulated))
    }

    pub fn latency(self, measure: Measure, latency: Bounded) -> Bounded {
        let figure = self.figure(measure).filter(|figure| figure.simulated > 0.0);
        latency.covering(latency * figure.map_or(1.0, |f| f.observed / f.simulated))
    }

    fn figure(self, measure: Measure) -> Option<BacktestFigure> {
        self.0?.figures.get(&measure).copied()
    }
}

fn shifted(share: Bounded, by: Option<f64>) -> Bounded {
    let [low, high] = [share.low, share.high].map(|end| (end + by.unwrap_or(0.0)).clamp(0.0, 1.0));
    share.covering(Bounded::between(low, share.value, high))
}
