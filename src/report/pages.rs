//! A document's files: its page, and its Markdown with a file for each chart.

use super::document::Document;
use super::{CaseBrowser, html, markdown};
use crate::output::{Batch, OutputFile, Page};
use crate::util::error::Result;

pub fn write(
    document: &Document,
    cases: Option<&CaseBrowser<'_>>,
    batch: &mut Batch<'_>,
    page: Page,
) -> Result<()> {
    batch.remove_charts(page);
    let chart_file = |index: usize| OutputFile::Chart(page, index + 1);
    for (index, chart) in document.charts().enumerate() {
        batch.text(chart_file(index), &chart.file())?;
    }
    let markdown = markdown::render(document, &|index| chart_file(index).name());
    batch.text(OutputFile::Markdown(page), &markdown)?;
    batch.write(OutputFile::Html(page), |out| {
        html::write(out, document, cases)
    })
}
