//! Time, tokens and calls: the one section that differs between runs with the same answers.

use super::{parts, parts_of, reference_name};
use crate::records::report::{Report, UsageSummary};
use crate::report::document::{Document, Table};
use crate::report::numbers::{counted, seconds, whole};

pub fn write(document: &mut Document, report: &Report) {
    let mut table = Table::new(
        2,
        [
            "task",
            "arm",
            "median",
            "p95",
            "speed-up",
            "prompt tokens",
            "completion tokens",
        ],
    );
    for (name, task) in &report.tasks {
        let candidates = parts_of(name, task).map(|part| (part.arm, &part.candidate.usage));
        for (arm, usage) in [(reference_name(report), &task.reference_usage)]
            .into_iter()
            .chain(candidates)
        {
            if usage.p50.is_some() || usage.prompt_tokens > 0 {
                let tokens = [usage.prompt_tokens, usage.completion_tokens]
                    .map(|tokens| whole(tokens as f64));
                table.row(
                    [
                        name.clone(),
                        arm.to_owned(),
                        seconds(usage.p50),
                        seconds(usage.p95),
                        usage
                            .speed_up
                            .map_or(String::new(), |factor| format!("{factor:.1}×")),
                    ]
                    .into_iter()
                    .chain(tokens),
                );
            }
        }
    }
    if table.rows.is_empty() {
        return;
    }
    document.heading(2, "Usage");
    document.table(table);
    document.paragraph("Tokens are totals over the drawn cases. Logged and replayed times may come from different machines and loads.");
    super::pipelines::write_usage(document, report);
    write_speeds(document, report);
    write_calls(document, report);
}

fn write_speeds(document: &mut Document, report: &Report) {
    let mut table = Table::new(2, ["task", "arm", "prefill tokens/s", "decode tokens/s"]);
    for (name, task) in &report.tasks {
        let candidates = parts_of(name, task).map(|part| (part.arm, &part.candidate.usage));
        for (arm, usage) in [(reference_name(report), &task.reference_usage)]
            .into_iter()
            .chain(candidates)
        {
            let speeds = [usage.prefill_speed, usage.decode_speed];
            if speeds.iter().any(Option::is_some) {
                let speeds = speeds.map(|speed| speed.map_or(String::new(), whole));
                table.row([name.clone(), arm.to_owned()].into_iter().chain(speeds));
            }
        }
    }
    if !table.rows.is_empty() {
        document.table(table);
        document.paragraph("These speeds are by the server's own clock, for one request while the others ran beside it.");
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
