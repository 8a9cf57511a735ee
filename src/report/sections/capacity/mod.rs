//! The capacity and cost forecast.

mod chart;
mod figures;
mod gates;
mod what_ifs;

use super::reasons;
use crate::records::LOGGED;
use crate::records::capacity::{ArmForecast, BacktestMeasure, Forecast, Gauge, Speed};
use crate::records::report::GateResult;
use crate::report::chart::GateRow;
use crate::report::document::{Document, Line};
use crate::report::numbers::{counted, percent, seconds, whole};
use crate::report::table::Table;
use crate::util::text::joined;
use figures::gauge_name;
pub use gates::{rows as gate_rows, rows_of as gate_rows_of};

pub(super) const TITLE: &str = "Capacity and cost";

/// Adds the forecast to the main report, where the gates and their reasons stand elsewhere.
pub fn write(document: &mut Document, forecast: &Forecast) {
    write_figures(document, forecast);
    chart::write(document, forecast);
    write_fit(document, forecast);
    write_notes(document, forecast);
}

/// The forecast as a document of its own, for `understudy capacity`.
pub fn alone(forecast: &Forecast) -> Document {
    let mut document = Document::default();
    write_poor_fit(&mut document, forecast);
    document.heading(1, TITLE);
    write_figures(&mut document, forecast);
    chart::write(&mut document, forecast);
    write_fit(&mut document, forecast);
    document.table(GateRow::table(&Vec::from_iter(gate_rows(forecast))));
    document.bullets(forecast.gates.iter().flat_map(|(arm, gates)| {
        let has_failed = gates.iter().any(|gate| gate.result == GateResult::Fail);
        reasons::of_gates(gate_rows_of(forecast, arm), has_failed)
    }));
    write_notes(&mut document, forecast);
    document
}

/// Warns at the top of a page if the backtest failed.
pub fn write_poor_fit(document: &mut Document, forecast: &Forecast) {
    let figures = forecast.fit.iter().flat_map(|fit| &fit.figures);
    let misses = figures.filter(|(_, figure)| !figure.fits());
    let misses = joined(misses, "; ", |(measure, figure)| {
        let (name, shown) = backtest_wording(*measure);
        let (simulated, observed) = (shown(figure.simulated), shown(figure.observed));
        format!("{name} is {simulated} against {observed}")
    });
    if !misses.is_empty() {
        let text = format!(
            "Simulated against observed: {misses}. Check `slots`, `max_wait`, `deadline` and \
             `service` before trusting any figure on capacity or cost."
        );
        document.led("The simulation is a poor fit to the log.", text);
    }
}

/// Each arm beside today's model, in a sentence.
pub fn comparisons(forecast: &Forecast) -> Vec<Line> {
    let Some(today) = forecast.arms.get(LOGGED) else {
        return Vec::new();
    };
    let others = forecast.arms.iter().filter(|(name, _)| *name != LOGGED);
    others
        .map(|(name, arm)| Line::led(format!("Hosted calls with {name}:"), comparison(today, arm)))
        .collect()
}

fn comparison(today: &ArmForecast, arm: &ArmForecast) -> String {
    let (before, after) = (&today.hosted_per_day, &arm.hosted_per_day);
    let mut causes = Vec::new();
    let mut add = |change: f64, cause: &str| {
        let direction = if change < 0.0 { "fewer" } else { "more" };
        if change.abs() >= 0.5 {
            causes.push(format!("{} {direction} from {cause}", whole(change.abs())));
        }
    };
    add(after.overflow - before.overflow, "overflow");
    for (task, calls) in &after.tasks {
        let earlier = before.tasks.get(task).copied().unwrap_or_default();
        let invalid = calls.invalid - earlier.invalid;
        add(invalid, &format!("invalid answers on {task}"));
        add(calls.review - earlier.review, &format!("reviews on {task}"));
    }
    add(after.stage - before.stage, "its hosted stage");
    let colon = if causes.is_empty() { "" } else { ": " };
    let causes = causes.join(", ");
    let unknown = match after.invalid {
        Some(_) => "",
        None => " Its invalid answers and reviews are unknown until it is replayed.",
    };
    let (after, before) = (whole(after.total), whole(before.total));
    format!("{after} a day against {before} today{colon}{causes}.{unknown}")
}

