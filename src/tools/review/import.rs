//! Labels from a CSV file, as a spreadsheet saves it.

use std::collections::HashMap;
use std::path::Path;

use super::ReviewQueue;
use super::queue::Item;
use crate::records::{Format, Label, Labels, Ruling};
use crate::util::error::{Error, Result};
use crate::util::files::read_text;
use crate::util::text::{cell_text, text_cell};

/// The labels that are new or changed. Any fault is an error, so that a file goes in whole or not at all.
pub fn import(
    path: &Path,
    docket: &ReviewQueue,
    known: &Labels,
    labeller: &str,
) -> Result<Vec<Label>> {
    let at = |line: u64, cause: String| {
        Error::input(format!(
            "{}:{line}: {cause}; nothing was imported",
            path.display()
        ))
    };
    let unreadable = |error: csv::Error| {
        at(
            error.position().map_or(1, csv::Position::line),
            error.to_string(),
        )
    };
    let text = read_text(path)?;
    let mut csv = csv::ReaderBuilder::new()
        .delimiter(delimiter(&text))
        .from_reader(text.as_bytes());
    let names = csv.headers().map_err(unreadable)?.iter();
    let header: Vec<String> = names.map(|name| name.trim().to_lowercase()).collect();
    let has = |name: &str| header.iter().any(|column| column == name);
    if !has("label") || !(has("answers") || has("id")) {
        let needs =
            "the header needs `label`, and `answers` or `id`, as `review --export` writes them";
        return Err(at(1, needs.to_owned()));
    }

    let cases = Cases::new(docket);
    let mut labels = Labels::new();
    for record in csv.records() {
        let record = record.map_err(unreadable)?;
        let line = record.position().map_or(1, csv::Position::line);
        let row = Row {
            cells: header.iter().map(String::as_str).zip(&record).collect(),
        };
        let Some(label) = row
            .label(&cases, labeller)
            .map_err(|cause| at(line, cause))?
        else {
            continue;
        };
        if labels
            .get(&label.answers)
            .is_some_and(|earlier| earlier.ruling != label.ruling)
        {
            return Err(at(
                line,
                "an earlier line gives these answers another label".to_owned(),
            ));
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
    if new.ruling.is_none() {
        (new.ruling, new.labeller) = (old.ruling, old.labeller.clone());
    }
    if new.note.is_empty() || text_cell(&new.note) == text_cell(&old.note) {
        new.note = old.note.clone();
    }
    (new.ruling != old.ruling || new.note != old.note).then_some(new)
}

/// Spreadsheets use a semicolon where the comma is the decimal mark.
fn delimiter(text: &str) -> u8 {
    let header = text.lines().next().unwrap_or_default();
    header
        .bytes()
        .find(|byte| b",;\t".contains(byte))
        .unwrap_or(b',')
}

/// The present disagreements, to look up by fingerprint or by id.
struct Cases<'a> {
    docket: &'a ReviewQueue,
    by_id: HashMap<&'a str, Vec<(&'a str, &'a Item)>>,
}

impl<'a> Cases<'a> {
    fn new(docket: &'a ReviewQueue) -> Self {
        let mut by_id: HashMap<_, Vec<_>> = HashMap::new();
        for (answers, item) in &docket.items {
            by_id
                .entry(item.id.as_str())
                .or_default()
                .push((answers.as_str(), item));
        }
        Self { docket, by_id }
    }

    /// An empty task or arm matches any.
    fn find(&self, task: &str, id: &str, arm: &str) -> Result<&'a str, String> {
        let mut found = self
            .by_id
            .get(id)
            .into_iter()
            .flatten()
            .filter(|(_, item)| {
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
}

struct Row<'a> {
    cells: HashMap<&'a str, &'a str>,
}

impl Row<'_> {
    fn cell(&self, name: &str) -> &str {
        cell_text(self.cells.get(name).copied().unwrap_or_default())
    }

    /// None where it has neither a label nor a note.
    fn label(&self, cases: &Cases<'_>, importer: &str) -> Result<Option<Label>, String> {
        let (ruling, note) = (self.ruling()?, self.cell("note").trim());
        if ruling.is_none() && note.is_empty() {
            return Ok(None);
        }
        let [task, id, arm] = ["task", "id", "arm"].map(|name| self.cell(name));
        let answers = match self.cell("answers").trim() {
            "" => cases.find(task, id, arm)?,
            answers if is_fingerprint(answers) => answers,
            _ => return Err("the `answers` cell has changed since it was exported".to_owned()),
        };
        let labeller = Some(self.cell("labeller").trim()).filter(|name| !name.is_empty());
        let labeller = labeller.unwrap_or(importer);
        Ok(Some(match cases.docket.items.get(answers) {
            Some(item) => item.label(answers, ruling, note, labeller),
            None => Label {
                format: Format,
                answers: answers.to_owned(),
                task: task.to_owned(),
                id: id.to_owned(),
                arm: arm.to_owned(),
                ruling,
                note: note.to_owned(),
                labeller: labeller.to_owned(),
                time: jiff::Timestamp::now(),
            },
        }))
    }

    fn ruling(&self) -> Result<Option<Ruling>, String> {
        let word = self.cell("label").trim();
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
