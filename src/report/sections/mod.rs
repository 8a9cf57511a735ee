//! The report's wording, a section a file.

pub mod capacity;
mod cautions;
mod changes;

mod base;
pub mod check;
mod confidence;
mod confusion;
mod control;
mod coverage;
pub mod difference;
mod disagreements;
mod figures;
mod findings;
mod gain;
pub mod gates;
mod intervals;
mod labels;
mod limits;
mod next_step;
mod origin;
mod paths;
mod pipelines;
mod ranking;
pub mod reasons;
mod review;
mod slices;
pub mod tuning;
mod usage;
pub mod verdict;
pub mod view;

use super::document::{Block, Document};
use crate::report::Report;
pub use review::ruling_words;
pub use view::reference_name;
use view::{views, views_of};

const REDACTED: &str =
    "Cases are left out, and any text that the config does not name reads \"(hidden N)\".";

/// A first page that stands alone, and then the detail.
pub fn whole(report: &Report) -> Document {
    let (mut document, report) = (Document::default(), &intervals::as_gated(report));
    verdict::write(&mut document, report);
    cautions::write(&mut document, report);
    if report.redacted {
        document.led("Redacted.", REDACTED);
    }
    if report.tasks.is_empty() {
        return document;
    }
    ranking::write_order(&mut document, report);
    base::write_moves(&mut document, report);
    next_step::write(&mut document, report);
    let heading = |title: &str| Block::Heading(2, title.to_owned());
    document.section(heading("Gates"), |it| gates::write(it, report));
    document.section(heading("What would change"), |it| {
        changes::write(it, report)
    });
    document.section(heading("Findings"), |it| {
        it.bullets(findings::lines(report))
    });
    document.section(heading("Cost and latency"), |it| {
        usage::write_gist(it, report)
    });
    write_detail(&mut document, report);
    document
}

fn write_detail(document: &mut Document, report: &Report) {
    let fold = |title: &str| Block::Fold(title.to_owned());
    document.section(fold("Confusion matrices and McNemar tests"), |it| {
        views(report).for_each(|view| figures::write_confusion(it, view))
    });
    document.section(fold("Ranking"), |it| ranking::write(it, report));
    for (name, task) in &report.tasks {
        document.blocks.push(fold(&format!("Task: {name}")));
        figures::write_task(document, task);
        control::write(document, task);
        for view in views_of(report, name) {
            figures::write_candidate(document, view);
            paths::write(document, view);
            pipelines::write(document, view);
            labels::write(document, view);
            slices::write(document, view);
            confidence::write(document, view);
            gain::write(document, view);
            review::write(document, view);
            disagreements::write(document, view);
        }
        check::write(document, &task.damage);
    }
    document.section(fold(capacity::TITLE), |it| {
        report
            .capacity
            .iter()
            .for_each(|forecast| capacity::write(it, forecast))
    });
    document.section(fold("Where the cases come from"), |it| {
        origin::write(it, report)
    });
    document.section(fold("What this sample cannot show"), |it| {
        limits::write(it, report)
    });
    document.section(fold("Usage"), |it| usage::write(it, report));
}

pub fn summary(report: &Report) -> Document {
    let (mut document, report) = (Document::default(), &intervals::as_gated(report));
    verdict::write(&mut document, report);
    cautions::write(&mut document, report);
    match report.ranking {
        Some(_) => ranking::write_order(&mut document, report),
        None => figures::write_overview(&mut document, report),
    }
    gates::write_table(&mut document, report);
    base::write_moves(&mut document, report);
    document.bullets(findings::lines(report));
    document.bullets(report.capacity.iter().flat_map(capacity::comparisons));
    document.bullets(pipelines::summaries(report));
    document.bullets(control::summaries(report));
    usage::write_calls(&mut document, report);
    base::write_spending(&mut document, report);
    next_step::write(&mut document, report);
    document
}