fn write_figures(document: &mut Document, forecast: &Forecast) {
    if forecast.arms.is_empty() {
        return;
    }
    document.paragraph(setting(forecast));
    document.table(figures::table(forecast));
    document.bullets(
        [comparisons(forecast), what_ifs::lines(forecast)]
            .into_iter()
            .flatten(),
    );
}

fn setting(forecast: &Forecast) -> String {
    let (traffic, server) = (&forecast.traffic, &forecast.server);
    let grown = match traffic.growth {
        1.0 => String::new(),
        growth => format!(" ({growth} times the log's traffic)"),
    };
    let mut terms = vec![counted(server.slots as u64, "slot")];
    terms.push(match server.max_wait {
        None => "unlimited waiting".to_owned(),
        Some(0.0) => "no waiting".to_owned(),
        Some(wait) => format!("up to {wait} s of waiting"),
    });
    if let Some(deadline) = server.deadline {
        terms.push(format!("a deadline of {deadline} s"));
    }
    terms.extend((server.slowdown > 0.0).then(|| format!("a slowdown of {:.2}", server.slowdown)));
    format!(
        "Simulated: {} requests{grown} in {:.1} hours, with {}. Overflow is what is rejected or \
         cancelled. Brackets run from the best case to the worst.",
        whole(traffic.requests),
        traffic.hours,
        terms.join(", ")
    )
}

fn write_fit(document: &mut Document, forecast: &Forecast) {
    let Some(fit) = &forecast.fit else {
        if !forecast.arms.is_empty() {
            document.paragraph(
                "The simulation was not backtested. That needs today's service \
                 times, and `[capacity] outcome` or `latency`.",
            );
        }
        return;
    };
    let mut table = Table::new(1, ["today's model", "observed", "simulated", "fits"]);
    for (measure, figure) in &fit.figures {
        let (name, shown) = backtest_wording(*measure);
        let (observed, simulated) = (shown(figure.observed), shown(figure.simulated));
        let fits = if figure.fits() { "yes" } else { "NO" };
        table.row([name.to_owned(), observed, simulated, fits.to_owned()]);
    }
    document.table(table);
}

fn write_notes(document: &mut Document, forecast: &Forecast) {
    let mut notes = Vec::new();
    for (name, arm) in forecast.arms.iter().filter(|(name, _)| *name != LOGGED) {
        let mut note = format!("{name} is timed by {}", arm.timing);
        if let Some(Speed { prefill, decode }) = arm.speed {
            note += &format!(" ({} and {decode:.1} tokens/s)", whole(prefill));
        }
        if arm.estimate {
            note += ", so its figures are estimates";
        }
        notes.push(note + ".");
    }
    for (name, reason) in &forecast.not_simulated {
        notes.push(format!("{name} is not simulated: {reason}."));
    }
    let caveats = forecast.warnings.iter().chain(&forecast.caveats);
    notes.extend(caveats.map(|note| format!("Note: {note}.")));
    document.bullets(notes);
}

/// What a measure of the backtest is called, and how its figures are written.
fn backtest_wording(measure: BacktestMeasure) -> (&'static str, fn(f64) -> String) {
    let latency = |time| seconds(Some(time));
    match measure {
        BacktestMeasure::Served => ("served", percent),
        BacktestMeasure::Rejected => ("rejected", percent),
        BacktestMeasure::Cancelled => ("cancelled", percent),
        BacktestMeasure::BusiestHourOverflow => (gauge_name(Gauge::BusiestHourOverflow), percent),
        BacktestMeasure::P50 => ("median latency", latency),
        BacktestMeasure::P95 => (gauge_name(Gauge::P95), latency),
    }
}
