//! What the reviewer of a pull request needs: the edits to the gate, what moved, and how to accept it.

use super::view::{View, views};
use crate::config::spelling::{field, key, literal, quoted};
use crate::records::INVALID;
use crate::records::report::{Base, Move};
use crate::report::Report;
use crate::report::document::{Document, Line};
use crate::report::numbers::{count, counted, first_few, label, money, percent};
use crate::report::redact::HIDDEN;
use crate::report::table::Table;
use crate::util::text::joined;

const MOST_MOVES: usize = 6;
const MOST_IDS: usize = 5;

fn short(base: &Base) -> &str {
    base.commit.get(..7).unwrap_or(&base.commit)
}

/// What stands directly under the verdict.
pub fn write_edits(document: &mut Document, report: &Report) {
    let Some(base) = &report.base else { return };
    if !base.edits.is_empty() {
        document.led(
            "This change also edits its own gate.",
            "Review these edits, which the verdict does not judge:",
        );
        document.bullets(base.edits.iter().map(|it| format!("It {it}.")));
    }
    let unchanged = match base.unchanged.is_empty() {
        true => String::new(),
        false => format!(
            " Nothing changed in the requests, the arms or the rules of {}.",
            base.unchanged.join(", ")
        ),
    };
    document.paragraph(format!(
        "The base is {} ({}).{unchanged}",
        base.revision,
        short(base)
    ));
    document.bullets(
        base.fallbacks
            .iter()
            .map(|it| Line::led("Not against the base:", format!("{it}."))),
    );
}

pub fn write_moves(document: &mut Document, report: &Report) {
    for view in views(report) {
        document.bullets(view.candidate.expected.iter().map(|it| {
            let ids = first_few(it.ids.iter().map(|id| label(id)), MOST_IDS, "…");
            let text = match it.ids.len() {
                0 => "no case.".to_owned(),
                cases => format!(
                    "{}, {} of the traffic, count as agreeing ({ids}).",
                    counted(cases as u64, "case"),
                    percent(it.share)
                ),
            };
            Line::led(
                format!("Expected, \"{}\" ({}):", it.name, view.title()),
                text,
            )
        }));
        let moves = &view.candidate.moves;
        let table = Table::over(moves.iter().take(MOST_MOVES))
            .words(&format!("what moved ({})", view.title()), |it| {
                match it.from == it.to {
                    true if it.from.is_empty() => "the answer".to_owned(),
                    true => format!("{}, in other fields", label(&it.from)),
                    false => format!("{} → {}", label(&it.from), label(&it.to)),
                }
            })
            .figures("cases", |it| count(it.cases))
            .figures_if(
                moves.iter().any(|it| it.in_rerun.is_some()),
                "in a rerun",
                &|it| count(it.in_rerun.unwrap_or(0)),
            )
            .figures("traffic", |it| percent(it.share));
        document.table(table);
        let mut entries = Vec::from_iter(
            moves
                .iter()
                .take(MOST_MOVES)
                .filter_map(|it| entry(view, it)),
        );
        entries.dedup();
        if entries.iter().any(|it| it.contains(HIDDEN)) && report.redacted {
            document.paragraph("If that is intended, run this without `--redact` to get the entry that accepts it. To see it here, list the decisions in the task's `labels`.");
        } else if !entries.is_empty() {
            document.paragraph("If that is intended, add this to the end of the config:");
            document.code(joined(entries, "\n\n", |it| it));
        }
    }
}

/// The commit is in its name, so that it is no entry which the base has spent.
fn entry(view: View<'_>, moved: &Move) -> Option<String> {
    let (name, when) = match (&*moved.from, &*moved.to) {
        (_, to) if !moved.is_to_blame || to == INVALID => return None,
        (from, to) if from != to => (
            format!("{from} becomes {to}"),
            format!(
                "reference.decision == {} and decision == {}",
                literal(from),
                literal(to)
            ),
        ),
        _ => {
            let path = view
                .candidate
                .paths
                .iter()
                .find(|it| it.1.agreement.value < Some(1.0))?
                .0;
            let steps = Vec::from_iter(path.split('[').next()?.split('.').map(str::to_owned));
            let own = field("answer", &steps);
            (
                format!("{path} changes"),
                format!("{own} | default(none) != reference.{own} | default(none)"),
            )
        }
    };
    let since = view
        .report
        .base
        .as_ref()
        .map(|it| format!(", after {}", short(it)))
        .unwrap_or_default();
    Some(format!(
        "[[tasks.{}.expected]]\nname = {}\nwhen = {}",
        key(view.task_name),
        quoted(&(label(&name) + &since)),
        quoted(&when)
    ))
}

pub fn write_spending(document: &mut Document, report: &Report) {
    if let Some(spending) = report.run.spending.filter(|_| report.base.is_some()) {
        let cost = spending
            .cost
            .map(|it| format!(", which cost {}", money(it)))
            .unwrap_or_default();
        document.paragraph(format!(
            "This run sent {}{cost}.",
            counted(spending.requests, "request")
        ));
    }
}
