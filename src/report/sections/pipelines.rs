//! Cascades and races: who answers, what slips through, and what each part takes.

use super::{Part, parts, reference_name};
use crate::records::LOGGED;
use crate::records::report::{PerRequest, Report};
use crate::report::document::{Document, Line, Table};
use crate::report::numbers::{cost_of_a_thousand, hits, label, rate, seconds, value, whole};

/// What the verdict must own up to.
pub fn what_ifs(report: &Report) -> Vec<String> {
    let is_what_if = |part: &Part<'_>| {
        let pipeline = part.candidate.pipeline.as_ref();
        pipeline.is_some_and(|pipeline| pipeline.from_log.is_some())
    };
    let arms: indexmap::IndexSet<&str> = parts(report).filter(is_what_if).map(|p| p.arm).collect();
    let sentence = |arm| {
        format!(
            "{arm} is a what-if: where it passes a request on, production's logged answer stands \
             in for the second call."
        )
    };
    arms.into_iter().map(sentence).collect()
}

pub fn summaries(report: &Report) -> Vec<Line> {
    let line = |part: Part<'_>| Some(Line::led(part.title() + ":", summary(report, part)?));
    parts(report).filter_map(line).collect()
}

fn summary(report: &Report, part: Part<'_>) -> Option<String> {
    let pipeline = part.candidate.pipeline.as_ref()?;
    if let Some((kept, slipped)) = part.candidate.first_stage.zip(pipeline.slipped) {
        return Some(format!(
            "{} of requests skip the second stage; {} slip through with another answer than {}'s.",
            value(&kept),
            value(&slipped),
            reference_name(report)
        ));
    }
    Some(format!(
        "the greedy path settles {} of requests alone, and a sampled path wins {}.",
        value(&pipeline.greedy_alone?),
        value(&pipeline.sampled_won?)
    ))
}

pub fn write(document: &mut Document, report: &Report, part: Part<'_>) {
    let Some(pipeline) = &part.candidate.pipeline else {
        return;
    };
    let figures = [
        ("skips the second stage", part.candidate.first_stage),
        ("answered from the log", pipeline.from_log),
        ("slips through: kept, and disagrees", pipeline.slipped),
        ("settled by the greedy path alone", pipeline.greedy_alone),
        ("won by a sampled path", pipeline.sampled_won),
    ];
    let figures = figures
        .into_iter()
        .filter_map(|(name, estimate)| Some((name.to_owned(), estimate?)));
    let missed = pipeline.missed.iter().map(|(decision, estimate)| {
        let whose = reference_name(report);
        (
            format!("missed, of {whose}'s {}", label(decision)),
            *estimate,
        )
    });
    let mut table = Table::new(1, ["in the pipeline", "share of requests", "cases"]);
    for (name, estimate) in figures.chain(missed) {
        table.row([name, rate(&estimate), hits(&estimate)]);
    }
    document.table(table);
}

/// It belongs under Usage, since it differs between runs.
pub fn write_usage(document: &mut Document, report: &Report) {
    let header = [
        "task",
        "pipeline",
        "part",
        "calls",
        "time",
        "prompt tokens",
        "completion tokens",
        "cost of 1,000",
    ];
    let mut table = Table::new(3, header);
    for part in parts(report) {
        let arms = part.candidate.pipeline.iter().flat_map(|it| &it.usage);
        for (arm, mean) in arms {
            let arm = if arm == LOGGED { "production" } else { arm };
            let names = [part.task_name, part.arm, arm].map(str::to_owned);
            table.row(names.into_iter().chain(cells(mean)));
        }
    }
    if !table.rows.is_empty() {
        document.table(table);
        document.paragraph(
            "These are means over all requests, also those that never reach a part. The usage of a \
             race's cancelled paths is estimated.",
        );
    }
}

fn cells(mean: &PerRequest) -> [String; 5] {
    [
        format!("{:.2}", mean.calls),
        seconds(mean.seconds),
        mean.prompt_tokens.map_or(String::new(), whole),
        mean.completion_tokens.map_or(String::new(), whole),
        cost_of_a_thousand(mean.cost),
    ]
}
