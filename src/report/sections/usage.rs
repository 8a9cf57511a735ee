//! Time, tokens and calls: the one section that differs between runs with the same answers.

use super::{parts, parts_of, reference_name};
use crate::records::report::{Report, UsageSummary};
use crate::report::document::{Document, Table};
use crate::report::numbers::{NO_FIGURE, counted, seconds, whole};

const TOTALS: &str = "Tokens are totals over the drawn cases. Logged and replayed times may come \
    from different machines and loads.";
const SPEEDS: &str = "These speeds are by the server's own clock, for one request while the others \
    ran beside it.";

pub fn write(document: &mut Document, report: &Report) {
    let header = [
        "task",
        "arm",
        "median",
        "p95",
        "speed-up",
        "prompt tokens",
        "completion tokens",
    ];
    let mut table = Table::new(2, header);
    for (names, usage) in arms(report).filter(|(_, it)| it.p50.is_some() || it.prompt_tokens > 0) {
        let figures = [
            seconds(usage.p50),
            seconds(usage.p95),
            usage
                .speed_up
                .map_or(String::new(), |factor| format!("{factor:.1}×")),
            tokens(usage.prompt_tokens),
            tokens(usage.completion_tokens),
        ];
        table.row(names.into_iter().chain(figures));
    }
    if table.rows.is_empty() {
        return;
    }
    document.heading(2, "Usage");
    document.table(table);
    document.paragraph(TOTALS);
    super::pipelines::write_usage(document, report);
    write_speeds(document, report);
    write_calls(document, report);
}

/// Each task's reference and then its candidates, with the names of the task and the arm.
fn arms(report: &Report) -> impl Iterator<Item = ([String; 2], &UsageSummary)> {
    report.tasks.iter().flat_map(move |(name, task)| {
        let candidates = parts_of(name, task).map(|part| (part.arm, &part.candidate.usage));
        let arms =
            std::iter::once((reference_name(report), &task.reference_usage)).chain(candidates);
        arms.map(|(arm, usage)| ([name.clone(), arm.to_owned()], usage))
    })
}

/// A total of zero means that nobody counted.
fn tokens(total: u64) -> String {
    match total {
        0 => NO_FIGURE.to_owned(),
        total => whole(total as f64),
    }
}

fn write_speeds(document: &mut Document, report: &Report) {
    let mut table = Table::new(2, ["task", "arm", "prefill tokens/s", "decode tokens/s"]);
    for (names, usage) in arms(report) {
        let speeds = [usage.prefill_speed, usage.decode_speed];
        if speeds.iter().any(Option::is_some) {
            let speeds = speeds.map(|speed| speed.map_or(String::new(), whole));
            table.row(names.into_iter().chain(speeds));
        }
    }
    if !table.rows.is_empty() {
        document.table(table);
        document.paragraph(SPEEDS);
    }
}

pub fn write_calls(document: &mut Document, report: &Report) {
    let total = |part_of: fn(&UsageSummary) -> u64| {
        parts(report)
            .map(|part| part_of(&part.candidate.usage))
            .sum::<u64>()
    };
    let (calls, cached) = (total(|usage| usage.calls), total(|usage| usage.cached));
    if calls > 0 {
        document.paragraph(format!(
            "The candidates' answers took {}, {} of them from the cache.",
            counted(calls, "call"),
            whole(cached as f64)
        ));
    }
}
