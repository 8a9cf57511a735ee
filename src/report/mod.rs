//! Formatting only: every report is rendered from the one [`Report`].
//!
//! `sections` words it as a `Document`, and a renderer turns that into Markdown or terminal text.

mod cases_csv;
mod document;
mod markdown;
mod numbers;
mod sections;
mod terminal;

use crate::records::report::Report;
pub use cases_csv::write_cases;

pub fn to_markdown(report: &Report) -> String {
    markdown::render(&sections::whole(report))
}

pub fn to_terminal(report: &Report) -> String {
    terminal::render(&sections::summary(report))
}
