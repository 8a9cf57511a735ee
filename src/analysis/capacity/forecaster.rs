//! Simulates one arm, and finds the range of each gated figure and whether it can be trusted.

use indexmap::IndexSet;

use super::bill::CostModel;
use super::gated::{GateFigure, Simulated, Unreliable};
use super::memory;
use super::queue::Status;
use super::replayed::Replayed;
use super::service_time::ServiceTimes;
use super::simulation::{Scenario, Simulation};
use super::tally::HOUR;
use super::workload::Workload;
use crate::config::{Capacity, CapacityGate, Config, Log};
use crate::records::LOGGED;
use crate::records::capacity::{ArmForecast, Gauge, Range, Ranges};
use crate::stats::Bounded;
use crate::util::error::Result;

/// A shorter log says too little about a whole day.
const FEWEST_HOURS_FOR_A_DAY: f64 = 12.0;

pub struct Forecaster<'a> {
    pub config: &'a Config,
    pub capacity: &'a Capacity,
    pub scenario: &'a Scenario<'a>,
    /// The share of the traffic whose rows have no time.
    pub untimed: f64,
    pub replays: &'a [Option<Replayed<'a>>],
    pub service_times: &'a ServiceTimes<'a>,
}

impl Forecaster<'_> {
    pub fn add(&self, arm: &str, simulated: &mut Simulated) -> Result<()> {
        let Simulated { forecast, gated } = simulated;
        let (config, capacity, history) = (self.config, self.capacity, self.scenario.history);
        let is_gated = config.compare.candidates.iter().any(|name| name == arm);
        let is_gated = is_gated && !capacity.gates.is_empty();
        let workload = match Workload::new(arm, history, self.replays, self.service_times) {
            Ok(workload) => workload,
            Err(reason) => {
                if is_gated {
                    gated.insert(
                        arm.to_owned(),
                        GateFigure::unknown(capacity, Unreliable::NotSimulated(reason.clone())),
                    );
                }
                forecast.not_simulated.insert(arm.to_owned(), reason);
                return Ok(());
            }
        };
        let costs = CostModel::new(arm, config, capacity, history, self.replays)?;
        let is_today = self.scenario.server == history.server && forecast.traffic.growth == 1.0;
        let simulation = self
            .scenario
            .run(&workload, &costs, arm == LOGGED && is_today);
        let summary = self.summarize(arm, &workload, &simulation);
        if workload.is_replayed() && workload.uncovered() > 0.0 {
            forecast.caveats.push(format!(
                "{:.1}% of the traffic is in no task that `{arm}` was replayed on, and is taken \
                 to stay with today's model",
                100.0 * workload.uncovered()
            ));
        }
        if is_gated {
            let of_arm = self.unreliable(arm, &workload, &summary);
            let figure = |gate: &CapacityGate| {
                let range = self.figure(gate.measure, &simulation);
                let unreliable = of_arm.clone().or_else(|| self.unreliable_for(gate));
                GateFigure {
                    range,
                    unreliable: unreliable.or(range.is_none().then_some(Unreliable::NothingServed)),
                }
            };
            gated.insert(arm.to_owned(), capacity.gates.iter().map(figure).collect());
        }
        forecast.arms.insert(arm.to_owned(), summary);
        Ok(())
    }

    fn figure(&self, gauge: Gauge, simulation: &Simulation) -> Option<Bounded> {
        let cost = |requests: f64| Some(simulation.bill.cost_per_request? * requests);
        match gauge {
            Gauge::P95 => simulation.figures.p95_with_cancelled,
            Gauge::Overflow => Some(simulation.figures.overflow),
            Gauge::BusiestHourOverflow => Some(simulation.figures.busiest_hour_overflow),
            Gauge::CostPerDay => cost(self.scenario.requests_per_day),
            Gauge::CostPerThousand => cost(1000.0),
        }
    }

    fn summarize(
        &self,
        arm: &str,
        workload: &Workload<'_>,
        simulation: &Simulation,
    ) -> ArmForecast {
        let figures = simulation.figures;
        let per_day = self.figure(Gauge::CostPerDay, simulation);
        let per_thousand = self.figure(Gauge::CostPerThousand, simulation);
        let value = |figure: Option<Bounded>| Some(figure?.value);
        let sources: IndexSet<&str> = workload.used.iter().map(|(_, c)| c.describe()).collect();
        let target = self.capacity.max_overflow;
        ArmForecast {
            timing: Vec::from_iter(sources).join("; "),
            estimate: workload
                .used
                .iter()
                .any(|(_, service_time)| service_time.is_estimate()),
            speed: match workload.used[..] {
                [(_, service_time)] => service_time.speed(),
                _ => None,
            },
            served: simulation.counts.share(Status::Served),
            rejected: simulation.counts.share(Status::Rejected),
            cancelled: simulation.counts.share(Status::Cancelled),
            overflow: figures.overflow.value,
            mean_wait: simulation.mean_wait,
            p50: value(figures.p50),
            p95: value(figures.p95),
            busiest_hour: simulation.hours[simulation.busiest_hour].clone(),
            hosted_per_day: simulation.bill.hosted.clone(),
            cost_per_day: value(per_day),
            cost_per_thousand: value(per_thousand),
            ranges: Ranges {
                overflow: figures.overflow.into(),
                busiest_hour_overflow: figures.busiest_hour_overflow.into(),
                p50: figures.p50.map(Range::from),
                p95: figures.p95.map(Range::from),
                hosted_per_day: simulation.bill.hosted_per_day.into(),
                cost_per_day: per_day.map(Range::from),
                cost_per_thousand: per_thousand.map(Range::from),
            },
            fewest_slots: target.map(|target| self.scenario.fewest_slots(workload, target)),
            memory: memory::fit(self.config, self.capacity, arm, self.scenario.server.slots),
            hours: simulation.hours.clone(),
        }
    }

    fn unreliable(
        &self,
        arm: &str,
        workload: &Workload<'_>,
        summary: &ArmForecast,
    ) -> Option<Unreliable> {
        let log = self.capacity.log.as_ref().or(self.config.log.as_ref());
        let most = log.map_or(Log::DEFAULT_LOSS, |log| log.max_left_out);
        // With a deadline, the worst case has the unknown requests run until they are cancelled.
        let unbounded = self.scenario.server.deadline.is_infinite();
        let mut replays = self.replays.iter().flatten();
        Some(
            if self.scenario.backtest_error.0.is_some_and(|fit| !fit.good) {
                Unreliable::PoorFit
            } else if self.untimed > most {
                Unreliable::Untimed
            } else if !self.config.skipped_tasks.is_empty() {
                Unreliable::SkippedTasks
            } else if !workload.is_replayed() {
                Unreliable::NotReplayed
            } else if replays.any(|task| task.answers_of(arm).is_none()) {
                Unreliable::TaskUnanswered
            } else if workload.uncovered() > most {
                Unreliable::Uncovered
            } else if summary
                .memory
                .is_some_and(|memory| memory.fits == Some(false))
            {
                Unreliable::OutOfMemory
            } else if unbounded && workload.lacks_answers() {
                Unreliable::UntimedAnswers
            } else if unbounded && workload.unseen() > 0.05 {
                Unreliable::TooFewCases
            } else {
                return None;
            },
        )
    }

    fn unreliable_for(&self, gate: &CapacityGate) -> Option<Unreliable> {
        let hours = self.scenario.history.covered_seconds() / HOUR;
        match gate.measure {
            Gauge::P95 if gate.at_most >= self.scenario.server.deadline => {
                Some(Unreliable::BeyondDeadline)
            }
            Gauge::CostPerDay if hours < FEWEST_HOURS_FOR_A_DAY => Some(Unreliable::ShortLog),
            _ => None,
        }
    }
}
