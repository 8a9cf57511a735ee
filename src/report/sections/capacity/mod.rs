//! The queue and the bill.

mod chart;
mod figures;
mod gates;
mod what_ifs;

use crate::records::LOGGED;
use crate::records::capacity::{ArmForecast, Forecast, Gauge};
use crate::report::chart::GateRow;
use crate::report::document::{Document, Line, Table};
use crate::report::numbers::{counted, percent, seconds, whole};
pub use gates::{reasons, rows as gate_rows, sentence as gate_sentence};

const TITLE: &str = "The queue and the bill";

/// The report's section.
pub fn write(document: &mut Document, forecast: &Forecast) {
    document.heading(2, TITLE);
    write_figures(document, forecast);
    chart::write(document, forecast);
    write_fit(document, forecast);
    write_notes(document, forecast);
}

/// All that `understudy capacity` prints.
pub fn alone(forecast: &Forecast) -> Document {
    let mut document = Document::default();
    write_poor_fit(&mut document, forecast);
    document.heading(1, TITLE);
    write_figures(&mut document, forecast);
    chart::write(&mut document, forecast);
    write_fit(&mut document, forecast);
    document.table(GateRow::table(&gate_rows(forecast)));
    document.bullets(
        forecast
            .gates
            .keys()
            .flat_map(|arm| reasons(forecast, arm, forecast.verdict_on(arm))),
    );
    write_notes(&mut document, forecast);
    document
}

/// For the top of a page.
pub fn write_poor_fit(document: &mut Document, forecast: &Forecast) {
    let figures = forecast.fit.iter().flat_map(|fit| &fit.figures);
    let misses: Vec<String> = figures
        .filter(|(_, figure)| !figure.fits())
        .map(|(name, figure)| {
            let [simulated, observed] = [figure.simulated, figure.observed].map(|v| shown(name, v));
            format!("{} is {simulated} against {observed}", figure_name(name))
        })
        .collect();
    if !misses.is_empty() {
        let text = format!(
            "Simulated against observed: {}. Check `slots`, `max_wait`, `deadline` and `service` \
             before trusting any figure on the queue or the bill.",
            misses.join("; ")
        );
        document.paragraph(Line::led("The simulation is a poor fit to the log.", text));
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
    let mut changes = vec![(after.overflow - before.overflow, "overflow".to_owned())];
    for (task, calls) in &after.tasks {
        let earlier = before.tasks.get(task).copied().unwrap_or_default();
        changes.push((
            calls.invalid - earlier.invalid,
            format!("invalid answers on {task}"),
        ));
        changes.push((calls.review - earlier.review, format!("reviews on {task}")));
    }
    changes.push((after.stage - before.stage, "its hosted stage".to_owned()));
    let causes: Vec<String> = changes
        .iter()
        .filter(|(change, _)| change.abs() >= 0.5)
        .map(|(change, cause)| {
            let direction = if *change < 0.0 { "fewer" } else { "more" };
            format!("{} {direction} from {cause}", whole(change.abs()))
        })
        .collect();
    let causes = if causes.is_empty() {
        String::new()
    } else {
        format!(": {}", causes.join(", "))
    };
    let unknown = match after.invalid {
        Some(_) => "",
        None => " Its invalid answers and reviews are unknown until it is replayed.",
    };
    format!(
        "{} a day against {} today{causes}.{unknown}",
        whole(after.total),
        whole(before.total)
    )
}

fn write_figures(document: &mut Document, forecast: &Forecast) {
    if forecast.arms.is_empty() {
        return;
    }
    document.paragraph(setting(forecast));
    document.table(figures::table(forecast));
    document.bullets(
        comparisons(forecast)
            .into_iter()
            .chain(what_ifs::lines(forecast)),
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
    terms.extend(
        server
            .deadline
            .map(|deadline| format!("a deadline of {deadline} s")),
    );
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
                "The simulation was not checked against the past. That needs today's service \
                 times, and `[capacity] outcome` or `latency`.",
            );
        }
        return;
    };
    let mut table = Table::new(1, ["today's model", "observed", "simulated", "fits"]);
    for (name, figure) in &fit.figures {
        table.row([
            figure_name(name).to_owned(),
            shown(name, figure.observed),
            shown(name, figure.simulated),
            if figure.fits() { "yes" } else { "NO" }.to_owned(),
        ]);
    }
    document.table(table);
}

fn write_notes(document: &mut Document, forecast: &Forecast) {
    let timed = forecast.arms.iter().filter(|(name, _)| *name != LOGGED);
    let timings = timed.map(|(name, arm)| {
        let speed = arm.speed.map(|speed| {
            format!(
                " ({} and {:.1} tokens/s)",
                whole(speed.prefill),
                speed.decode
            )
        });
        let estimate = if arm.estimate {
            ", so its figures are estimates"
        } else {
            ""
        };
        format!(
            "{name} is timed by {}{}{estimate}.",
            arm.timing,
            speed.unwrap_or_default()
        )
    });
    let left_out = forecast.not_simulated.iter();
    let left_out = left_out.map(|(name, reason)| format!("{name} is not simulated: {reason}."));
    let notes = forecast
        .warnings
        .iter()
        .chain(&forecast.caveats)
        .map(|note| format!("Note: {note}."));
    document.bullets(timings.chain(left_out).chain(notes));
}

fn figure_name(name: &str) -> &str {
    match name {
        "busiest_hour_overflow" => gauge_name(Gauge::BusiestHourOverflow),
        "p50" => "median latency",
        "p95" => gauge_name(Gauge::P95),
        share => share,
    }
}

fn gauge_name(gauge: Gauge) -> &'static str {
    match gauge {
        Gauge::P95 => "p95 latency",
        Gauge::Overflow => "overflow",
        Gauge::BusiestHourOverflow => "overflow in the busiest hour",
        Gauge::CostPerDay => "cost a day",
        Gauge::CostPerThousand => "cost per thousand requests",
    }
}

fn shown(name: &str, value: f64) -> String {
    match name {
        "p50" | "p95" => seconds(Some(value)),
        _ => percent(value),
    }
}
