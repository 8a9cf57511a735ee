//! `summary.md`: the summary, short enough for a pull-request comment.

use std::io::Write;

use super::{markdown, sections};
use crate::report::Report;
use crate::util::console;

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;

pub fn text(report: &Report) -> String {
    let mut text = markdown::render(&sections::summary(report), &|_| String::new());
    if text.len() > MOST_BYTES {
        text.truncate(text.floor_char_boundary(MOST_BYTES));
        text.truncate(text.rfind('\n').unwrap_or(0));
        text += "\n\nThe rest is in report.md.\n";
    }
    text
}

/// Does nothing outside a GitHub job.
pub fn add_to_step_summary(report: &Report) {
    if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
        let file = std::fs::OpenOptions::new()
            .append(true)
            .create(true)
            .open(path);
        if let Err(error) = file.and_then(|mut file| writeln!(file, "{}", text(report))) {
            console::warn(format_args!("cannot write to GITHUB_STEP_SUMMARY: {error}"));
        }
    }
}
