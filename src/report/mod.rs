//! Formatting only: every report is rendered from the one [`Report`].
//!
//! `sections` words it as a `Document`, and a renderer turns that into Markdown or terminal text.

mod cases_csv;
mod chart;
mod document;
mod markdown;
mod markup;
mod numbers;
mod pages;
mod sections;
mod terminal;

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::records::report::Report;
pub use cases_csv::write_cases;

/// Writes the report for people into `folder`, and gives the file to open.
pub fn write_pages(report: &Report, folder: &Path) -> Result<PathBuf> {
    pages::write(&sections::whole(report), folder, "report")
}

pub fn to_terminal(report: &Report) -> String {
    terminal::render(&sections::summary(report))
}
