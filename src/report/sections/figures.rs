//! A task's tables.

use super::confusion;
use super::view::{View, views};
use crate::records::report::Estimate;
use crate::report::document::{Block, Document, Line, MOST_ROWS};
use crate::report::numbers::{
    change, count, counted, first_few, hits, label, p_value, percent, rate, whole,
};
use crate::report::table::Table;
use crate::report::{Report, TaskReport};

pub fn write_overview(document: &mut Document, report: &Report) {
    let table = Table::over(views(report))
        .words("candidate", |view| view.title())
        .figures("cases", |view| count(view.candidate.asked(view.task)))
        .figures("agreement", |view| rate(&view.candidate.agreement))
        .figures("invalid", |view| rate(&view.candidate.invalid));
    document.table(table);
}

pub fn write_task(document: &mut Document, task: &TaskReport) {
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

pub fn write_candidate(document: &mut Document, view: View<'_>) {
    document.heading(3, view.title());
    if view.candidate.agreement.cases > 0 {
        document.table(rates(view));
    } else if view.candidate.is_partial {
        document.paragraph("The run stopped before it could give a rate.");
    }
    if let Some(accuracy) = &view.candidate.accuracy {
        let test = accuracy.mcnemar;
        let text = format!(
            "{} for {} and {} for {}, a change of {}, weighted p = {}. In the sample it fixed \
                 {} and broke {} (exact McNemar p = {}).",
            rate(&accuracy.reference),
            view.reference(),
            rate(&accuracy.candidate),
            view.arm,
            change(&accuracy.change),
            p_value(test.weighted_p),
            test.fixed,
            test.broke,
            p_value(test.p)
        );
        document.led("Accuracy:", text);
    }
    let (failures, notes) = (&view.candidate.failures, &view.candidate.notes);
    for (title, counts) in [("No answer", failures), ("Note", notes)] {
        document.bullets(counts.iter().take(5).map(|(text, cases)| {
            Line::led(format!("{title} ({}):", counted(*cases, "case")), text)
        }));
    }
    if !view.candidate.is_partial && view.task.strata.len() > 1 {
        document.heading(4, "By stratum");
        document.capped_table(strata(view));
    }
}

pub fn write_confusion(document: &mut Document, view: View<'_>) {
    document.section(Block::Heading(3, view.title()), |document| {
        if view.candidate.agreement.cases > 0 {
            confusion::write_matrix(document, view);
            confusion::write_flow(document, view);
        }
        if !view.candidate.shares.is_empty() {
            document.paragraph(
                "Each decision's share of the traffic, with McNemar's test of its net change:",
            );
            document.capped_table(shares(view));
        }
    });
}

fn rates(view: View<'_>) -> Table {
    let candidate = view.candidate;
    let mut table = Table::new(1, ["figure", "weighted", "cases", "unweighted"]);
    let mut row = |name: &str, estimate: &Estimate| {
        let unweighted = match estimate.cases {
            0 => String::new(),
            cases => percent(estimate.hits as f64 / cases as f64),
        };
        table.row([name.to_owned(), rate(estimate), hits(estimate), unweighted]);
    };
    row("agreement", &candidate.agreement);
    if candidate.invalid.hits > 0 {
        let among_valid = &candidate.agreement_among_valid;
        row("agreement among valid answers alone", among_valid);
    }
    row("invalid", &candidate.invalid);
    for (reason, estimate) in &candidate.invalid_rates {
        row(&format!("invalid: {reason}"), estimate);
    }
    for (name, field) in &candidate.fields {
        row(&format!("agreement on {name}"), &field.agreement);
    }
    table
}

fn strata(view: View<'_>) -> Table {
    let sizes = &view.task.strata;
    Table::over(sizes.iter().zip(view.candidate.strata.values()))
        .words("stratum", |((name, _), _)| label(name))
        .words("its decisions there", |(_, stratum)| {
            let decisions = stratum.decisions.iter();
            let each = decisions.map(|(decision, cases)| format!("{} {cases}", label(decision)));
            first_few(each, 4, "…")
        })
        .figures("requests", |((_, size), _)| whole(size.population))
        .figures("agrees", |(_, stratum)| hits(&stratum.agreement))
        .figures("agreement", |(_, stratum)| rate(&stratum.agreement))
        .figures("invalid", |(_, stratum)| rate(&stratum.invalid))
        .into()
}

fn shares(view: View<'_>) -> Table {
    let mut shares = Vec::from_iter(&view.candidate.shares);
    if shares.len() > MOST_ROWS {
        shares.sort_by(|a, b| a.1.mcnemar.weighted_p.total_cmp(&b.1.mcnemar.weighted_p));
    }
    Table::over(shares)
        .words("decision", |(name, _)| label(name))
        .figures(view.reference(), |(_, share)| rate(&share.reference))
        .figures(view.arm, |(_, share)| rate(&share.candidate))
        .figures("change", |(_, share)| change(&share.change))
        .figures("weighted p", |(_, share)| p_value(share.mcnemar.weighted_p))
        .figures("after Holm", |(_, share)| p_value(share.mcnemar.holm_p))
        .figures("cases gained / lost", |(_, share)| {
            format!("{} / {}", share.mcnemar.gained, share.mcnemar.lost)
        })
        .figures("exact p", |(_, share)| p_value(share.mcnemar.p))
        .into()
}
