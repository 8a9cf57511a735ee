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
mod gain;
pub mod gates;
mod labels;
mod limits;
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

use super::document::Document;
use crate::report::Report;
pub use review::ruling_words;
pub use view::reference_name;
use view::views_of;

const REDACTED: &str =
    "Cases are left out, and any text that the config does not name reads \"(hidden N)\".";

pub fn whole(report: &Report) -> Document {
    let mut document = Document::default();
    verdict::write(&mut document, report);
    cautions::write(&mut document, report);
    if report.redacted {
        document.led("Redacted.", REDACTED);
    }
    if report.tasks.is_empty() {
        return document;
    }
    base::write_moves(&mut document, report);
    changes::write(&mut document, report);
    ranking::write(&mut document, report);
    gates::write(&mut document, report);
    if let Some(forecast) = &report.capacity {
        capacity::write(&mut document, forecast);
    }
    for (name, task) in &report.tasks {
        figures::write_task(&mut document, name, task);
        control::write(&mut document, task);
        for view in views_of(report, name) {
            figures::write_candidate(&mut document, view);
            paths::write(&mut document, view);
            pipelines::write(&mut document, view);
            labels::write(&mut document, view);
            slices::write(&mut document, view);
            confidence::write(&mut document, view);
            gain::write(&mut document, view);
            review::write(&mut document, view);
            disagreements::write(&mut document, view);
        }
        check::write(&mut document, &task.damage);
    }
    limits::write(&mut document, report);
    usage::write(&mut document, report);
    document
}

pub fn summary(report: &Report) -> Document {
    let mut document = Document::default();
    verdict::write(&mut document, report);
    cautions::write(&mut document, report);
    match report.ranking {
        Some(_) => ranking::write_order(&mut document, report),
        None => figures::write_overview(&mut document, report),
    }
    gates::write_table(&mut document, report);
    base::write_moves(&mut document, report);
    document.bullets(report.capacity.iter().flat_map(capacity::comparisons));
    document.bullets(pipelines::summaries(report));
    document.bullets(control::summaries(report));
    usage::write_calls(&mut document, report);
    base::write_spending(&mut document, report);
    document
}
