//! Formatting only: every report is rendered from the one [`Report`].
//!
//! `sections` words it as a `Document`, and a renderer turns that into HTML, Markdown or terminal text.

mod brief;
mod casebook;
mod cases_csv;
mod chart;
mod document;
mod html;
mod junit;
mod markdown;
mod markup;
mod numbers;
mod pages;
mod plan;
mod redact;
mod results;
mod sections;
mod terminal;
pub mod web;

use std::path::{Path, PathBuf};

use crate::assess::TaskOutcomes;
use crate::error::Result;
use crate::files::{write_atomically, write_json};
use crate::records::capacity::Forecast;
use crate::records::difference::Difference;
use crate::records::report::Report;
use crate::records::tuning::Tuning;
use crate::records::{Labels, Request};
use casebook::Casebook;
pub use plan::to_terminal as plan_to_terminal;
pub use redact::Redactor;

/// What a report was estimated from, for the files that list cases.
pub struct Evidence<'a> {
    pub outcomes: &'a [TaskOutcomes<'a>],
    pub requests: &'a [Request],
    pub labels: &'a Labels,
}

/// Writes every format into `folder`. Gives the report as it was written, and the file to open.
pub fn write_all(
    report: Report,
    evidence: &Evidence<'_>,
    redactor: Option<&Redactor>,
    folder: &Path,
) -> Result<(Report, PathBuf)> {
    let (report, cases) = match redactor {
        Some(redactor) => (redactor.report(report)?, None),
        None => {
            let cases = Casebook::new(&report, evidence);
            (report, Some(cases))
        }
    };
    write_atomically(&folder.join("cases.csv"), |out| {
        cases_csv::write(out, &report.reference, evidence.outcomes, redactor)
    })?;
    write_json(&folder.join("report.json"), &report)?;
    let page = pages::write(&sections::whole(&report), cases.as_ref(), folder, "report")?;
    write_atomically(&folder.join("junit.xml"), |out| junit::write(out, &report))?;
    brief::write(&report, folder)?;
    Ok((report, page))
}

/// Writes a forecast's own pages into `folder`. Gives its text for a terminal, and the file to open.
pub fn write_capacity(forecast: &Forecast, folder: &Path) -> Result<(String, PathBuf)> {
    let document = sections::capacity::alone(forecast);
    let page = pages::write(&document, None, folder, "capacity")?;
    Ok((terminal::render(&document), page))
}

/// The same for `tune`. A chosen arm may not suit the config's other tasks, if it has any.
pub fn write_tuning(
    tuning: &Tuning,
    has_other_tasks: bool,
    folder: &Path,
) -> Result<(String, PathBuf)> {
    write_json(&folder.join("tune.json"), tuning)?;
    let page = pages::write(&sections::tuning::whole(tuning), None, folder, "tune")?;
    let mut parts = Vec::new();
    for search in &tuning.searches {
        parts.push(terminal::render(&sections::tuning::summary(tuning, search)));
        parts.extend(sections::tuning::arm_to_paste(search, has_other_tasks));
    }
    Ok((parts.join("\n"), page))
}

pub fn to_terminal(report: &Report) -> String {
    terminal::render(&sections::summary(report))
}

pub fn difference_to_terminal(difference: &Difference) -> String {
    terminal::render(&sections::difference::document(difference))
}
