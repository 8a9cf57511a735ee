//! `cases.csv`: a line per case and arm, for a notebook or a spreadsheet.

use std::io::{self, Write};

use super::Redactor;
use crate::scoring::{NOT_ASKED, Outcome, TaskOutcomes};
use crate::util::text::text_cell;

const HEADER: [&str; 18] = [
    "task",
    "id",
    "stratum",
    "weight",
    "arm",
    "role",
    "outcome",
    "reason",
    "decision",
    "reference_decision",
    "agrees",
    "truth",
    "correct",
    "confidence",
    "latency",
    "prompt_tokens",
    "completion_tokens",
    "text",
];

pub fn write(
    out: &mut dyn Write,
    reference: &str,
    tasks: &[TaskOutcomes<'_>],
    redactor: Option<&Redactor>,
) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(HEADER)?;
    for outcomes in tasks {
        let line = |case, arm, role, outcome| line(outcomes, case, arm, role, outcome, redactor);
        for case in 0..outcomes.cases.len() {
            csv.write_record(line(
                case,
                reference,
                "reference",
                &outcomes.reference()[case],
            ))?;
            for (arm, answers) in &outcomes.candidates {
                if !answers[case]
                    .as_ref()
                    .is_err_and(|cause| cause == NOT_ASKED)
                {
                    csv.write_record(line(case, arm, "candidate", &answers[case]))?;
                }
            }
            if let (Some(control), Some(rerun)) = (&outcomes.task.control, &outcomes.control[case])
            {
                csv.write_record(line(case, &control.arm, "control", rerun))?;
            }
        }
    }
    csv.flush()
}

fn line(
    outcomes: &TaskOutcomes<'_>,
    index: usize,
    arm: &str,
    role: &str,
    outcome: &Outcome,
    redactor: Option<&Redactor>,
) -> [String; HEADER.len()] {
    let case = outcomes.cases[index];
    let answer = outcome.as_ref().ok();
    let (state, reason) = match outcome {
        Ok(answer) if answer.is_valid() => ("valid", None),
        Ok(answer) => ("invalid", answer.invalid.as_deref()),
        Err(cause) => ("failed", Some(cause.as_str())),
    };
    let reference = outcomes.reference()[index].as_ref().ok();
    let usage = answer.map(|answer| &answer.reply.usage);
    let text = answer
        .filter(|_| redactor.is_none())
        .map(|answer| answer.shown());
    let private = |text: &str| match redactor {
        Some(redactor) => text_cell(&redactor.text(text)),
        None => text_cell(text),
    };
    [
        text_cell(&case.task),
        private(&case.id),
        private(&case.stratum),
        case.weight.to_string(),
        text_cell(arm),
        role.to_owned(),
        state.to_owned(),
        private(reason.unwrap_or_default()),
        private(answer.map_or("", |answer| &answer.decision)),
        private(reference.map_or("", |answer| &answer.decision)),
        figure(answer.and_then(|answer| answer.agrees)),
        private(outcomes.truths[index].as_deref().unwrap_or_default()),
        figure(answer.and_then(|answer| answer.correct)),
        figure(answer.and_then(|answer| answer.confidence)),
        figure(usage.and_then(|usage| usage.latency)),
        figure(usage.and_then(|usage| usage.prompt_tokens)),
        figure(usage.and_then(|usage| usage.completion_tokens)),
        text_cell(&text.unwrap_or_default()),
    ]
}

fn figure(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
