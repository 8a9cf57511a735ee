//! The verdict, what decided it, and what it covers.

use super::{Part, capacity, gates, parts, reference_name};
use crate::records::report::{GateResult, Report, TaskReport, Verdict};
use crate::report::document::{Document, Line};
use crate::report::numbers::{counted, percent, value};

const MOST_REASONS: usize = 8;

pub fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Go => "GO",
        Verdict::NoGo => "NO-GO",
        Verdict::Inconclusive => "INCONCLUSIVE",
        Verdict::None => "No verdict",
    }
}

pub fn write(document: &mut Document, report: &Report) {
    document.heading(1, format!("{}: {}", word(report.verdict), headline(report)));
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
            .map(|(arm, verdict)| format!("{arm}: {}", word(*verdict)))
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
    document.paragraph(coverage(report));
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
    let (deciding, word) = match report.candidates.get(part.arm) {
        Some(Verdict::NoGo) => (GateResult::Fail, "failed"),
        _ => (GateResult::Inconclusive, "is open"),
    };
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

fn coverage(report: &Report) -> String {
    let cases = report.tasks.values().map(TaskReport::asked).sum();
    let names: Vec<&str> = report.tasks.keys().map(String::as_str).collect();
    let mut sentences = vec![format!(
        "This covers {} of {}.",
        counted(cases, "case"),
        names.join(", ")
    )];
    let mut list = |title: &str, items: &[String]| {
        sentences.extend((!items.is_empty()).then(|| format!("{title}: {}.", items.join(", "))));
    };
    let is_gated = |part: Part<'_>| {
        part.candidate
            .gates
            .iter()
            .any(|gate| gate.result.is_some())
    };
    let ungated = report
        .tasks
        .iter()
        .filter(|(name, task)| !super::parts_of(name, task).any(is_gated));
    if report.verdict != Verdict::None {
        list(
            "Without a gate, and so not judged",
            &ungated.map(|(name, _)| name.clone()).collect::<Vec<_>>(),
        );
    }
    list("Tasks skipped", &report.skipped_tasks);
    list("Candidates skipped", &report.skipped_candidates);
    let left_out = report.tasks.iter().filter(|(_, task)| task.left_out > 0.0);
    let left_out: Vec<String> = left_out
        .map(|(name, task)| format!("{} of {name}", percent(task.left_out)))
        .collect();
    list(
        "Traffic left out, since it could not be replayed",
        &left_out,
    );
    let unusable = report
        .tasks
        .iter()
        .filter(|(_, task)| task.reference_invalid.hits > 0);
    let unusable =
        unusable.map(|(name, task)| format!("{} of {name}", value(&task.reference_invalid)));
    list(
        "The reference's own answer is invalid on",
        &unusable.collect::<Vec<_>>(),
    );
    let is_uniform = |part: Part<'_>| {
        part.task.cases > 1
            && part.candidate.failed == 0
            && !part.candidate.stopped_early()
            && part.candidate.confusion.counts.len() == 1
    };
    let uniform = report.tasks.iter().filter(|(name, task)| {
        super::parts_of(name, task).all(is_uniform) && !task.candidates.is_empty()
    });
    list(
        "The reference has one decision throughout, so check `decision`, on",
        &uniform.map(|(name, _)| name.clone()).collect::<Vec<_>>(),
    );
    let failed = parts(report).filter(|part| part.candidate.failed > 0);
    list(
        "Answers missing",
        &failed
            .map(|part| format!("{} from {}", part.candidate.failed, part.title()))
            .collect::<Vec<_>>(),
    );
    sentences.extend(super::pipelines::what_ifs(report));
    sentences.join(" ")
}
