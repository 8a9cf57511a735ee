//! The gates on the queue and the bill.

use super::figures::{plain, ranged};
use super::gauge_name;
use crate::records::capacity::{Forecast, GateFinding, Gauge, Range};
use crate::records::report::{Limit, Verdict};
use crate::report::chart::{GateRow, Interval, Unit};
use crate::report::document::Line;
use crate::report::results::deciding;

pub fn rows(forecast: &Forecast) -> Vec<GateRow> {
    let row = |arm: &str, gate: &GateFinding| GateRow {
        result: Some(gate.result),
        name: gate.name.clone(),
        whose: format!("{arm} in the queue"),
        measured: measured(gate),
        limit: format!("at most {}", plain(gate.measure, gate.at_most)),
        interval: interval(gate),
        cases: None,
    };
    let by_arm = forecast.gates.iter();
    by_arm
        .flat_map(|(arm, gates)| gates.iter().map(move |gate| row(arm, gate)))
        .collect()
}

fn interval(gate: &GateFinding) -> Option<Interval> {
    Some(Interval {
        value: gate.value?,
        low: gate.low?,
        high: gate.high?,
        limit: Some(Limit::AtMost(gate.at_most)),
        unit: match gate.measure {
            Gauge::Overflow | Gauge::BusiestHourOverflow => Unit::Share,
            Gauge::P95 | Gauge::CostPerDay | Gauge::CostPerThousand => Unit::Count,
        },
    })
}

/// Those that gave a candidate its verdict.
pub fn reasons(forecast: &Forecast, arm: &str, verdict: Verdict) -> Vec<Line> {
    let (deciding, word) = deciding(verdict);
    let gates = forecast.gates.get(arm).into_iter().flatten();
    let reason = |gate: &GateFinding| {
        Line::led(
            format!("\"{}\" {word} ({arm} in the queue):", gate.name),
            sentence(gate),
        )
    };
    gates
        .filter(|gate| gate.result == deciding)
        .map(reason)
        .collect()
}

pub fn sentence(gate: &GateFinding) -> String {
    let reason = gate.reason.as_ref().map(|reason| format!("; {reason}"));
    let limit = plain(gate.measure, gate.at_most);
    format!(
        "{}, against a limit of at most {limit}{}.",
        measured(gate),
        reason.unwrap_or_default()
    )
}

fn measured(gate: &GateFinding) -> String {
    let figure = gate.value.zip(gate.low).map(|(value, low)| {
        ranged(
            gate.measure,
            value,
            Range {
                low,
                high: gate.high,
            },
        )
    });
    format!(
        "{} {}",
        gauge_name(gate.measure),
        figure.as_deref().unwrap_or("unknown")
    )
}
