//! What each arm would do to the production queue and its cost.
//!
//! `read` takes every request from the log, and `history` works out each one's service time.
//! `traffic` turns them into arrivals, `workload` into an arm's jobs, and `queue` runs those.
//! `simulation` does so in the best, the expected and the worst case, `backtest` checks the method
//! against the log, and `forecaster` gathers the figures.

mod backtest;
mod bill;
mod caveats;
mod censored;
mod contention;
mod forecaster;
mod gated;
mod history;
mod imputation;
mod llama_bench;
mod memory;

mod outlook;
mod quantile_bounds;
mod queue;
mod read;
mod replayed;
mod request;
mod service_time;
mod simulation;
mod speed;
mod tally;
mod traffic;
mod workload;

#[cfg(test)]
mod tests;

use indexmap::IndexSet;

use crate::config::{Capacity, Config};
use crate::records::LOGGED;
use crate::records::capacity::{Backtest, Demand, Forecast, Queueing};
use crate::scoring::TaskScores;
use crate::util::error::{Error, Result};
use backtest::BacktestError;
use forecaster::Forecaster;
pub use gated::{GateFigure, Simulated, Unreliable, without_arrivals};
use history::History;
use outlook::Outlook;
use queue::Server;
pub use read::{Arrivals, read};
use replayed::Replayed;
use simulation::Scenario;
use tally::{HOUR, SamplingError};
use traffic::Traffic;

/// `outcomes` may be empty: an arm that was not replayed is timed by its speed on the log's tokens.
pub fn forecast(
    config: &Config,
    capacity: &Capacity,
    arrivals: Arrivals,
    outcomes: &[TaskScores<'_>],
) -> Result<Simulated> {
    let growth = capacity.what_if.growth.unwrap_or(1.0);
    if request::population(&arrivals.requests) * growth.max(1.0) > read::MOST_REQUESTS {
        return Err(read::too_many());
    }
    let (seed, level) = (config.seed, config.compare.level);
    let history = History::new(arrivals.requests, capacity, seed, level);
    let mut replays = Vec::new();
    for (task, name) in config.tasks.keys().enumerate() {
        let own = outcomes.iter().find(|outcomes| outcomes.task.name == *name);
        let replay = own.map(|own| Replayed::new(config, capacity, &history, task, own));
        replays.push(replay.transpose()?);
    }
    let production = capacity.production.as_ref();
    let time_ratio = production.and_then(|arm| replayed::logged_over_replayed(&replays, arm));
    let service_times = service_time::of_arms(config, capacity, &history, time_ratio)?;

    let as_logged = history.traffic(1.0, Outlook::Expected);
    let fit = backtest::run(capacity, &history, &as_logged, &service_times);
    let expected = match growth {
        1.0 => as_logged,
        _ => history.traffic(growth, Outlook::Expected),
    };
    let scenario = scenario(config, capacity, &history, &expected, fit.as_ref())?;
    let forecast = Forecast {
        fit: fit.clone(),
        traffic: Demand {
            rows: history.requests.len() as u64,
            requests: history.population() * growth,
            hours: history.covered_seconds() / HOUR,
            growth,
        },
        server: Queueing {
            slots: scenario.server.slots,
            max_wait: Some(scenario.server.max_wait).filter(|it| it.is_finite()),
            deadline: Some(scenario.server.deadline).filter(|it| it.is_finite()),
            slowdown: scenario.server.slowdown,
            slowdown_at_worst: history.slowdown.high,
        },
        logged_speed: history.speed,
        max_overflow: capacity.max_overflow,
        gpu_memory: capacity.gpu_memory,
        warnings: arrivals.warnings,
        caveats: caveats::on_the_log(&arrivals.oddities, capacity, &history),
        ..Forecast::default()
    };
    let forecaster = Forecaster {
        config,
        capacity,
        scenario: &scenario,
        untimed: arrivals.untimed,
        replays: &replays,
        service_times: &service_times,
    };
    let mut simulated = Simulated {
        forecast,
        gated: Default::default(),
    };
    for arm in arms_to_try(config, capacity, &history) {
        forecaster.add(arm, &mut simulated)?;
    }
    let forecast = &simulated.forecast;
    match forecast.not_simulated.get(LOGGED) {
        Some(reason) if forecast.arms.is_empty() => Err(Error::input(reason).at(&capacity.place)),
        _ => Ok(simulated),
    }
}

/// Today's model, the arms that are compared, and any other that has a speed and is no part of those.
fn arms_to_try<'a>(
    config: &'a Config,
    capacity: &Capacity,
    history: &History,
) -> IndexSet<&'a str> {
    let compare = &config.compare;
    let compared = compare.reference.iter().chain(&compare.candidates);
    let wholes = compared.clone().chain(&config.skipped_candidates);
    let parts = wholes.flat_map(|name| config.leaves(&config.arms[name]));
    let mut covered: Vec<&String> = parts.map(|arm| &arm.name).collect();
    if !history.alone.is_empty() {
        covered.extend(&capacity.production);
    }
    let mut names = IndexSet::from([LOGGED]);
    names.extend(compared.map(String::as_str));
    for (name, arm) in &config.arms {
        if arm.hardware.has_speed() && !covered.contains(&name) {
            names.insert(name);
        }
    }
    names
}

fn scenario<'a>(
    config: &Config,
    capacity: &Capacity,
    history: &'a History,
    expected: &'a Traffic,
    fit: Option<&'a Backtest>,
) -> Result<Scenario<'a>> {
    let (what_if, today) = (capacity.what_if, history.server);
    let growth = what_if.growth.unwrap_or(1.0);
    let mut requests = history.requests.iter();
    let has_copies = requests.any(|request| request.weight * growth as f32 > 1.0);
    let other_traffic = has_copies
        .then(|| [Outlook::Best, Outlook::Worst].map(|outlook| history.traffic(growth, outlook)));
    let is_empty = |traffic: &Traffic| traffic.times.is_empty();
    if is_empty(expected) || other_traffic.iter().flatten().any(is_empty) {
        let message = "no request is left at this `growth`; raise it";
        return Err(Error::input(message));
    }
    let days = history.covered_seconds().max(1.0) / (24.0 * HOUR);
    Ok(Scenario {
        history,
        server: Server {
            slots: what_if.slots.unwrap_or(today.slots),
            max_wait: what_if.max_wait.unwrap_or(today.max_wait),
            deadline: what_if.deadline.unwrap_or(today.deadline),
            ..today
        },
        requests_per_day: history.population() * growth / days,
        expected,
        other_traffic,
        sampling_error: SamplingError {
            level: config.compare.level,
            logged_share: history.requests.len() as f64 / expected.times.len() as f64,
        },
        backtest_error: BacktestError(fit),
    })
}
