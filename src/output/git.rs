//! Keeps `git add` away from production text.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use indexmap::IndexSet;

use super::append::append_to;
use super::inputs::resolved;
use super::staged::{Readers, cannot_write};
use crate::util::error::{Error, Result};

pub(super) const IGNORE: &str = ".gitignore";
const HEADING: &str = "# Added by understudy: these may hold production text.";

/// Adds the patterns that the folder's `.gitignore` lacks, and changes none of its lines.
///
/// A pattern that the user has negated, as in `!sample.jsonl`, stays as they chose.
pub(super) fn ignore(folder: &Path, patterns: &[String]) -> Result<()> {
    let path = folder.join(IGNORE);
    if path.is_symlink() {
        return Err(Error::input(format!(
            "{} is a link, which git does not follow; put a file in its place, or use another folder",
            path.display()
        )));
    }
    let present = std::fs::read(&path).unwrap_or_default();
    let present = String::from_utf8_lossy(&present);
    let lines: HashSet<&str> = present.lines().map(str::trim_end).collect();
    let is_settled = |pattern: &&String| {
        let forms = ["/", "!/", "!"].map(|start| format!("{start}{pattern}"));
        forms.iter().any(|form| lines.contains(form.as_str()))
    };
    let missing: IndexSet<&String> = patterns.iter().filter(|it| !is_settled(it)).collect();
    let mut added: String = missing.iter().map(|it| format!("/{it}\n")).collect();
    if added.is_empty() {
        return Ok(());
    }
    if !lines.contains(HEADING) {
        added = format!("{HEADING}\n{added}");
    }
    let written =
        append_to(&path, Readers::Anyone).and_then(|mut it| it.write_all(added.as_bytes()));
    written.map_err(|error| cannot_write(&path, error))
}

/// The pattern that matches this file's name alone.
pub(super) fn pattern_for(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let escape = |letter: char| match letter {
        '\\' | '*' | '?' | '[' | ' ' => format!("\\{letter}"),
        '\n' | '\r' | char::REPLACEMENT_CHARACTER => "*".to_owned(),
        _ => letter.to_string(),
    };
    name.chars().map(escape).collect()
}

pub(super) fn is_in_work_tree(folder: &Path) -> bool {
    resolved(folder)
        .ancestors()
        .any(|it| it.join(".git").exists())
}
