//! The verdict, what decided it, and what it covers.

use super::reasons::ruled_out;
use super::view::{View, reference_name, views};
use super::{base, capacity, coverage, gates, paths, reasons};
use crate::records::report::VerdictKind;
use crate::report::Report;
use crate::report::chart::GateRow;
use crate::report::document::{Block, Document, Line};
use crate::report::numbers::counted;
use crate::report::results::verdict_word;
use crate::scoring::OUR_FAULTS;
use crate::util::text::joined;

const MOST_REASONS: usize = 8;

pub fn write(document: &mut Document, report: &Report) {
    let heading = Block::Verdict(report.verdict.kind(), headline(report));
    document.blocks.push(heading);
    base::write_edits(document, report);
    if let Some(forecast) = &report.capacity {
        capacity::write_poor_fit(document, forecast);
    }
    for (name, task) in &report.tasks {
        for reason in task.control.iter().flat_map(|control| &control.unfaithful) {
            let text = format!(
                "On {name}, {reason}. Its figures may reflect the replay and not the candidate, so they give neither GO nor NO-GO."
            );
            document.led("The replay is not faithful.", text);
        }
    }
    if report.candidates.len() > 1 {
        let each = joined(&report.candidates, "; ", |(arm, verdict)| {
            format!("{arm}: {}", verdict_word(verdict.kind()))
        });
        document.led("Each candidate:", each + ".");
    }

    let mut reasons: Vec<Line> = views(report).flat_map(reasons_on_task).collect();
    if let Some(forecast) = &report.capacity {
        for (arm, verdict) in &report.candidates {
            let rows = capacity::gate_rows_of(forecast, arm);
            reasons.extend(reasons::of_gates(rows, *verdict == VerdictKind::NoGo));
        }
    }
    if reasons.len() > MOST_REASONS {
        let more = reasons.split_off(MOST_REASONS).len();
        reasons.push(format!("And {more} more: see the gates.").into());
    }
    document.bullets(reasons);
    if !report.tasks.is_empty()
        || !report.skipped_tasks.is_empty()
        || !report.skipped_candidates.is_empty()
    {
        document.paragraph(coverage::sentences(report));
    }
    if let Some(note) = &report.note {
        document.led("Note:", note);
    }
}

pub fn headline(report: &Report) -> String {
    let mut arms = report.candidates.clone();
    arms.retain(|_, verdict| *verdict == report.verdict);
    let (arms, reference) = (
        joined(arms.keys(), ", ", String::clone),
        reference_name(report),
    );
    let reference = match report.skipped_tasks.is_empty() {
        true => reference.to_owned(),
        false => format!(
            "{reference} on {}",
            joined(report.tasks.keys(), ", ", String::clone)
        ),
    };
    let any_gate_ran = report.tasks.values().any(coverage::is_gated)
        || report.capacity.iter().any(|it| !it.gates.is_empty());
    let passed = Vec::from_iter(
        report
            .candidates
            .iter()
            .filter(|it| *it.1 == VerdictKind::Go)
            .map(|it| it.0.as_str()),
    );
    let others = if passed.is_empty() {
        String::new()
    } else {
        format!("; GO for {}", passed.join(", "))
    };
    match report.verdict.kind() {
        VerdictKind::Go if report.tasks.is_empty() => {
            format!("nothing changed since {}", report.reference)
        }
        VerdictKind::Go => format!("{arms} passed every gate against {reference}"),
        VerdictKind::NoGo if report.base.is_some() => {
            format!("{arms} fails a gate against {reference}{others}")
        }
        VerdictKind::NoGo => format!("{arms} cannot replace {reference}{others}"),
        VerdictKind::Inconclusive if any_gate_ran => {
            format!("this run does not show that {arms} can replace {reference}{others}")
        }
        VerdictKind::Inconclusive => "no gate was run".to_owned(),
        VerdictKind::None => "the config asks only for figures".to_owned(),
    }
}

/// The gates that gave a candidate its verdict, and whatever else stands against GO.
fn reasons_on_task(view: View<'_>) -> Vec<Line> {
    let whose = view.whose();
    let rows = gates::rows_of(view).map(|row| GateRow {
        whose: whose.clone(),
        ..row
    });
    let mut lines = reasons::of_gates(rows, view.report.candidates[view.arm] == VerdictKind::NoGo);
    // An unfaithful replay has a paragraph of its own above.
    let said = view
        .task
        .control
        .as_ref()
        .map_or(&[][..], |it| &it.unfaithful);
    let others = view
        .candidate
        .withheld
        .iter()
        .filter(|it| !said.contains(it));
    lines.extend(others.map(|reason| ruled_out(&whose, reason)));
    lines.extend(paths::lines(view, &whose));
    let failures = view.candidate.failures.iter();
    for (cause, cases) in failures.filter(|it| OUR_FAULTS.contains(&it.0.as_str())) {
        lines.push(Line::led(
            format!("No answer in {} ({whose}):", counted(*cases, "case")),
            format!("{cause}."),
        ));
    }
    lines
}
