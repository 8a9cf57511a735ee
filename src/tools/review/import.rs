//! Labels from a CSV file, as a spreadsheet saves it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::ReviewQueue;
use super::queue::Item;
use crate::ingest::{Input, LogReader, LogRow, ReadCounts, Selection, Visitor};
use crate::records::{Format, Label, Labels, Ruling};
use crate::util::error::{Error, Result};
use crate::util::text::{cell_text, text_cell};

const COLUMNS: [&str; 7] = ["task", "id", "arm", "label", "note", "labeller", "answers"];

/// The labels that are new or changed. Any fault is an error, so that a file goes in whole or not at all.
pub fn import(
    path: &Path,
    queue: &ReviewQueue,
    known: &Labels,
    labeller: &str,
) -> Result<Vec<Label>> {
    let at = |line: u64, cause: String| {
        Error::input(format!(
            "{}:{line}: {cause}; nothing was imported",
            path.display()
        ))
    };
    let rows = read_table(path)?;
    let Some((_, Value::Object(header))) = rows.first() else {
        return Ok(Vec::new());
    };
    let has = |name: &str| header.contains_key(name);
    if !has("label") || !(has("answers") || has("id")) {
        let needs =
            "the header needs `label`, and `answers` or `id`, as `review --export` writes them";
        return Err(at(1, needs.to_owned()));
    }

    let mut by_id = ById::new();
    for (answers, item) in &queue.items {
        by_id.entry(&item.id).or_default().push((answers, item));
    }
    let mut labels = Labels::new();
    for (line, cells) in &rows {
        let faulty = |cause| at(*line, cause);
        let cell = |name: &str| cell_text(cells[name].as_str().unwrap_or_default());
        let [task, id, arm, label, note, own, answers] = COLUMNS.map(cell);
        let row = Row {
            task,
            id,
            arm,
            label,
            note,
            labeller: own,
            answers,
        };
        let Some(label) = row.label(queue, &by_id, labeller).map_err(faulty)? else {
            continue;
        };
        if matches!(labels.get(&label.answers), Some(earlier) if earlier.ruling != label.ruling) {
            let cause = "an earlier line gives these answers another label";
            return Err(faulty(cause.to_owned()));
        }
        labels.insert(label.answers.clone(), label);
    }
    let merged = labels
        .into_values()
        .filter_map(|label| match known.get(&label.answers) {
            Some(old) => changed(old, label),
            None => Some(label),
        });
    Ok(merged.collect())
}

/// An empty cell takes nothing away.
fn changed(old: &Label, mut new: Label) -> Option<Label> {
    let is_as_exported = new.note.is_empty() || text_cell(&new.note) == text_cell(&old.note);
    (new.ruling, new.note) = (
        new.ruling.or(old.ruling),
        if is_as_exported {
            old.note.clone()
        } else {
            new.note
        },
    );
    let new = new.over(old, (old.ruling, &old.note));
    (new.ruling != old.ruling || new.note != old.note).then_some(new)
}

#[derive(Default)]
struct Rows(Vec<(u64, Value)>);

impl Visitor for Rows {
    fn wanted(&self) -> Arc<Selection> {
        Arc::new(Selection::WHOLE)
    }

    fn visit(&mut self, row: &LogRow, _: &mut ReadCounts) -> Result<()> {
        self.0.push((row.place.line, row.fields.clone()));
        Ok(())
    }
}

/// Each row with its line, read as a log's would be.
pub(super) fn read_table(path: &Path) -> Result<Vec<(u64, Value)>> {
    let reader = LogReader {
        threads: 1,
        field_names: COLUMNS.map(str::to_owned).into(),
        ..LogReader::new(vec![Input::file(path)])
    };
    let mut scanned = reader.scan(Rows::default)?;
    if scanned.counts.unreadable + scanned.counts.unfinished > 0 {
        return Err(Error::input(
            scanned.counts.warnings().join("\n") + "; nothing was imported",
        ));
    }
    Ok(scanned.visitors.pop().unwrap_or_default().0)
}

/// The present disagreements of each id, with their fingerprints.
type ById<'a> = HashMap<&'a str, Vec<(&'a String, &'a Item)>>;

struct Row<'a> {
    task: &'a str,
    id: &'a str,
    arm: &'a str,
    label: &'a str,
    note: &'a str,
    labeller: &'a str,
    answers: &'a str,
}

impl Row<'_> {
    /// The fingerprint of the disagreement that it names. An empty task or arm matches any.
    fn find<'a>(&self, by_id: &ById<'a>) -> Result<&'a str, String> {
        let Self { task, id, arm, .. } = *self;
        let mut found = by_id.get(id).into_iter().flatten().filter(|(_, item)| {
            (task.is_empty() || item.task == task)
                && (arm.is_empty() || item.arms.iter().any(|own| own == arm))
        });
        match (found.next(), found.next()) {
            (Some((answers, _)), None) => Ok(answers),
            (Some(_), Some(_)) => Err(format!(
                "several disagreements have the id {id:?}; add the columns `task` and `arm`"
            )),
            (None, _) => Err(format!(
                "no disagreement has the id {id:?}; a spreadsheet may have rounded it, which the \
                 `answers` column of `review --export` makes harmless"
            )),
        }
    }

    /// None where it has neither a label nor a note.
    fn label(
        &self,
        queue: &ReviewQueue,
        by_id: &ById,
        importer: &str,
    ) -> Result<Option<Label>, String> {
        let (ruling, note) = (self.ruling()?, self.note.trim());
        if ruling.is_none() && note.is_empty() {
            return Ok(None);
        }

        let answers = match self.answers.trim() {
            "" => self.find(by_id)?,
            answers if is_fingerprint(answers) => answers,
            _ => return Err("the `answers` cell has changed since it was exported".to_owned()),
        };
        let labeller = Some(self.labeller.trim()).filter(|name| !name.is_empty());
        let labeller = labeller.unwrap_or(importer);
        Ok(Some(match queue.items.get(answers) {
            Some(item) => item.label(answers, ruling, note, labeller),
            None => Label {
                format: Format,
                answers: answers.to_owned(),
                task: self.task.to_owned(),
                id: self.id.to_owned(),
                arm: self.arm.to_owned(),
                ruling,
                note: note.to_owned(),
                labeller: labeller.to_owned(),
                note_by: None,
                time: jiff::Timestamp::now(),
            },
        }))
    }

    fn ruling(&self) -> Result<Option<Ruling>, String> {
        let word = self.label.trim();
        let known = Ruling::ALL
            .into_iter()
            .find(|each| each.name().eq_ignore_ascii_case(word));
        match known {
            None if !word.is_empty() => Err(format!(
                "{word:?} is no label; write `reference`, `candidate`, `both` or `neither`"
            )),
            _ => Ok(known),
        }
    }
}

fn is_fingerprint(text: &str) -> bool {
    let digits = text.strip_prefix('k').unwrap_or_default();
    digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}
