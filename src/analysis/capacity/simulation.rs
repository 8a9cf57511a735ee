//! One arm on the what-if server: simulated as expected, at best and at worst.

use super::backtest::BacktestError;
use super::bill::{Bill, CostModel};
use super::history::History;
use super::outlook::Outlook;
use super::queue::{self, Completion, Job, Server, Status};
use super::tally::{self, Counts, SamplingError};
use super::traffic::Traffic;
use super::workload::Workload;
use crate::config::MOST_SLOTS;
use crate::records::capacity::{BacktestMeasure as Measure, FewestSlots, Hour};
use crate::stats::Bounded;

/// The server and the traffic that every arm is simulated on.
pub struct Scenario<'a> {
    pub history: &'a History,
    pub server: Server,
    pub requests_per_day: f64,
    pub expected: &'a Traffic,
    /// The best and the worst case of the traffic, where the log does not give every arrival.
    pub other_traffic: Option<[Traffic; 2]>,
    pub sampling_error: SamplingError,
    pub backtest_error: BacktestError<'a>,
}

/// The figures that have a range.
#[derive(Debug, Clone, Copy)]
pub struct Figures {
    pub overflow: Bounded,
    pub busiest_hour_overflow: Bounded,
    pub p50: Option<Bounded>,
    pub p95: Option<Bounded>,
    /// The p95 with each cancelled request at the deadline, so that losing the slow ones is no gain.
    pub p95_with_cancelled: Option<Bounded>,
}

pub struct Simulation {
    pub counts: Counts,
    pub mean_wait: Option<f64>,
    pub hours: Vec<Hour>,
    pub busiest_hour: usize,
    pub figures: Figures,
    pub bill: Bill,
}

impl Scenario<'_> {
    /// `as_logged` is for today's model on today's traffic and server, whose times have the true
    /// slowdown in them whatever it is.
    pub fn run(
        &self,
        workload: &Workload<'_>,
        costs: &CostModel<'_>,
        as_logged: bool,
    ) -> Simulation {
        let simulate = |outlook: Outlook| {
            let server = match as_logged {
                true => self.server,
                false => self.server_at(outlook),
            };
            let jobs = self.jobs(workload, outlook);
            queue::simulate(server, &self.traffic(outlook).times, &jobs)
        };
        let completions = simulate(Outlook::Expected);
        let mut figures = self.figures(self.expected, &completions);
        if !as_logged || self.other_traffic.is_some() {
            for outlook in [Outlook::Best, Outlook::Worst] {
                figures = figures.covering(self.figures(self.traffic(outlook), &simulate(outlook)));
            }
        }
        let hours = tally::by_hour(&self.expected.times, self.history.origin);
        let served = costs.served_mix(self.history, self.expected, &completions);
        Simulation {
            counts: Counts::of(&completions),
            mean_wait: tally::mean_wait(&completions),
            busiest_hour: tally::busiest(&hours),
            hours: hours
                .into_iter()
                .map(|(start, at)| tally::hour(start, &completions[at]))
                .collect(),
            bill: costs.bill(&served, figures.overflow, self.requests_per_day),
            figures,
        }
    }

    pub fn fewest_slots(&self, workload: &Workload<'_>, target: f64) -> FewestSlots {
        let search = |outlook: Outlook, from: usize| {
            let (times, jobs) = (&self.traffic(outlook).times, self.jobs(workload, outlook));
            first_that_suffices(from, |slots| {
                let server = Server {
                    slots,
                    ..self.server_at(outlook)
                };
                let completions = queue::simulate(server, times, &jobs);
                let overflow = self
                    .backtest_error
                    .overflow(self.sampling_error.overflow(&completions));
                let queued =
                    |completion: &Completion| !completion.admitted || completion.wait > 0.0;
                match outlook.of(overflow) <= target {
                    true => Some(true),
                    false => completions.iter().any(queued).then_some(false),
                }
            })
        };
        let slots = search(Outlook::Expected, 1);
        FewestSlots {
            slots,
            at_worst: slots.and_then(|slots| search(Outlook::Worst, slots)),
        }
    }

    fn traffic(&self, outlook: Outlook) -> &Traffic {
        match (outlook, &self.other_traffic) {
            (Outlook::Best, Some([best, _])) => best,
            (Outlook::Worst, Some([_, worst])) => worst,
            _ => self.expected,
        }
    }

    fn jobs(&self, workload: &Workload<'_>, outlook: Outlook) -> Vec<Job> {
        workload.jobs(self.traffic(outlook), outlook, self.server.deadline)
    }

    fn server_at(&self, outlook: Outlook) -> Server {
        Server {
            slowdown: outlook.of(self.history.slowdown),
            ..self.server
        }
    }

    fn figures(&self, traffic: &Traffic, completions: &[Completion]) -> Figures {
        let (sampling, backtest) = (self.sampling_error, self.backtest_error);
        let hours = tally::by_hour(&traffic.times, self.history.origin);
        let busiest = &completions[hours[tally::busiest(&hours)].1.clone()];
        let latency = |measure: Measure, counts: fn(Status) -> bool, at: f64| {
            Some(backtest.latency(measure, sampling.latency(completions, counts, at)?))
        };
        let served = |outcome| outcome == Status::Served;
        let p95 = latency(Measure::P95, served, 0.95);
        Figures {
            overflow: backtest.overflow(sampling.overflow(completions)),
            busiest_hour_overflow: backtest.busiest_hour_overflow(sampling.overflow(busiest)),
            p50: latency(Measure::P50, served, 0.5),
            p95,
            p95_with_cancelled: match self.server.deadline.is_finite() {
                true => latency(Measure::P95, |outcome| outcome != Status::Rejected, 0.95),
                false => p95,
            },
        }
    }
}

impl Figures {
    fn covering(self, other: Self) -> Self {
        // An outlook in which nothing is served puts no bound on latency.
        let latency = |own: Option<Bounded>, other: Option<Bounded>| {
            Some(own?.covering(other.unwrap_or(Bounded::exact(f64::INFINITY))))
        };
        Self {
            overflow: self.overflow.covering(other.overflow),
            busiest_hour_overflow: self
                .busiest_hour_overflow
                .covering(other.busiest_hour_overflow),
            p50: latency(self.p50, other.p50),
            p95: latency(self.p95, other.p95),
            p95_with_cancelled: latency(self.p95_with_cancelled, other.p95_with_cancelled),
        }
    }
}

/// `suffices` is none once more slots would change nothing.
///
/// Slots that slow each other down can make things worse past some number, so the search goes up
/// in small steps, and halves only the last of them.
fn first_that_suffices(from: usize, suffices: impl Fn(usize) -> Option<bool>) -> Option<usize> {
    let (mut too_few, mut enough) = (from - 1, from);
    while !suffices(enough)? {
        if enough == MOST_SLOTS {
            return None;
        }
        too_few = enough;
        enough = (enough + enough.div_ceil(4)).min(MOST_SLOTS);
    }
    while enough - too_few > 1 {
        let middle = too_few.midpoint(enough);
        match suffices(middle) {
            Some(true) => enough = middle,
            _ => too_few = middle,
        }
    }
    Some(enough)
}
