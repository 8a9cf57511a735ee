//! The cases for the page's browser, cut to a size that a browser opens at once.

use std::collections::HashMap;

use serde::Serialize;

use super::model::{CandidateReport, Report};
use super::numbers::label;
use super::sections::{reference_name, ruling_words};
use crate::analysis::OTHER;
use crate::records::Labels;
use crate::report::web::Shown;
use crate::scoring::{Outcome, TaskScores, Texts, input};
use crate::util::text::clip;
use crate::verdict::Evidence;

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
    /// Its own reference's answer, where that is not the task's.
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<Shown>,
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

impl CaseBrowser {
    pub fn new(report: &Report, evidence: Evidence<'_>, texts: &Texts<'_>) -> Self {
        let room = MOST_CASES / evidence.tasks.len().max(1);
        let task = |scores| TaskCases::new(report, scores, room, texts, evidence.labels);
        let mut browser = Self {
            reference: reference_name(report).to_owned(),
            tasks: evidence.tasks.iter().map(task).collect(),
        };
        let lengths: Vec<usize> = browser.texts().map(|text| text.chars().count()).collect();
        let fits = |cut: &usize| lengths.iter().map(|all| all.min(cut)).sum::<usize>() <= MOST_TEXT;
        let cut = CUTS.into_iter().find(fits).unwrap_or(CUTS[CUTS.len() - 1]);
        browser.texts().for_each(|text| *text = clip(text, cut));
        browser
    }

    fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        self.tasks.iter_mut().flat_map(|task| {
            let cases = task.cases.iter_mut();
            let answers = task.candidates.iter_mut().flat_map(|arm| &mut arm.answers);
            cases
                .flat_map(|case| [&mut case.input, &mut case.reference.text])
                .chain(
                    answers
                        .flat_map(|it| it.reference.iter_mut().chain([&mut it.answer]))
                        .map(|it| &mut it.text),
                )
        })
    }
}

impl TaskCases {
    fn new(
        report: &Report,
        scores: &TaskScores<'_>,
        room: usize,
        texts: &Texts<'_>,
        labels: Option<&Labels>,
    ) -> Self {
        let all_agree = |index: &usize| {
            let mut answers = scores.candidates.values().map(|all| &all.outcomes[*index]);
            answers.all(|outcome| outcome.as_ref().is_ok_and(|said| said.agrees == Some(true)))
        };
        let mut kept: Vec<usize> = (0..scores.cases.len()).collect();
        kept.sort_by_key(all_agree);
        kept.truncate(room);
        let entry = |&index: &usize| {
            let case = scores.cases[index];
            Entry {
                id: case.id.clone(),
                stratum: label(&case.stratum),
                weight: case.weight,
                input: clip(
                    &input(scores.task, case, texts.request(case, None)),
                    if all_agree(&index) {
                        AGREED_INPUT
                    } else {
                        CUTS[0]
                    },
                ),
                truth: scores.truth(index).map(label),
                reproduced: scores.reproduced(scores.baseline, index),
                reference: Shown::of(scores, texts, scores.baseline, index, CUTS[0]),
            }
        };
        let task = report.tasks.get(&scores.task.name);
        let candidates = task.into_iter().flat_map(|task| &task.candidates);
        let candidate = |(arm, figures): (&String, _)| {
            let mut reviews = HashMap::new();
            for (case, key) in scores.reviewable(arm) {
                let Some(label) = labels.and_then(|labels| labels.get(key)) else {
                    continue;
                };
                let ruling = label
                    .ruling
                    .map(|ruling| ruling_words(ruling, reference_name(report), arm));
                let words = format!(
                    "{}: {}. {}",
                    label.labeller,
                    ruling.unwrap_or("no label".to_owned()),
                    label.note
                );
                reviews.insert(case, words);
            }
            CandidateCases::new(scores, texts, arm, figures, &kept, reviews)
        };
        Self {
            name: scores.task.name.clone(),
            drawn: scores.cases.len(),
            cases: kept.iter().map(entry).collect(),
            candidates: candidates.map(candidate).collect(),
        }
    }
}

impl CandidateCases {
    fn new(
        scores: &TaskScores<'_>,
        texts: &Texts<'_>,
        arm: &str,
        figures: &CandidateReport,
        kept: &[usize],
        mut reviews: HashMap<usize, String>,
    ) -> Self {
        let labels = &figures.confusion.labels;
        let places: HashMap<&str, usize> = labels.iter().map(String::as_str).zip(0..).collect();
        let place = |outcome: &Outcome| {
            let decision = scores.decision(outcome)?;
            places.get(decision).or(places.get(OTHER)).copied()
        };
        let compared = |&index: &usize| {
            let own = &scores.candidates[arm];
            let (before, after) = (&scores.of_arm(own.reference)[index], &own.outcomes[index]);
            let gates = figures.gates.iter().enumerate();
            Compared {
                answer: Shown::of(scores, texts, arm, index, CUTS[0]),
                reference: (own.reference != scores.baseline)
                    .then(|| Shown::of(scores, texts, own.reference, index, CUTS[0])),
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
