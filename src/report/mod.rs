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
mod sections;
mod terminal;

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::records::capacity::Forecast;
use crate::records::difference::Difference;
use crate::records::report::Report;
use crate::records::tuning::{Search, Tuning};
pub use brief::write_brief;
pub use casebook::Casebook;
pub use cases_csv::write_cases;
pub use junit::write_junit;
pub use plan::to_terminal as plan_to_terminal;
pub use redact::Redactor;

/// Writes the report for people into `folder`, and gives the file to open.
pub fn write_pages(report: &Report, cases: Option<&Casebook>, folder: &Path) -> Result<PathBuf> {
    pages::write_with_cases(&sections::whole(report), cases, folder, "report")
}

/// Writes a forecast's own pages into `folder`. Gives its text for a terminal, and the file to open.
pub fn write_capacity(forecast: &Forecast, folder: &Path) -> Result<(String, PathBuf)> {
    let document = sections::capacity::alone(forecast);
    let page = pages::write(&document, folder, "capacity")?;
    Ok((terminal::render(&document), page))
}

pub fn write_tuning(tuning: &Tuning, folder: &Path) -> Result<PathBuf> {
    pages::write(&sections::tuning::whole(tuning), folder, "tune")
}

pub fn tuning_to_terminal(tuning: &Tuning, search: &Search) -> String {
    terminal::render(&sections::tuning::summary(tuning, search))
}

pub fn to_terminal(report: &Report) -> String {
    terminal::render(&sections::summary(report))
}

pub fn difference_to_terminal(difference: &Difference) -> String {
    terminal::render(&sections::difference::document(difference))
}
