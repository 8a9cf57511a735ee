//! Formatting only: every report is rendered from the one [`Report`].
//!
//! `sections` words it as a `Document`, and a renderer turns that into HTML, Markdown or terminal text.

mod assemble;
mod case_browser;
mod cases_csv;
mod chart;
mod document;
mod html;
mod junit;
mod markdown;
mod markup;
mod model;
mod numbers;
mod origin;
mod pages;
mod plan;
mod redact;
mod results;
mod sections;
mod strata_csv;
mod summary;
mod table;
mod terminal;
pub mod web;

use crate::output::{Batch, Folder, OutputFile, Page, Readers};
use crate::records::capacity::Forecast;
use crate::records::difference::Difference;
use crate::records::report::Check;
use crate::scoring::Texts;
use crate::util::error::Result;
use crate::verdict::Evidence;
pub use assemble::assemble;
use case_browser::CaseBrowser;
pub use model::{CandidateReport, Report, Run, Search, TaskReport, Tuning};
pub use plan::to_terminal as plan_to_terminal;
pub use redact::Redactor;
pub use summary::add_to_step_summary;

/// Adds every format to `batch`, and gives the report as it was written.
pub fn write_all(
    report: Report,
    evidence: Evidence<'_>,
    texts: &Texts<'_>,
    redactor: Option<&Redactor>,
    batch: &mut Batch<'_>,
) -> Result<Report> {
    if redactor.is_some() {
        batch.readers = Readers::Anyone;
    }
    // The report comes first, so that it has the lowest numbers for what is hidden.
    let redacted = redactor.map(|it| it.report(report.clone())).transpose()?;
    batch.write(OutputFile::Cases, |out| {
        cases_csv::write(out, &report, evidence.tasks, texts, redactor)
    })?;
    batch.write(OutputFile::Strata, |out| {
        strata_csv::write(out, evidence.tasks, redactor)
    })?;
    let report = redacted.unwrap_or(report);
    let cases = redactor
        .is_none()
        .then(|| CaseBrowser::new(&report, evidence, texts));
    batch.json(OutputFile::Json(Page::Report), &report)?;
    pages::write(
        &sections::whole(&report),
        cases.as_ref(),
        batch,
        Page::Report,
    )?;
    batch.write(OutputFile::Junit, |out| junit::write(out, &report))?;
    batch.text(OutputFile::Summary, &summary::text(&report))?;
    Ok(report)
}

/// Writes a forecast's own files, and gives its text for a terminal.
pub fn write_capacity(forecast: &Forecast, folder: &Folder) -> Result<String> {
    let document = sections::capacity::alone(forecast);
    let mut batch = folder.batch(Readers::Owner);
    batch.json(OutputFile::Json(Page::Capacity), forecast)?;
    pages::write(&document, None, &mut batch, Page::Capacity)?;
    batch.commit().map(|()| terminal::render(&document))
}

/// The same for `tune`. A chosen arm may not suit the config's other tasks, if it has any.
pub fn write_tuning(tuning: &Tuning, has_other_tasks: bool, folder: &Folder) -> Result<String> {
    let mut batch = folder.batch(Readers::Owner);
    batch.json(OutputFile::Json(Page::Tune), tuning)?;
    pages::write(
        &sections::tuning::whole(tuning, has_other_tasks),
        None,
        &mut batch,
        Page::Tune,
    )?;
    batch.commit()?;
    let summary =
        |search| terminal::render(&sections::tuning::summary(tuning, search, has_other_tasks));
    let parts = Vec::from_iter(tuning.searches.iter().map(summary));
    Ok(parts.join("\n"))
}

pub fn to_terminal(report: &Report) -> String {
    terminal::render(&sections::summary(report))
}

pub fn check_to_terminal(check: &Check) -> String {
    terminal::render(&sections::check::alone(check))
}

pub fn difference_to_terminal(difference: &Difference) -> String {
    terminal::render(&sections::difference::document(difference))
}
