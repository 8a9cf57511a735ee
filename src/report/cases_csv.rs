//! `cases.csv`: a line per case and arm, for a notebook or a spreadsheet.

use std::io::{self, Write};

use indexmap::IndexSet;

use super::Redactor;
use crate::records::Attempt;
use crate::scoring::{Missing, Outcome, TaskScores, Texts};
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
    tasks: &[TaskScores<'_>],
    texts: &Texts<'_>,
    redactor: Option<&Redactor>,
) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(HEADER)?;
    for scores in tasks {
        for case in 0..scores.cases.len() {
            let mut write = |arm, role, outcome| {
                csv.write_record(line(scores, case, arm, role, outcome, texts, redactor))
            };
            let references = scores.candidates.values().map(|it| it.reference);
            for arm in IndexSet::<_>::from_iter([scores.baseline].into_iter().chain(references)) {
                write(arm, Role::Reference, &scores.of_arm(arm)[case])?;
            }
            for (arm, own) in &scores.candidates {
                if !matches!(own.outcomes[case], Err(Missing::NotAsked)) {
                    write(arm, Role::Candidate, &own.outcomes[case])?;
                }
            }
            for (arm, reruns) in &scores.reruns {
                reruns.outcomes[case]
                    .iter()
                    .try_for_each(|it| write(arm, Role::Control, it))?;
            }
        }
    }
    csv.flush()
}

enum Role {
    Reference,
    Candidate,
    Control,
}

fn line(
    scores: &TaskScores<'_>,
    index: usize,
    arm: &str,
    role: Role,
    outcome: &Outcome,
    texts: &Texts<'_>,
    redactor: Option<&Redactor>,
) -> [String; HEADER.len()] {
    let (case, answer) = (scores.cases[index], outcome.as_ref().ok());
    let (role, attempt, reference) = match role {
        Role::Reference => ("reference", Attempt::FIRST, arm),
        Role::Candidate => (
            "candidate",
            Attempt::FIRST,
            scores.candidates[arm].reference,
        ),
        Role::Control if scores.references.contains_key(arm) => ("control", Attempt::RERUN, arm),
        Role::Control => ("control", Attempt::RERUN, scores.baseline),
    };
    let (state, reason) = match outcome.as_ref().map(|it| (it.invalid, it.unknown_cause)) {
        Ok((None, None)) => ("valid", String::new()),
        Ok((None, Some(cause))) => ("ungraded", scores.text(cause).to_owned()),
        Ok((Some(why), _)) => ("invalid", scores.text(why).to_owned()),
        Err(missing) => ("failed", missing.to_string()),
    };
    let usage = answer.map(|answer| &answer.usage);
    let shown = answer.filter(|_| redactor.is_none());
    let text = shown.and_then(|_| Some(texts.answer(scores, index, arm, attempt)?.shown()));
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
        private(&reason),
        private(scores.decision(outcome).unwrap_or_default()),
        private(
            scores
                .decision(&scores.of_arm(reference)[index])
                .unwrap_or_default(),
        ),
        figure(answer.and_then(|answer| answer.agrees)),
        private(scores.truth(index).unwrap_or_default()),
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
