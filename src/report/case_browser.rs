//! The cases for the page's browser, cut to a size that a browser opens at once.

use std::collections::HashMap;

use serde::Serialize;

use super::Evidence;
use super::numbers::label;
use super::sections::{reference_name, ruling_words};
use crate::analysis::OTHER;
use crate::records::report::{CandidateReport, Report};
use crate::records::{Labels, Request};
use crate::report::web::Shown;
use crate::scoring::{Outcome, TaskOutcomes, input};
use crate::util::text::clip;

/// Over all tasks. Disagreements are kept first.
const MOST_CASES: usize = 20_000;
/// Letters of inputs and answers, over all cases.
const MOST_TEXT: usize = 12_000_000;
/// The lengths that one text may be cut to; the first that keeps within `MOST_TEXT` is taken.
const CUTS: [usize; 7] = [8000, 4000, 2000, 1000, 500, 250, 120];
/// The input of a case on which all agree is there to be recognised, not studied.
const AGREED_INPUT: usize = 1000;

#[derive(Debug, Serialize)]
pub struct CaseBrowser {
    reference: String,
    tasks: Vec<TaskCases>,
}

#[derive(Debug, Serialize)]
struct TaskCases {
    name: String,
    drawn: usize,
    cases: Vec<Entry>,
    candidates: Vec<CandidateCases>,
}

#[derive(Debug, Serialize)]
struct Entry {
    id: String,
    stratum: String,
    weight: f64,
    input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    truth: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reproduced: Option<bool>,
    reference: Shown,
}

#[derive(Debug, Serialize)]
struct CandidateCases {
    name: String,
    labels: Vec<String>,
    gates: Vec<String>,
    /// One for each of the task's `cases`.
    answers: Vec<Compared>,
}

#[derive(Debug, Serialize)]
struct Compared {
    answer: Shown,
    /// None where either side gave no answer.
    agrees: Option<bool>,
    /// The confusion's row and column, as places in `labels`.
    cell: Option<[usize; 2]>,
    /// Those that it counts against, as places in `gates`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    gates: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    review: Option<String>,
}

/// Gives the request whose last message is a case's input.
type Requests<'a> = HashMap<(&'a str, &'a str), &'a Request>;

impl CaseBrowser {
    pub fn new(report: &Report, evidence: &Evidence<'_>) -> Self {
        let &Evidence {
            outcomes,
            requests,
            labels,
        } = evidence;
        let requests = Request::by_case(requests);
        let room = MOST_CASES / outcomes.len().max(1);
        let task = |outcomes| TaskCases::new(report, outcomes, room, &requests, labels);
        let mut book = Self {
            reference: reference_name(report).to_owned(),
            tasks: outcomes.iter().map(task).collect(),
        };
        let lengths: Vec<usize> = book.texts().map(|text| text.chars().count()).collect();
        let fits = |cut: &usize| lengths.iter().map(|all| all.min(cut)).sum::<usize>() <= MOST_TEXT;
        let cut = CUTS.into_iter().find(fits).unwrap_or(CUTS[CUTS.len() - 1]);
        book.texts().for_each(|text| *text = clip(text, cut));
        book
    }

    fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        self.tasks.iter_mut().flat_map(|task| {
            let cases = task.cases.iter_mut();
            let answers = task.candidates.iter_mut().flat_map(|arm| &mut arm.answers);
            cases
                .flat_map(|case| [&mut case.input, &mut case.reference.text])
                .chain(answers.map(|compared| &mut compared.answer.text))
        })
    }
}

impl TaskCases {
    fn new(
        report: &Report,
        outcomes: &TaskOutcomes<'_>,
        room: usize,
        requests: &Requests<'_>,
        labels: &Labels,
    ) -> Self {
        let all_agree = |index: &usize| {
            let mut answers = outcomes.candidates.values().map(|all| &all[*index]);
            answers.all(|outcome| outcome.as_ref().is_ok_and(|said| said.agrees == Some(true)))
        };
        let mut kept: Vec<usize> = (0..outcomes.cases.len()).collect();
        kept.sort_by_key(all_agree);
        kept.truncate(room);
        let entry = |&index: &usize| {
            let case = outcomes.cases[index];
            let request = requests.get(&(case.task.as_str(), case.id.as_str()));
            Entry {
                id: case.id.clone(),
                stratum: label(&case.stratum),
                weight: case.weight,
                input: clip(
                    &input(outcomes.task, case, request.copied()),
                    if all_agree(&index) {
                        AGREED_INPUT
                    } else {
                        CUTS[0]
                    },
                ),
                truth: outcomes.truths[index].as_deref().map(label),
                reproduced: outcomes.reproduced(index),
                reference: shown(&outcomes.reference()[index]),
            }
        };
        let task = report.tasks.get(&outcomes.task.name);
        let candidates = task.into_iter().flat_map(|task| &task.candidates);
        let candidate = |(arm, figures): (&String, _)| {
            let mut reviews = HashMap::new();
            for (dispute, label) in outcomes.labelled(arm, labels) {
                let ruling = label
                    .ruling
                    .map(|ruling| ruling_words(ruling, reference_name(report), arm));
                let words = format!(
                    "{}: {}. {}",
                    label.labeller,
                    ruling.unwrap_or("no label".to_owned()),
                    label.note
                );
                reviews.insert(dispute.index, words);
            }
            CandidateCases::new(outcomes, arm, figures, &kept, reviews)
        };
        Self {
            name: outcomes.task.name.clone(),
            drawn: outcomes.cases.len(),
            cases: kept.iter().map(entry).collect(),
            candidates: candidates.map(candidate).collect(),
        }
    }
}

impl CandidateCases {
    fn new(
        outcomes: &TaskOutcomes<'_>,
        arm: &str,
        figures: &CandidateReport,
        kept: &[usize],
        mut reviews: HashMap<usize, String>,
    ) -> Self {
        let labels = &figures.confusion.labels;
        let places: HashMap<&str, usize> = labels.iter().map(String::as_str).zip(0..).collect();
        let place = |outcome: &Outcome| {
            let decision = outcome.as_ref().ok()?.decision.as_str();
            places.get(decision).or(places.get(OTHER)).copied()
        };
        let compared = |&index: &usize| {
            let (before, after) = (
                &outcomes.reference()[index],
                &outcomes.candidates[arm][index],
            );
            let gates = figures.gates.iter().enumerate();
            Compared {
                answer: shown(after),
                agrees: after.as_ref().ok().and_then(|answer| answer.agrees),
                cell: place(before).zip(place(after)).map(Into::into),
                gates: gates
                    .filter(|(_, gate)| gate.against.get(index) == Some(&true))
                    .map(|(place, _)| place)
                    .collect(),
                review: reviews.remove(&index),
            }
        };
        Self {
            name: arm.to_owned(),
            labels: labels.iter().map(|name| label(name)).collect(),
            gates: figures.gates.iter().map(|gate| gate.name.clone()).collect(),
            answers: kept.iter().map(compared).collect(),
        }
    }
}

fn shown(outcome: &Outcome) -> Shown {
    match outcome {
        Ok(answer) => Shown::of(answer, CUTS[0]),
        Err(cause) => Shown {
            decision: "(no answer)".to_owned(),
            invalid: None,
            text: clip(cause, CUTS[0]),
        },
    }
}
