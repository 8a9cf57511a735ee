//! The report's wording, a section a file.

pub mod capacity;
mod cautions;
mod changes;
mod checks;
mod confidence;
mod confusion;
mod control;
mod coverage;
pub mod difference;
mod disagreements;
mod figures;
mod gates;
mod labels;
mod limits;
mod pipelines;
mod ranking;
mod review;
mod slices;
pub mod tuning;
mod usage;
mod verdict;

use super::document::{CaseFilter, Document, Line};
use crate::records::report::{CandidateReport, Report, TaskReport};
pub use checks::{Check, checks};
pub use review::ruling_words;

/// One candidate on one task.
#[derive(Clone, Copy)]
struct Part<'a> {
    task_name: &'a str,
    task: &'a TaskReport,
    arm: &'a str,
    candidate: &'a CandidateReport,
}

fn parts_of<'a>(task_name: &'a str, task: &'a TaskReport) -> impl Iterator<Item = Part<'a>> {
    task.candidates.iter().map(move |(arm, candidate)| Part {
        task_name,
        task,
        arm,
        candidate,
    })
}

fn parts(report: &Report) -> impl Iterator<Item = Part<'_>> {
    report
        .tasks
        .iter()
        .flat_map(|(name, task)| parts_of(name, task))
}

impl Part<'_> {
    fn title(&self) -> String {
        format!("{} on {}", self.arm, self.task_name)
    }

    /// All of its cases.
    fn cases(&self, report: &Report) -> CaseFilter {
        CaseFilter {
            task: report.tasks.get_index_of(self.task_name).unwrap_or(0),
            arm: self.task.candidates.get_index_of(self.arm).unwrap_or(0),
            ..CaseFilter::default()
        }
    }
}

/// What the candidates are compared with, in a sentence.
pub fn reference_name(report: &Report) -> &str {
    match report.reference.as_str() {
        crate::records::LOGGED => "production",
        arm => arm,
    }
}

const REDACTED: &str =
    "Cases are left out, and any text that the config does not name reads \"(hidden N)\".";

pub fn whole(report: &Report) -> Document {
    let mut document = Document {
        verdict: report.verdict,
        ..Document::default()
    };
    verdict::write(&mut document, report);
    cautions::write(&mut document, report);
    if report.redacted {
        document.paragraph(Line::led("Redacted.", REDACTED));
    }
    changes::write(&mut document, report);
    ranking::write(&mut document, report);
    gates::write(&mut document, report);
    if let Some(forecast) = &report.capacity {
        capacity::write(&mut document, forecast);
    }
    for (name, task) in &report.tasks {
        figures::write_task(&mut document, name, task);
        control::write(&mut document, task);
        for part in parts_of(name, task) {
            figures::write_candidate(&mut document, report, part);
            pipelines::write(&mut document, report, part);
            labels::write(&mut document, report, part);
            slices::write(&mut document, part);
            confidence::write(&mut document, part);
            review::write(&mut document, report, part);
            disagreements::write(&mut document, report, part);
        }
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
        None => document.table(figures::overview(report)),
    }
    gates::write_table(&mut document, report);
    document.bullets(report.capacity.iter().flat_map(capacity::comparisons));
    document.bullets(pipelines::summaries(report));
    document.bullets(control::summaries(report));
    usage::write_calls(&mut document, report);
    document
}
