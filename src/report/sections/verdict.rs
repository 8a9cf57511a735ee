//! The verdict, what decided it, and what it covers.

use super::{Part, capacity, gates, parts, reference_name};
use crate::records::report::{GateResult, Report, Verdict};
use crate::report::document::{Document, Line};
use crate::report::results::{deciding, verdict_word};

const MOST_REASONS: usize = 8;

pub fn write(document: &mut Document, report: &Report) {
    document.heading(
        1,
        format!("{}: {}", verdict_word(report.verdict), headline(report)),
    );
    if let Some(forecast) = &report.capacity {
        capacity::write_poor_fit(document, forecast);
    }
    for (name, task) in &report.tasks {
        for reason in task.control.iter().flat_map(|control| &control.unfaithful) {
            let text = format!(
                "On {name}, {reason}. Its figures may reflect the replay and not the candidate."
            );
            document.paragraph(Line::led("The replay is not faithful.", text));
        }
    }
    if report.candidates.len() > 1 {
        let each: Vec<String> = report
            .candidates
            .iter()
            .map(|(arm, verdict)| format!("{arm}: {}", verdict_word(*verdict)))
            .collect();
        document.paragraph(Line::led("Each candidate:", each.join("; ") + "."));
    }
    let mut reasons: Vec<Line> = parts(report)
        .flat_map(|part| reasons(report, part))
        .collect();
    if let Some(forecast) = &report.capacity {
        let candidates = report.candidates.iter();
        reasons.extend(
            candidates.flat_map(|(arm, verdict)| capacity::reasons(forecast, arm, *verdict)),
        );
    }
    if reasons.len() > MOST_REASONS {
        let more = reasons.split_off(MOST_REASONS).len();
        reasons.push(format!("And {more} more: see the gates.").into());
    }
    let is_open = |part: Part<'_>| {
        let mut gates = part.candidate.gates.iter();
        gates.any(|gate| gate.result == Some(GateResult::Inconclusive))
    };
    if report.verdict == Verdict::Inconclusive && parts(report).any(is_open) {
        reasons.push("`understudy plan` says what would settle it.".into());
    }
    document.bullets(reasons);
    document.paragraph(super::coverage::sentences(report));
    if let Some(note) = &report.note {
        document.paragraph(Line::led("Note:", note));
    }
}

pub fn headline(report: &Report) -> String {
    let worst = report
        .candidates
        .iter()
        .filter(|(_, verdict)| **verdict == report.verdict);
    let arms = worst
        .map(|(arm, _)| arm.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    let reference = reference_name(report);
    let any_gate_ran = parts(report).any(|part| {
        part.candidate
            .gates
            .iter()
            .any(|gate| gate.result.is_some())
    });
    let any_gate_ran = any_gate_ran || report.capacity.iter().any(|c| !c.gates.is_empty());
    match report.verdict {
        Verdict::Go => format!("{arms} passed every gate against {reference}"),
        Verdict::NoGo => format!("{arms} cannot replace {reference}"),
        Verdict::Inconclusive if any_gate_ran => {
            format!("this run does not show that {arms} can replace {reference}")
        }
        Verdict::Inconclusive => "no gate was run".to_owned(),
        Verdict::None => "the config has no gates, so these are only figures".to_owned(),
    }
}

/// The gates that gave a candidate its verdict, and whatever else stands against GO.
fn reasons(report: &Report, part: Part<'_>) -> Vec<Line> {
    let (deciding, word) = deciding(report.candidates[part.arm]);
    let whose = if report.candidates.len() > 1 {
        part.title()
    } else {
        part.task_name.to_owned()
    };
    let gates = part
        .candidate
        .gates
        .iter()
        .filter(|gate| gate.result == Some(deciding));
    let mut lines: Vec<Line> = gates
        .map(|gate| {
            Line::led(
                format!("\"{}\" {word} ({whose}):", gate.name),
                gates::sentence(gate),
            )
        })
        .collect();
    let said_above = |reason: &&String| {
        part.task
            .control
            .iter()
            .any(|control| control.unfaithful.contains(reason))
    };
    let withheld = part
        .candidate
        .withheld
        .iter()
        .filter(|reason| !said_above(reason));
    lines.extend(
        withheld
            .map(|reason| Line::led(format!("GO is ruled out ({whose}):"), format!("{reason}."))),
    );
    lines
}
