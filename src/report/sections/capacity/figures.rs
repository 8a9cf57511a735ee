//! The arms side by side.

use crate::records::capacity::{ArmForecast, Forecast, Gauge, HostedCalls, Range};
use crate::report::numbers::{NO_FIGURE, money, percent, seconds, whole};
use crate::report::table::Table;

pub fn table(forecast: &Forecast) -> Table {
    let mut table = Table::new(1, ["arm"]);
    for (name, arm) in &forecast.arms {
        let mark = if arm.estimate { " (estimate)" } else { "" };
        table.header.push(format!("{name}{mark}"));
    }
    // A row that no arm has a figure for is left out.
    let mut row = |name: &str, cell: &dyn Fn(&ArmForecast) -> Option<String>| {
        let cells: Vec<Option<String>> = forecast.arms.values().map(cell).collect();
        if cells.iter().any(Option::is_some) {
            let cells = cells.into_iter().map(|it| it.unwrap_or(NO_FIGURE.into()));
            table.row([name.to_owned()].into_iter().chain(cells));
        }
    };
    let gauged = |gauge| move |arm: &ArmForecast| figure(gauge, arm);
    row("served", &|arm| Some(percent(arm.served)));
    row("rejected", &|arm| Some(percent(arm.rejected)));
    row("cancelled", &|arm| Some(percent(arm.cancelled)));
    for gauge in [Gauge::Overflow, Gauge::BusiestHourOverflow] {
        row(gauge_name(gauge), &gauged(gauge));
    }
    if forecast.server.max_wait != Some(0.0) {
        row("mean wait", &|arm| Some(seconds(arm.mean_wait)));
    }
    row("median latency", &|arm| {
        Some(ranged(Gauge::P95, arm.p50?, arm.ranges.p50?))
    });
    row(gauge_name(Gauge::P95), &gauged(Gauge::P95));
    row("hosted calls a day", &|arm| {
        let (calls, range) = (arm.hosted_per_day.total, arm.ranges.hosted_per_day);
        Some(with_range(whole, "", calls, range))
    });
    let mut of_which = |cause: &str, calls: fn(&HostedCalls) -> Option<f64>| {
        row(&format!("of which {cause}"), &|arm| {
            calls(&arm.hosted_per_day).map(whole)
        });
    };
    of_which("overflow", |calls| Some(calls.overflow));
    of_which("invalid answers", |calls| calls.invalid);
    of_which("reviews", |calls| calls.review);
    let mut arms = forecast.arms.values();
    if arms.any(|arm| arm.hosted_per_day.stage > 0.0) {
        of_which("a hosted stage", |calls| Some(calls.stage));
    }
    for gauge in [Gauge::CostPerDay, Gauge::CostPerThousand] {
        row(gauge_name(gauge), &gauged(gauge));
    }
    table
}

fn figure(gauge: Gauge, arm: &ArmForecast) -> Option<String> {
    let ranges = &arm.ranges;
    let (value, range) = match gauge {
        Gauge::P95 => (arm.p95?, ranges.p95?),
        Gauge::Overflow => (arm.overflow, ranges.overflow),
        Gauge::BusiestHourOverflow => (arm.busiest_hour.overflow, ranges.busiest_hour_overflow),
        Gauge::CostPerDay => (arm.cost_per_day?, ranges.cost_per_day?),
        Gauge::CostPerThousand => (arm.cost_per_thousand?, ranges.cost_per_thousand?),
    };
    Some(ranged(gauge, value, range))
}

/// A figure with its range, as in `4.30 s (4.21 to 4.42)`.
pub fn ranged(gauge: Gauge, value: f64, range: Range) -> String {
    let (number, unit) = notation(gauge);
    with_range(number, unit, value, range)
}

pub fn plain(gauge: Gauge, value: f64) -> String {
    let (number, unit) = notation(gauge);
    number(value) + unit
}

fn notation(gauge: Gauge) -> (fn(f64) -> String, &'static str) {
    match gauge {
        Gauge::P95 => (|seconds| format!("{seconds:.2}"), " s"),
        Gauge::Overflow | Gauge::BusiestHourOverflow => {
            (|share| percent(share).replace('%', ""), "%")
        }
        Gauge::CostPerDay | Gauge::CostPerThousand => (money, ""),
    }
}

fn with_range(number: fn(f64) -> String, unit: &str, value: f64, range: Range) -> String {
    let high = range
        .high
        .map_or("or more".to_owned(), |high| format!("to {}", number(high)));
    format!("{}{unit} ({} {high})", number(value), number(range.low))
}

pub fn gauge_name(gauge: Gauge) -> &'static str {
    match gauge {
        Gauge::P95 => "p95 latency",
        Gauge::Overflow => "overflow",
        Gauge::BusiestHourOverflow => "overflow in the busiest hour",
        Gauge::CostPerDay => "cost a day",
        Gauge::CostPerThousand => "cost per thousand requests",
    }
}
