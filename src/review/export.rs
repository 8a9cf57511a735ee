//! The disagreements and their labels as CSV.

use std::io::{self, Write};

use super::Docket;

use crate::records::{Label, Labels};
use crate::text::text_cell;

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

/// Every disagreement, labelled or not, and then the labels that were made for other answers.
pub fn export(out: &mut dyn Write, docket: &Docket, labels: &Labels) -> io::Result<()> {
    // Without this mark Excel reads UTF-8 as the system's code page.
    out.write_all("\u{feff}".as_bytes())?;
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(HEADER)?;
    for (answers, item) in &docket.items {
        let input = item.question.last().map_or("", |turn| &turn.text);
        let texts = [input, &item.reference.text, &item.candidate.text];
        let case: [&str; 3] = [&item.task, &item.id, &item.arms[0]];
        csv.write_record(line(case, labels.get(answers), texts, answers))?;
    }
    for (answers, label) in labels {
        if !docket.items.contains_key(answers) {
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
