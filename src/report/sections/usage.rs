//! Time, tokens and calls: the one section that differs between runs with the same answers.

use super::view::{View, reference_name, views, views_of};
use crate::records::LOGGED;
use crate::records::report::UsageSummary;
use crate::report::Report;
use crate::report::document::{Document, Line};
use crate::report::numbers::{NO_FIGURE, cost_of_a_thousand, count, counted, seconds, whole};
use crate::report::table::{Columns, Table};
use crate::util::text::joined;

const TOTALS: &str = "Tokens are totals over the drawn cases. Logged and replayed times may come \
    from different machines and loads.";
const SPEEDS: &str = "These speeds are by the server's own clock, for one request while the others \
    ran beside it.";

pub fn write(document: &mut Document, report: &Report) {
    let is_timed = |usage: &UsageSummary| usage.p50.is_some() || usage.prompt_tokens > 0;
    let table: Table = by_arm(report, is_timed)
        .figures("median", |(_, usage)| seconds(usage.p50))
        .figures("p95", |(_, usage)| seconds(usage.p95))
        .figures("speed-up", |(_, usage)| {
            usage
                .speed_up
                .map_or(String::new(), |it| format!("{it:.1}×"))
        })
        .figures("prompt tokens", |(_, usage)| tokens(usage.prompt_tokens))
        .figures("completion tokens", |(_, it)| tokens(it.completion_tokens))
        .into();
    if table.rows.is_empty() {
        return;
    }
    document.table(table);
    document.paragraph(TOTALS);
    super::pipelines::write_usage(document, report);
    write_speeds(document, report);
    write_calls(document, report);
}

/// The gist, for the first page.
pub fn write_gist(document: &mut Document, report: &Report) {
    const MOST_LINES: usize = 6;
    // A forecast is for production's machine and load, which a replay's times are not.
    let forecast = |arm: &str| {
        let it = report.capacity.as_ref()?.arms.get(arm)?;
        it.p50
            .map(|_| format!("a median of {} (p95 {})", seconds(it.p50), seconds(it.p95)))
    };
    let latencies = report.candidates.keys().filter_map(|arm| {
        let today = forecast(LOGGED).map(|it| format!(", against {it} today"));
        Some(Line::led(
            format!("Forecast latency with {arm}:"),
            format!("{}{}.", forecast(arm)?, today.unwrap_or_default()),
        ))
    });
    let of_view = |view: View<'_>| {
        let side = |usage: &UsageSummary| {
            let time = usage.p50.filter(|_| forecast(view.arm).is_none()).map(|_| {
                format!(
                    "a median of {} (p95 {})",
                    seconds(usage.p50),
                    seconds(usage.p95)
                )
            });
            let cost = usage
                .mean_cost
                .map(|_| format!("{} for 1,000 requests", cost_of_a_thousand(usage.mean_cost)));
            Some(joined(time.into_iter().chain(cost), " and ", |it| it)).filter(|it| !it.is_empty())
        };
        let theirs = side(&view.task.reference_usage)
            .map(|it| format!(", where {} takes {it}", view.reference()));
        Some(Line::led(
            format!("{}:", view.title()),
            format!(
                "{}{}.",
                side(&view.candidate.usage)?,
                theirs.unwrap_or_default()
            ),
        ))
    };
    let capacity = report
        .capacity
        .iter()
        .flat_map(super::capacity::comparisons)
        .take(report.candidates.len());
    document.bullets(
        views(report)
            .filter_map(of_view)
            .take(MOST_LINES)
            .chain(latencies)
            .chain(capacity),
    );
}

/// Starts a table with each task's reference and then its candidates, where `is_shown` holds.
fn by_arm(
    report: &Report,
    is_shown: fn(&UsageSummary) -> bool,
) -> Columns<([&str; 2], &UsageSummary)> {
    let mut rows = Vec::new();
    for (name, task) in &report.tasks {
        rows.push(([name, reference_name(report)], &task.reference_usage));
        rows.extend(views_of(report, name).map(|view| ([name, view.arm], &view.candidate.usage)));
    }
    rows.retain(|(_, usage)| is_shown(usage));
    Table::over(rows)
        .words("task", |([task, _], _)| task)
        .words("arm", |([_, arm], _)| arm)
}

/// A total of zero means that nobody counted.
fn tokens(total: u64) -> String {
    match total {
        0 => NO_FIGURE.to_owned(),
        total => count(total),
    }
}

fn write_speeds(document: &mut Document, report: &Report) {
    let speed = |speed: Option<f64>| speed.map_or(String::new(), whole);
    let table = by_arm(report, |it| it.prefill_speed.or(it.decode_speed).is_some())
        .figures("prefill tokens/s", |(_, usage)| speed(usage.prefill_speed))
        .figures("decode tokens/s", |(_, usage)| speed(usage.decode_speed));
    if document.table(table) {
        document.paragraph(SPEEDS);
    }
}

pub fn write_calls(document: &mut Document, report: &Report) {
    let total = |part_of: fn(&UsageSummary) -> u64| {
        views(report)
            .map(|view| part_of(&view.candidate.usage))
            .sum::<u64>()
    };
    let (calls, cached) = (total(|usage| usage.calls), total(|usage| usage.cached));
    if calls > 0 {
        document.paragraph(format!(
            "The candidates' answers took {}, {} of them from the cache.",
            counted(calls, "call"),
            count(cached)
        ));
    }
}
