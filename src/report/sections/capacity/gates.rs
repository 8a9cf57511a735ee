//! The gates on capacity and cost.

use super::figures::{gauge_name, plain, ranged};
use crate::records::capacity::{Forecast, GateFinding, Gauge, Range};
use crate::records::report::Limit;
use crate::report::chart::{GateRow, Interval, Unit};

pub fn rows(forecast: &Forecast) -> impl Iterator<Item = GateRow> {
    forecast.gates.keys().flat_map(|arm| rows_of(forecast, arm))
}

pub fn rows_of(forecast: &Forecast, arm: &str) -> Vec<GateRow> {
    let row = |gate: &GateFinding| GateRow {
        result: Some(gate.result),
        name: gate.name.clone(),
        whose: format!("{arm} in the queue"),
        measured: measured(gate),
        limit: format!("at most {}", plain(gate.measure, gate.at_most)),
        reason: gate.reason.clone(),
        interval: interval(gate),
        cases: None,
    };
    let gates = forecast.gates.get(arm).into_iter().flatten();
    gates.map(row).collect()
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

fn measured(gate: &GateFinding) -> String {
    let (name, high) = (gauge_name(gate.measure), gate.high);
    match gate.value.zip(gate.low) {
        Some((value, low)) => format!(
            "{name} {}",
            ranged(gate.measure, value, Range { low, high })
        ),
        None => format!("{name} unknown"),
    }
}
