//! The path from the rows that were read to the cases that were drawn.

use jiff::Timestamp;

use crate::records::report::TaskOrigin;
use crate::report::document::{Document, Line};
use crate::report::model::Report;
use crate::report::numbers::{NO_FIGURE, count, counted, first_few, label, percent, whole};
use crate::report::table::Table;
use crate::util::text::{clip, joined};

fn day(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d").to_string()
}

/// As in "from 9,000 rows of log.jsonl, 2026-01-01 to 2026-01-31".
pub fn words(report: &Report) -> String {
    let origin = &report.origin;
    let paths = first_few(origin.log.iter().map(|it| clip(it, 100)), 3, "and others");
    let source = match &origin.log[..] {
        _ if origin.is_frozen => "a frozen sample".to_owned(),
        [] => format!("{} of the log's command", counted(report.rows, "row")),
        _ => format!("{} of {paths}", counted(report.rows, "row")),
    };
    let period = origin.period.map(|it| it.map(day)).map(|[first, last]| {
        if first == last {
            format!(" on {first}")
        } else {
            format!(", {first} to {last}")
        }
    });
    format!("from {source}{}", period.unwrap_or_default())
}

pub fn write(document: &mut Document, report: &Report) {
    let origin = &report.origin;
    let seed = if origin.is_frozen {
        String::new()
    } else {
        format!(", with the seed {}", origin.seed)
    };
    document.paragraph(format!(
        "The cases are {}{seed}. Dates are in UTC.",
        words(report)
    ));
    let [since, until] = origin
        .window
        .map(|it| it.map(|it| it.strftime("%Y-%m-%d %H:%M").to_string()));
    let filters = [
        origin
            .filter
            .as_ref()
            .map(|it| format!("`[log] where` is `{it}`")),
        since.map(|it| format!("`--since` is {it}")),
        until.map(|it| format!("`--until` is {it}")),
        report.split.map(|_| "`--split` keeps one half".to_owned()),
        (!report.skipped_tasks.is_empty()).then(|| "`--task` skips some tasks".to_owned()),
    ];
    let filters = joined(filters.into_iter().flatten(), "; ", |it| it);
    document.bullets((!filters.is_empty()).then(|| Line::led("Filters:", filters + ".")));
    let steps = [
        ("read", report.rows),
        ("unreadable", origin.unreadable),
        ("excluded by the filters", report.filtered_out),
        ("in no task", origin.in_no_task),
        (
            "damaged, so that their task cannot be told",
            origin.left_out,
        ),
    ];
    let steps = Table::over(steps.into_iter().filter(|it| it.1 > 0))
        .words("rows", |it| it.0)
        .figures("number", |it| count(it.1));
    document.table(steps.figures("share", |it| percent(it.1 as f64 / report.rows as f64)));
    let tasks = Table::over(origin.tasks.iter().zip(report.tasks.values()))
        .words("task", |((name, _), _)| name)
        .words("where", |((_, it), _)| {
            it.filter.as_deref().unwrap_or("every row")
        })
        .words("production's model", |((_, it), _)| models(it))
        .words("logging probability", |((_, it), _)| probability(it))
        .figures_if(!origin.is_frozen, "rows", &|((_, it), _)| count(it.matched))
        .figures_if(!origin.is_frozen, "cannot be replayed", &|((_, it), _)| {
            count(it.left_out)
        })
        .figures("cases", |(_, it)| count(it.cases))
        .figures("requests", |(_, it)| whole(it.population));
    document.capped_table(tasks.into());
    document.paragraph("A case's weight is its stratum's rows for each case, over its logging probability. `strata.csv` and `cases.csv` have these, and each case's value in each gate.");
}

fn models(task: &TaskOrigin) -> String {
    match task.models.len() {
        0 => "not logged".to_owned(),
        _ => joined(&task.models, ", ", |(name, share)| {
            format!("{} ({})", label(name), percent(*share))
        }),
    }
}

fn probability(task: &TaskOrigin) -> String {
    let range = match task.probabilities {
        [least, most] if least > most => NO_FIGURE.to_owned(),
        [least, most] if least == most => percent(least),
        [least, most] => format!("{} to {}", percent(least), percent(most)),
    };
    task.probability
        .as_ref()
        .map_or(range.clone(), |it| format!("{range}, by {}", clip(it, 200)))
}
