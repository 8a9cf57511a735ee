//! The arms side by side.

use super::gauge_name;
use crate::records::capacity::{ArmForecast, Forecast, Gauge, Range};
use crate::report::document::Table;
use crate::report::numbers::{NO_FIGURE, money, percent, seconds, whole};

pub fn table(forecast: &Forecast) -> Table {
    let title = |(name, arm): (&String, &ArmForecast)| match arm.estimate {
        true => format!("{name} (estimate)"),
        false => name.clone(),
    };
    let mut table = Table::new(
        1,
        ["arm".to_owned()]
            .into_iter()
            .chain(forecast.arms.iter().map(title)),
    );
    let mut row = |name: &str, cell: &dyn Fn(&ArmForecast) -> Option<String>| {
        let cells: Vec<Option<String>> = forecast.arms.values().map(cell).collect();
        if cells.iter().any(Option::is_some) {
            let cells = cells
                .into_iter()
                .map(|cell| cell.unwrap_or(NO_FIGURE.to_owned()));
            table.row([name.to_owned()].into_iter().chain(cells));
        }
    };
    let gauged = |gauge: Gauge, value: Option<f64>, range: Option<Range>| {
        Some(ranged(gauge, value?, range?))
    };
    row("served", &|arm| Some(percent(arm.served)));
    row("rejected", &|arm| Some(percent(arm.rejected)));
    row("cancelled", &|arm| Some(percent(arm.cancelled)));
    row("overflow", &|arm| {
        Some(ranged(Gauge::Overflow, arm.overflow, arm.ranges.overflow))
    });
    row(gauge_name(Gauge::BusiestHourOverflow), &|arm| {
        Some(ranged(
            Gauge::Overflow,
            arm.busiest_hour.overflow,
            arm.ranges.busiest_hour_overflow,
        ))
    });
    if forecast.server.max_wait != Some(0.0) {
        row("mean wait", &|arm| Some(seconds(arm.mean_wait)));
    }
    row("median latency", &|arm| {
        gauged(Gauge::P95, arm.p50, arm.ranges.p50)
    });
    row(gauge_name(Gauge::P95), &|arm| {
        gauged(Gauge::P95, arm.p95, arm.ranges.p95)
    });
    row("hosted calls a day", &|arm| {
        Some(with_range(
            whole,
            "",
            arm.hosted_per_day.total,
            arm.ranges.hosted_per_day,
        ))
    });
    row("of which overflow", &|arm| {
        Some(whole(arm.hosted_per_day.overflow))
    });
    row("of which invalid answers", &|arm| {
        arm.hosted_per_day.invalid.map(whole)
    });
    row("of which reviews", &|arm| {
        arm.hosted_per_day.review.map(whole)
    });
    if forecast
        .arms
        .values()
        .any(|arm| arm.hosted_per_day.stage > 0.0)
    {
        row("of which a hosted stage", &|arm| {
            Some(whole(arm.hosted_per_day.stage))
        });
    }
    row(gauge_name(Gauge::CostPerDay), &|arm| {
        gauged(Gauge::CostPerDay, arm.cost_per_day, arm.ranges.cost_per_day)
    });
    row(gauge_name(Gauge::CostPerThousand), &|arm| {
        gauged(
            Gauge::CostPerThousand,
            arm.cost_per_thousand,
            arm.ranges.cost_per_thousand,
        )
    });
    table
}

/// `4.30 s (4.21 to 4.42)`.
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
