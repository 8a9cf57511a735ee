//! What each arm would do to the production queue and the bill.
//!
//! `read` takes every request from the log, and `history` works out what each took. `traffic` turns
//! them into arrivals, `workload` into an arm's jobs, and `queue` runs those. `simulation` does so at both
//! ends of every doubt, `past` checks the method against the log, and `forecaster` draws the conclusions.

mod backtest;
mod bill;
mod censored;
mod contention;
mod forecaster;
mod gates;
mod history;
mod imputation;
mod llama_bench;
mod memory;
mod notes;
mod quantile_bounds;
mod queue;
mod read;
mod replayed;
mod request;
mod service_time;
mod simulation;
mod speed;
mod spread;
mod tally;
mod traffic;
mod workload;

#[cfg(test)]
mod tests;

use indexmap::IndexSet;

use crate::config::{Capacity, Config};
use crate::records::LOGGED;
use crate::records::capacity::{Backtest, Demand, Forecast, Queueing};
use crate::scoring::TaskOutcomes;
use crate::util::error::{Error, Result};
use backtest::BacktestError;
use forecaster::Forecaster;
pub use gates::{add_to, without_arrivals};
use history::History;
use queue::Server;
pub use read::{Arrivals, read};
use replayed::Replayed;
use service_time::ServiceTimes;
use simulation::Scenario;
use spread::Outlook;
use tally::{HOUR, SamplingError};
use traffic::Traffic;
use workload::Workload;

/// `outcomes` may be empty: an arm that was not replayed is timed by its speed on the log's tokens.
pub fn forecast(
    config: &Config,
    capacity: &Capacity,
    arrivals: Arrivals,
    outcomes: &[TaskOutcomes<'_>],
) -> Result<Forecast> {
    let growth = capacity.what_if.growth.unwrap_or(1.0);
    let history = history_of(arrivals.requests, config, capacity, growth)?;
    let replay = |(task, name): (usize, &String)| {
        let own = outcomes.iter().find(|outcomes| outcomes.task.name == *name);
        own.map(|own| Replayed::new(config, capacity, &history, task, own))
            .transpose()
    };
    let replays: Vec<_> = config
        .tasks
        .keys()
        .enumerate()
        .map(replay)
        .collect::<Result<_>>()?;
    let carry = capacity
        .production
        .as_ref()
        .and_then(|arm| replayed::carry(&replays, arm));
    let service_times = service_time::of_arms(config, capacity, &history, carry)?;

    let as_logged = history.traffic(1.0, Outlook::Expected);
    let fit = backtest(capacity, &history, &as_logged, &service_times);
    let expected = if growth == 1.0 {
        as_logged
    } else {
        history.traffic(growth, Outlook::Expected)
    };
    let scenario = scenario(config, capacity, &history, &expected, fit.as_ref())?;
    let mut forecast = Forecast {
        fit: fit.clone(),
        traffic: Demand {
            rows: history.requests.len() as u64,
            requests: history.population() * growth,
            hours: history.covered_seconds() / HOUR,
            growth,
        },
        server: describe(scenario.server, &history),
        logged_speed: history.speed,
        max_overflow: capacity.max_overflow,
        gpu_memory: capacity.gpu_memory,
        warnings: arrivals.warnings,
        caveats: [arrivals.notes, notes::on_the_log(capacity, &history)].concat(),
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
    for arm in arms_to_try(config, capacity, &history) {
        forecaster.add(arm, &mut forecast)?;
    }
    match forecast.not_simulated.get(LOGGED) {
        Some(reason) if forecast.arms.is_empty() => Err(Error::input(reason).at(&capacity.place)),
        _ => Ok(forecast),
    }
}

fn history_of(
    requests: Vec<request::LoggedRequest>,
    config: &Config,
    capacity: &Capacity,
    growth: f64,
) -> Result<History> {
    if request::population(&requests) * growth.max(1.0) > read::MOST_REQUESTS {
        return Err(read::too_many());
    }
    Ok(History::new(
        requests,
        capacity,
        config.seed,
        config.compare.level,
    ))
}

/// Today's model, the arms that are compared, and any other that has a speed and is no part of those.
fn arms_to_try<'a>(
    config: &'a Config,
    capacity: &Capacity,
    history: &History,
) -> IndexSet<&'a str> {
    let compared = config
        .compare
        .reference
        .iter()
        .chain(&config.compare.candidates);
    let wholes = compared.clone().chain(&config.skipped_candidates);
    let parts = wholes.flat_map(|name| config.leaves(&config.arms[name]));
    let mut covered: Vec<&String> = parts.map(|arm| &arm.name).collect();
    covered.extend(
        capacity
            .production
            .iter()
            .filter(|_| !history.alone.is_empty()),
    );
    let with_speed = config.arms.values().filter(|arm| arm.hardware.has_speed());
    let others = with_speed
        .map(|arm| &arm.name)
        .filter(|name| !covered.contains(name));
    std::iter::once(LOGGED)
        .chain(compared.chain(others).map(String::as_str))
        .collect()
}

/// On the server that wrote the log, whatever the what-ifs.
fn backtest(
    capacity: &Capacity,
    history: &History,
    traffic: &Traffic,
    service_times: &ServiceTimes<'_>,
) -> Option<Backtest> {
    let tells = |request: &request::LoggedRequest| {
        request.outcome.is_some() || request.measures.latency.is_some()
    };
    if !history.requests.iter().any(tells) {
        return None;
    }
    let mut todays = std::iter::once(LOGGED).chain(capacity.production.as_deref());
    let workload = todays.find_map(|arm| Workload::new(arm, history, &[], service_times).ok())?;
    let jobs = workload.jobs(traffic, Outlook::Expected, history.server.deadline);
    let completions = queue::simulate(history.server, &traffic.times, &jobs);
    backtest::compare(history, traffic, &completions)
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
    let has_copies = history
        .requests
        .iter()
        .any(|request| request.weight * growth as f32 > 1.0);
    let other_traffic = has_copies
        .then(|| [Outlook::Best, Outlook::Worst].map(|outlook| history.traffic(growth, outlook)));
    if other_traffic
        .iter()
        .flatten()
        .chain([expected])
        .any(|traffic| traffic.times.is_empty())
    {
        return Err(Error::input(
            "no request is left at this `growth`; raise it",
        ));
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

fn describe(server: Server, history: &History) -> Queueing {
    let if_finite = |seconds: f64| seconds.is_finite().then_some(seconds);
    Queueing {
        slots: server.slots,
        max_wait: if_finite(server.max_wait),
        deadline: if_finite(server.deadline),
        slowdown: server.slowdown,
        slowdown_at_worst: history.slowdown.high,
    }
}
