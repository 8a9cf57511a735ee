//! The disagreements and their labels as CSV.

use std::io::{self, Write};
use std::path::Path;

use serde_json::Value;

use super::ReviewQueue;
use super::import::{import, read_table};
use crate::records::{Label, Labels};
use crate::util::error::{Error, Result};
use crate::util::files::read_text;
use crate::util::text::text_cell;

const HEADER: [&str; 10] = [
    "task",
    "id",
    "arm",
    "label",
    "note",
    "labeller",
    "input",
    "reference",
    "candidate",
    "answers",
];

/// A file that is there already must be an export whose labels have all been taken in.
pub fn check_replaceable(path: &Path, queue: &ReviewQueue, labels: &Labels) -> Result<()> {
    if !path
        .metadata()
        .is_ok_and(|file| file.is_file() && file.len() > 0)
    {
        return Ok(());
    }
    let problem = match import(path, queue, labels, "") {
        Ok(new) if new.is_empty() && has_our_columns(path) => return Ok(()),
        Ok(new) if !new.is_empty() => format!(
            "has labels or notes that differ from those saved ({}); take them in with --import, or",
            new.len()
        ),
        _ => "is there, and holds more than an export does;".to_owned(),
    };
    Err(Error::input(format!(
        "{} {problem} delete it, or name another file",
        path.display()
    )))
}

fn has_our_columns(path: &Path) -> bool {
    let header = |rows: Vec<(u64, Value)>| Some(rows.first()?.1.as_object()?.keys().eq(HEADER));
    let is_bare = || {
        read_text(path)
            .is_ok_and(|text| text.trim_start_matches('\u{feff}').trim_end() == HEADER.join(","))
    };
    read_table(path)
        .ok()
        .and_then(header)
        .unwrap_or_else(is_bare)
}

/// Every disagreement, labelled or not, and then the labels that were made for other answers.
pub fn export(out: &mut dyn Write, queue: &ReviewQueue, labels: &Labels) -> io::Result<()> {
    // Without this mark Excel reads UTF-8 as the system's code page.
    out.write_all("\u{feff}".as_bytes())?;
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(HEADER)?;
    for (answers, item) in &queue.items {
        let content = item.content()?;
        let texts = [
            content.question.last().map_or("", |turn| &turn.text),
            &content.answers[0],
            &content.answers[1],
        ];
        let case: [&str; 3] = [&item.task, &item.id, &item.arms[0]];
        csv.write_record(line(case, labels.get(answers), texts, answers))?;
    }
    for (answers, label) in labels {
        if !queue.items.contains_key(answers) {
            let case: [&str; 3] = [&label.task, &label.id, &label.arm];
            csv.write_record(line(case, Some(label), [""; 3], answers))?;
        }
    }
    csv.flush()
}

fn line(case: [&str; 3], label: Option<&Label>, texts: [&str; 3], answers: &str) -> Vec<String> {
    let judgement = label.map_or([""; 3], |label| {
        let ruling = label.ruling.map_or("", |ruling| ruling.name());
        [ruling, &label.note, &label.labeller]
    });
    let cells = [case, judgement, texts].into_iter().flatten();
    cells.chain([answers]).map(text_cell).collect()
}
