//! Cascades and races: who answers, what slips through, and what each part takes.

use indexmap::IndexSet;

use super::view::{View, arm_name, views};
use crate::records::report::Estimate;
use crate::report::Report;
use crate::report::document::{Document, Line};
use crate::report::numbers::{cost_of_a_thousand, hits, label, rate, seconds, value, whole};
use crate::report::table::Table;

/// A sentence for each candidate whose second stage is the log, which the verdict must disclose.
pub fn what_ifs(report: &Report) -> IndexSet<String> {
    let sentence = |view: View<'_>| {
        view.candidate.pipeline.as_ref()?.from_log?;
        Some(format!(
            "{} is a what-if: where it passes a request on, production's logged answer stands in \
             for the second call.",
            view.arm
        ))
    };
    views(report).filter_map(sentence).collect()
}

pub fn summaries(report: &Report) -> Vec<Line> {
    let line = |view: View<'_>| Some(Line::led(view.title() + ":", summary(view)?));
    views(report).filter_map(line).collect()
}

fn summary(view: View<'_>) -> Option<String> {
    let pipeline = view.candidate.pipeline.as_ref()?;
    if let Some((kept, slipped)) = view.candidate.first_stage.zip(pipeline.slipped) {
        return Some(format!(
            "{} of requests skip the second stage; {} slip through with another answer than {}'s.",
            value(&kept),
            value(&slipped),
            view.reference()
        ));
    }
    Some(format!(
        "the greedy path settles {} of requests alone, and a sampled path wins {}.",
        value(&pipeline.greedy_alone?),
        value(&pipeline.sampled_won?)
    ))
}

pub fn write(document: &mut Document, view: View<'_>) {
    let Some(pipeline) = &view.candidate.pipeline else {
        return;
    };
    let mut table = Table::new(1, ["in the pipeline", "share of requests", "cases"]);
    let mut row = |name: &str, estimate: Option<Estimate>| {
        if let Some(estimate) = estimate {
            table.row([name.to_owned(), rate(&estimate), hits(&estimate)]);
        }
    };
    row("skips the second stage", view.candidate.first_stage);
    row("answered from the log", pipeline.from_log);
    row("slips through: kept, and disagrees", pipeline.slipped);
    row("settled by the greedy path alone", pipeline.greedy_alone);
    row("won by a sampled path", pipeline.sampled_won);
    for (decision, estimate) in &pipeline.missed {
        let name = format!("missed, of {}'s {}", view.reference(), label(decision));
        row(&name, Some(*estimate));
    }
    document.table(table);
}

/// What each part of a pipeline takes. This belongs under Usage, since it differs between runs.
pub fn write_usage(document: &mut Document, report: &Report) {
    let parts = views(report).flat_map(|view| {
        let usage = view.candidate.pipeline.iter().flat_map(|it| &it.usage);
        usage.map(move |(arm, mean)| (view, arm, mean))
    });
    let tokens = |mean: Option<f64>| mean.map_or(String::new(), whole);
    let table = Table::over(parts)
        .words("task", |(view, ..)| view.task_name)
        .words("pipeline", |(view, ..)| view.arm)
        .words("part", |(_, arm, _)| arm_name(arm))
        .figures("calls", |(.., mean)| format!("{:.2}", mean.calls))
        .figures("time", |(.., mean)| seconds(mean.seconds))
        .figures("prompt tokens", |(.., mean)| tokens(mean.prompt_tokens))
        .figures("completion tokens", |(.., it)| tokens(it.completion_tokens))
        .figures("cost of 1,000", |(.., mean)| cost_of_a_thousand(mean.cost));
    if document.table(table) {
        document.paragraph(
            "These are means over all requests, also those that never reach a part. The usage of a \
             race's cancelled paths is estimated.",
        );
    }
}
