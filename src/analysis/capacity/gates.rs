//! Decides `[[capacity.gates]]` on the range of each figure.

use super::spread::Spread;
use crate::config::{Capacity, CapacityGate, Config};
use crate::records::capacity::{Forecast, GateFinding};
use crate::records::report::{GateResult, Report, Verdict};

/// A `doubt` is a reason why the range itself cannot be trusted, either way.
pub fn decide(gate: &CapacityGate, figure: Option<Spread>, doubt: Option<&str>) -> GateFinding {
    let undecided = |reason: &str| (GateResult::Inconclusive, Some(reason.to_owned()));
    let (result, reason) = match (figure, doubt) {
        (_, Some(doubt)) => undecided(doubt),
        (None, None) => undecided("no request got a slot"),
        (Some(figure), None) if figure.high <= gate.at_most => (GateResult::Pass, None),
        (Some(figure), None) if figure.low > gate.at_most => (GateResult::Fail, None),
        (Some(figure), None) if figure.high.is_infinite() => {
            undecided("too few requests are served to bound it")
        }
        (Some(_), None) => undecided("the limit lies within the range"),
    };
    GateFinding {
        name: gate.name.clone(),
        measure: gate.measure,
        at_most: gate.at_most,
        result,
        value: figure.map(|figure| figure.value),
        low: figure.map(|figure| figure.low),
        high: figure.and_then(|figure| figure.range().high),
        reason,
    }
}

/// Every gate, for a candidate that could not be simulated.
pub fn undecided(capacity: &Capacity, reason: &str) -> Vec<GateFinding> {
    capacity
        .gates
        .iter()
        .map(|gate| decide(gate, None, Some(reason)))
        .collect()
}

/// A forecast of nothing, whose gates are all open.
pub fn without_arrivals(config: &Config, capacity: &Capacity, cause: &str) -> Forecast {
    let gated = config
        .compare
        .candidates
        .iter()
        .filter(|_| !capacity.gates.is_empty());
    let open = |arm: &String| {
        (
            arm.clone(),
            undecided(capacity, "the arrivals cannot be read"),
        )
    };
    Forecast {
        gates: gated.map(open).collect(),
        warnings: vec![format!(
            "nothing is simulated, since the arrivals cannot be read ({cause})"
        )],
        ..Forecast::default()
    }
}

/// Counts the forecast's gates in the verdicts. Whatever withholds a GO on a task does so here too.
pub fn add_to(report: &mut Report, forecast: Forecast) {
    for (arm, verdict) in &mut report.candidates {
        let mut on_tasks = report
            .tasks
            .values()
            .filter_map(|task| task.candidates.get(arm));
        let own = match forecast.verdict_on(arm) {
            Verdict::Go if on_tasks.any(|task| !task.withheld.is_empty()) => Verdict::Inconclusive,
            own => own,
        };
        *verdict = own.max(*verdict);
        report.verdict = own.max(report.verdict);
    }
    report.capacity = Some(forecast);
}
