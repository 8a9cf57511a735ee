//! A task's tables.

use indexmap::IndexMap;

use super::{Part, confusion, parts, reference_name};
use crate::records::report::{Estimate, Report, TaskReport};
use crate::report::document::{Document, Line, Table};
use crate::report::numbers::{change, counted, hits, label, p_value, percent, rate, whole};

const MOST_ROWS: usize = 25;

pub fn overview(report: &Report) -> Table {
    let mut table = Table::new(1, ["candidate", "cases", "agreement", "invalid"]);
    for part in parts(report) {
        let candidate = part.candidate;
        table.row([
            part.title(),
            whole(
                candidate
                    .early_stop
                    .map_or(part.task.cases, |look| look.asked) as f64,
            ),
            rate(&candidate.agreement),
            rate(&candidate.invalid),
        ]);
    }
    table
}

pub fn write_task(document: &mut Document, name: &str, task: &TaskReport) {
    document.heading(2, format!("Task: {name}"));
    let mut text = format!(
        "The sample has {}, standing for {} requests.",
        counted(task.cases, "case"),
        whole(task.population)
    );
    if task.reference_invalid.hits > 0 {
        text += &format!(
            " The reference's own answer is invalid in {} of them, {}; nothing can agree with \
             those.",
            task.reference_invalid.hits,
            rate(&task.reference_invalid)
        );
    }
    document.paragraph(text);
}

pub fn write_candidate(document: &mut Document, report: &Report, part: Part<'_>) {
    document.heading(3, part.title());
    if part.candidate.agreement.cases > 0 {
        document.table(rates(part));
    } else if part.candidate.stopped_early() {
        document.paragraph("The run stopped before it could give a rate.");
    }
    if let Some(accuracy) = &part.candidate.accuracy {
        let test = accuracy.mcnemar;
        document.paragraph(Line::led(
            "Accuracy:",
            format!(
                "{} for {} and {} for {}, a change of {}, weighted p = {}. In the sample it fixed \
                 {} and broke {} (exact McNemar p = {}).",
                rate(&accuracy.reference),
                reference_name(report),
                rate(&accuracy.candidate),
                part.arm,
                change(&accuracy.change),
                p_value(test.weighted_p),
                test.fixed,
                test.broke,
                p_value(test.p)
            ),
        ));
    }
    let occurrences = |title: &str, counts: &IndexMap<String, u64>| -> Vec<Line> {
        let line = |(text, cases): (&String, &u64)| {
            Line::led(format!("{title} ({}):", counted(*cases, "case")), text)
        };
        counts.iter().take(5).map(line).collect()
    };
    document.bullets(occurrences("No answer", &part.candidate.failures));
    document.bullets(occurrences("Note", &part.candidate.notes));
    if part.candidate.stopped_early() {
        return;
    }
    document.heading(4, "By stratum");
    write_capped(document, strata(part));
    document.heading(4, "Decisions before and after");
    write_capped(document, shares(report, part));
    document.heading(4, "Confusion");
    confusion::write_matrix(document, report, part);
}

fn rates(part: Part<'_>) -> Table {
    let candidate = part.candidate;
    let mut table = Table::new(1, ["figure", "weighted", "cases", "unweighted"]);
    let mut row = |name: String, estimate: &Estimate| {
        let unweighted =
            (estimate.cases > 0).then(|| percent(estimate.hits as f64 / estimate.cases as f64));
        table.row([
            name,
            rate(estimate),
            hits(estimate),
            unweighted.unwrap_or_default(),
        ]);
    };
    row("agreement".to_owned(), &candidate.agreement);
    if candidate.invalid.hits > 0 {
        row(
            "agreement among valid answers alone".to_owned(),
            &candidate.agreement_among_valid,
        );
    }
    row("invalid".to_owned(), &candidate.invalid);
    for (reason, estimate) in &candidate.invalid_rates {
        row(format!("invalid: {reason}"), estimate);
    }
    for (name, field) in &candidate.fields {
        row(format!("agreement on {name}"), &field.agreement);
    }
    table
}

fn strata(part: Part<'_>) -> Table {
    let mut table = Table::new(
        2,
        [
            "stratum",
            "its decisions there",
            "requests",
            "agrees",
            "agreement",
            "invalid",
        ],
    );
    for ((name, size), stratum) in part.task.strata.iter().zip(part.candidate.strata.values()) {
        let listed = stratum
            .decisions
            .iter()
            .take(4)
            .map(|(decision, cases)| format!("{} {cases}", label(decision)));
        let more = (stratum.decisions.len() > 4).then(|| "…".to_owned());
        table.row([
            label(name),
            listed.chain(more).collect::<Vec<_>>().join(", "),
            whole(size.population),
            hits(&stratum.agreement),
            rate(&stratum.agreement),
            rate(&stratum.invalid),
        ]);
    }
    table
}

fn shares(report: &Report, part: Part<'_>) -> Table {
    let header = [
        "decision",
        reference_name(report),
        part.arm,
        "change",
        "weighted p",
        "after Holm",
        "cases gained / lost",
        "exact p",
    ];
    let mut table = Table::new(1, header);
    let mut shares: Vec<_> = part.candidate.shares.iter().collect();
    if shares.len() > MOST_ROWS {
        shares.sort_by(|a, b| a.1.mcnemar.weighted_p.total_cmp(&b.1.mcnemar.weighted_p));
    }
    for (name, share) in shares {
        let test = share.mcnemar;
        table.row([
            label(name),
            rate(&share.reference),
            rate(&share.candidate),
            change(&share.change),
            p_value(test.weighted_p),
            p_value(test.holm_p),
            format!("{} / {}", test.gained, test.lost),
            p_value(test.p),
        ]);
    }
    table
}

pub fn write_capped(document: &mut Document, mut table: Table) {
    let more = table.rows.len().saturating_sub(MOST_ROWS);
    table.rows.truncate(MOST_ROWS);
    document.table(table);
    if more > 0 {
        document.paragraph(format!("And {more} more in report.json."));
    }
}
