//! `cases.csv`: a line per case and arm, for a notebook or a spreadsheet.

use std::io::{self, Write};

use indexmap::IndexSet;

use super::strata_csv::{Strata, private_cell};
use super::{Redactor, Report};
use crate::records::Attempt;
use crate::scoring::{CaseTexts, Missing, Outcome, TaskScores, Texts};
use crate::stats::Observation;
use crate::util::text::text_cell;

/// A column for each gate and for each slice follows these.
const HEADER: [&str; 21] = [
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
    "probability",
    "cluster",
    "input",
];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Reference,
    Candidate,
    Control,
}

/// What the lines of one case share.
struct Lines<'a> {
    scores: &'a TaskScores<'a>,
    index: usize,
    probability: Option<f64>,
    /// None under `--redact`.
    texts: Option<CaseTexts<'a>>,
    redactor: Option<&'a Redactor>,
}

pub fn write(
    out: &mut dyn Write,
    report: &Report,
    tasks: &[TaskScores<'_>],
    texts: &Texts<'_>,
    redactor: Option<&Redactor>,
) -> io::Result<()> {
    let gates = IndexSet::<_>::from_iter(
        tasks
            .iter()
            .flat_map(|it| &it.task.gates)
            .map(|it| &it.name),
    );
    let slices = IndexSet::<_>::from_iter(tasks.iter().flat_map(|it| it.task.slices.keys()));
    let own = gates
        .iter()
        .map(|it| format!("gate: {it}"))
        .chain(slices.iter().map(|it| format!("slice: {it}")));
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(
        HEADER
            .map(str::to_owned)
            .into_iter()
            .chain(own.map(|it| text_cell(&it))),
    )?;
    for scores in tasks {
        let (task, strata) = (scores.task, Strata::of(scores));
        let references = IndexSet::<_>::from_iter(
            [scores.baseline]
                .into_iter()
                .chain(scores.candidates.values().map(|it| it.reference)),
        );
        for (index, case) in scores.cases.iter().enumerate() {
            let lines = Lines {
                scores,
                index,
                probability: strata.probability(case),
                texts: redactor.is_none().then(|| texts.of(task, case)),
                redactor,
            };
            let mut write = |arm: &str, role, outcome| {
                let mut own = vec![String::new(); gates.len() + slices.len()];
                if role == Role::Candidate {
                    for (gate, seen) in task
                        .gates
                        .iter()
                        .zip(&report.tasks[&task.name].candidates[arm].observations)
                    {
                        own[gates.get_index_of(&gate.name).unwrap_or_default()] =
                            gate_cell(seen[index]);
                    }
                    for (name, values) in task.slices.keys().zip(&scores.candidates[arm].slices) {
                        own[gates.len() + slices.get_index_of(name).unwrap_or_default()] =
                            private_cell(scores.text(values[index]), redactor);
                    }
                }
                csv.write_record(lines.line(arm, role, outcome).into_iter().chain(own))
            };
            references
                .iter()
                .try_for_each(|arm| write(arm, Role::Reference, &scores.of_arm(arm)[index]))?;
            let mut asked = scores
                .candidates
                .iter()
                .filter(|it| !matches!(it.1.outcomes[index], Err(Missing::NotAsked)));
            asked.try_for_each(|(arm, own)| write(arm, Role::Candidate, &own.outcomes[index]))?;
            let mut reruns = scores
                .reruns
                .iter()
                .filter_map(|(arm, it)| Some((arm, it.get(index)?)));
            reruns.try_for_each(|(arm, outcome)| write(arm, Role::Control, outcome))?;
        }
    }
    csv.flush()
}

impl Lines<'_> {
    fn line(&self, arm: &str, role: Role, outcome: &Outcome) -> [String; HEADER.len()] {
        let Self { scores, index, .. } = *self;
        let (case, answer) = (scores.cases[index], outcome.as_ref().ok());
        let (name, attempt, reference) = match role {
            Role::Reference => ("reference", Attempt::FIRST, arm),
            Role::Candidate => (
                "candidate",
                Attempt::FIRST,
                scores.candidates[arm].reference,
            ),
            Role::Control if scores.references.contains_key(arm) => {
                ("control", Attempt::RERUN, arm)
            }
            Role::Control => ("control", Attempt::RERUN, scores.baseline),
        };
        let (state, reason) = match outcome.as_ref().map(|it| (it.invalid, it.unknown_cause)) {
            Ok((None, None)) => ("valid", String::new()),
            Ok((None, Some(cause))) => ("ungraded", scores.text(cause).to_owned()),
            Ok((Some(why), _)) => ("invalid", scores.text(why).to_owned()),
            Err(missing) => ("failed", missing.to_string()),
        };
        let (usage, texts) = (answer.map(|answer| &answer.usage), self.texts.as_ref());
        let text = texts
            .filter(|_| answer.is_some())
            .and_then(|it| Some(it.answer(arm, attempt)?.shown()));
        let input = texts
            .filter(|_| role == Role::Candidate)
            .and_then(|it| it.input(Some(arm)));
        let private = |text: Option<&str>| private_cell(text.unwrap_or_default(), self.redactor);
        [
            text_cell(&case.task),
            private(Some(&case.id)),
            private(Some(&case.stratum)),
            case.weight.to_string(),
            text_cell(arm),
            name.to_owned(),
            state.to_owned(),
            private(Some(&reason)),
            private(scores.decision(outcome)),
            private(scores.decision(&scores.of_arm(reference)[index])),
            figure(answer.and_then(|answer| answer.agrees)),
            private(scores.truth(index)),
            figure(answer.and_then(|answer| answer.correct)),
            figure(answer.and_then(|answer| answer.confidence)),
            figure(usage.and_then(|usage| usage.latency)),
            figure(usage.and_then(|usage| usage.prompt_tokens)),
            figure(usage.and_then(|usage| usage.completion_tokens)),
            text_cell(&text.unwrap_or_default()),
            figure(self.probability),
            private(case.cluster.as_deref()),
            text_cell(&input.unwrap_or_default()),
        ]
    }
}

fn gate_cell(observation: Observation) -> String {
    match observation {
        Observation::Outside => String::new(),
        Observation::Missing | Observation::Unplaced => "unknown".to_owned(),
        Observation::Value(value) => value.to_string(),
    }
}

fn figure(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
