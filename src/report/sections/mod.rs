//! The report's wording, a section a file.

mod cautions;
mod changes;
mod confidence;
mod control;
mod disagreements;
mod figures;
mod gates;
mod labels;
mod limits;
mod slices;
mod usage;
mod verdict;

use super::document::Document;
use crate::records::report::{CandidateReport, Report, TaskReport};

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
}

/// What the candidates are compared with, in a sentence.
fn reference_name(report: &Report) -> &str {
    match report.reference.as_str() {
        crate::config::LOGGED => "production",
        arm => arm,
    }
}

pub fn whole(report: &Report) -> Document {
    let mut document = Document::default();
    verdict::write(&mut document, report);
    cautions::write(&mut document, report);
    changes::write(&mut document, report);
    gates::write(&mut document, report);
    for (name, task) in &report.tasks {
        figures::write_task(&mut document, name, task);
        control::write(&mut document, task);
        for part in parts_of(name, task) {
            figures::write_candidate(&mut document, report, part);
            labels::write(&mut document, report, part);
            slices::write(&mut document, part);
            confidence::write(&mut document, part);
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
    document.table(figures::overview(report));
    document.table(gates::table(report));
    document.bullets(control::summaries(report));
    usage::write_calls(&mut document, report);
    document
}
