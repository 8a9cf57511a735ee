//! What the check of the gates found.

use crate::records::report::{Check, DamageReport, GateResult};
use crate::report::document::{Document, Line};
use crate::report::numbers::{label, percent};
use crate::report::table::Table;

const METHOD: &str =
    "Each line is a copy of the reference's answers, with one part wrong wherever it occurs.";

pub fn write(document: &mut Document, damage: &[DamageReport]) {
    if !damage.is_empty() {
        document.heading(3, "What the gates would catch");
        document.paragraph(METHOD);
        document.capped_table(table(damage));
    }
}

/// The result of `understudy check`.
pub fn alone(check: &Check) -> Document {
    let mut document = Document::default();
    document.paragraph(match check.allows_go() {
        true => "The config is sound, and a perfect candidate could get GO on this sample.",
        false => "No candidate could get GO on this sample.",
    });
    for (name, task) in &check.tasks {
        document.heading(2, format!("Task: {name}"));
        document.bullets(task.obstacles.iter().map(|it| Line::from(format!("{it}."))));
        document.table(table(&task.damage));
    }
    if check.tasks.values().any(|task| !task.damage.is_empty()) {
        document.paragraph(METHOD);
    }
    document
}

/// What would pass comes first.
fn table(damage: &[DamageReport]) -> Table {
    let mut rows = Vec::from_iter(damage);
    rows.sort_by_key(|it| (it.noticed, it.result));
    Table::over(rows)
        .words("what is wrong", |it| label(&it.what))
        .words("the gates", |it| match it.result {
            _ if !it.noticed => "pass: it is not compared",
            GateResult::Pass => "pass: it is within their limits",
            GateResult::Inconclusive => "are inconclusive",
            GateResult::Fail => "fail",
        })
        .figures("share of answers", |it| percent(it.share))
        .into()
}
