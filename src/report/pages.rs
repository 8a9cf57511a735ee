//! A document's files: its page, and its Markdown with a file for each chart.

use std::path::{Path, PathBuf};

use super::document::Document;
use super::{Casebook, html, markdown};
use crate::error::{Error, Result};
use crate::files::{write_atomically, write_bytes};

const CHARTS: &str = "charts";

/// Writes `STEM.html`, `STEM.md` and `charts/STEM-N.svg`, and gives the path of the first.
pub fn write(
    document: &Document,
    cases: Option<&Casebook>,
    folder: &Path,
    stem: &str,
) -> Result<PathBuf> {
    remove_old_charts(&folder.join(CHARTS), stem)?;
    let chart_path = |index: usize| format!("{CHARTS}/{stem}-{}.svg", index + 1);
    for (index, chart) in document.charts().enumerate() {
        write_bytes(&folder.join(chart_path(index)), chart.file())?;
    }
    let markdown = markdown::render(document, &chart_path);
    write_bytes(&folder.join(format!("{stem}.md")), markdown)?;
    let path = folder.join(format!("{stem}.html"));
    write_atomically(&path, |out| html::write(out, document, cases))?;
    Ok(path)
}

/// An earlier run's charts may be more, and may name decisions that this run redacts.
fn remove_old_charts(folder: &Path, stem: &str) -> Result<()> {
    let is_ours = |name: &str| {
        let number = name
            .strip_prefix(stem)?
            .strip_prefix('-')?
            .strip_suffix(".svg")?;
        number.parse::<usize>().ok()
    };
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().and_then(is_ours).is_some() {
            let path = entry.path();
            std::fs::remove_file(&path).map_err(|error| {
                Error::input(format!("cannot remove {}: {error}", path.display()))
            })?;
        }
    }
    Ok(())
}
