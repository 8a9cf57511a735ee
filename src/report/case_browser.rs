//! The cases for the page's browser, cut to a size that a browser opens at once.

use std::collections::HashMap;

use serde::Serialize;

use super::model::{CandidateReport, Report};
use super::numbers::label;
use super::sections::{reference_name, ruling_words};
use super::web::shown;
use crate::analysis::OTHER;
use crate::records::Labels;
use crate::scoring::{CaseTexts, Outcome, TaskScores, Texts, UNKNOWN_INPUT};
use crate::util::text::{clip, clip_pair};
use crate::verdict::Evidence;

/// Over all tasks. Disagreements are kept first.
const MOST_CASES: usize = 20_000;
/// Letters of inputs and answers, over all cases.
const MOST_TEXT: usize = 12_000_000;
/// The lengths that one text may be cut to; the first that keeps within `MOST_TEXT` is taken.
const CUTS: [usize; 7] = [8000, 4000, 2000, 1000, 500, 250, 120];
/// The input of a case on which all agree is there to be recognised, not studied.
const AGREED_INPUT: usize = 1000;

#[derive(Serialize)]
pub struct CaseBrowser<'a> {
    reference: &'a str,
    tasks: Vec<TaskCases<'a>>,
}

#[derive(Serialize)]
struct TaskCases<'a> {
    name: &'a str,
    drawn: usize,
    cases: Vec<Entry<'a>>,
    candidates: Vec<CandidateCases<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    id: &'a str,
    stratum: &'a str,
    weight: f64,
    input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    truth: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reproduced: Option<bool>,
    /// As the first candidate is shown it.
    reference: Option<Shown<'a>>,
}

#[derive(Serialize)]
struct CandidateCases<'a> {
    name: &'a str,
    labels: &'a [String],
    gates: Vec<&'a str>,
    /// Each finding's condition and its words.
    findings: Vec<[&'a str; 2]>,
    /// One for each of the task's `cases`.
    answers: Vec<Compared<'a>>,
}

#[derive(Serialize)]
struct Compared<'a> {
    answer: Shown<'a>,
    /// Its reference's answer, where that is another than the case's, or is cut elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<Shown<'a>>,
    /// None where either side gave no answer.
    agrees: Option<bool>,
    /// The confusion's row and column, as places in `labels`.
    cell: Option<[usize; 2]>,
    /// Those that it counts against, and those that it belongs to, by their places.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    gates: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    review: Option<String>,
}

#[derive(Serialize, PartialEq)]
struct Shown<'a> {
    decision: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    invalid: Option<&'a str>,
    text: String,
}

/// One task, and the cases that the page has room for.
struct Chosen<'a> {
    report: &'a Report,
    scores: &'a TaskScores<'a>,
    labels: Option<&'a Labels>,
    cases: Vec<usize>,
}

impl<'a> CaseBrowser<'a> {
    pub fn new(report: &'a Report, evidence: Evidence<'a>, texts: &Texts<'_>) -> Self {
        let room = (MOST_CASES / evidence.tasks.len().max(1)).max(1);
        let tasks = Vec::from_iter(evidence.tasks.iter().map(|scores| {
            let mut cases = Vec::from_iter(0..scores.cases.len());
            cases.sort_by_key(|case| all_agree(scores, *case));
            cases.truncate(room);
            Chosen {
                report,
                scores,
                labels: evidence.labels,
                cases,
            }
        }));
        let lengths = Vec::from_iter(tasks.iter().flat_map(|it| it.lengths(texts)));
        let fits = |cut: &usize| lengths.iter().map(|all| all.min(cut)).sum::<usize>() <= MOST_TEXT;
        let cut = CUTS.into_iter().find(fits).unwrap_or(CUTS[CUTS.len() - 1]);
        Self {
            reference: reference_name(report),
            tasks: tasks.iter().map(|it| it.cut_to(cut, texts)).collect(),
        }
    }
}

fn all_agree(scores: &TaskScores<'_>, case: usize) -> bool {
    scores.candidates.values().all(|it| {
        it.outcomes[case]
            .as_ref()
            .is_ok_and(|said| said.agrees == Some(true))
    })
}

impl<'a> Chosen<'a> {
    fn input(&self, case: usize, texts: &CaseTexts<'_>, cut: usize) -> String {
        let most = if all_agree(self.scores, case) {
            cut.min(AGREED_INPUT)
        } else {
            cut
        };
        clip(texts.input(None).as_deref().unwrap_or(UNKNOWN_INPUT), most)
    }

    fn lengths(&self, texts: &Texts<'_>) -> Vec<usize> {
        let (scores, mut lengths) = (self.scores, Vec::new());
        for &case in &self.cases {
            lengths.push(
                self.input(case, &texts.of(scores.task, scores.cases[case]), CUTS[0])
                    .chars()
                    .count(),
            );
            let arms = scores.candidates.keys().chain([&scores.baseline]);
            lengths
                .extend(arms.filter_map(|arm| Some(scores.of_arm(arm)[case].as_ref().ok()?.bytes)));
        }
        lengths
    }

    fn cut_to(&self, cut: usize, texts: &Texts<'_>) -> TaskCases<'a> {
        let (scores, figures) = (
            self.scores,
            &self.report.tasks[&self.scores.task.name].candidates,
        );
        let mut candidates = Vec::from_iter(figures.iter().map(|(name, it)| {
            CandidateCases {
                name,
                labels: &it.confusion.labels,
                gates: it.gates.iter().map(|it| it.name.as_str()).collect(),
                findings: it
                    .findings
                    .iter()
                    .map(|it| [&*it.when, &it.words])
                    .collect(),
                answers: Vec::with_capacity(self.cases.len()),
            }
        }));
        let places = Vec::from_iter(
            candidates
                .iter()
                .map(|it| it.labels.iter().map(String::as_str).zip(0..).collect()),
        );
        let mut cases = Vec::with_capacity(self.cases.len());
        for &index in &self.cases {
            let (case, mut reference) = (scores.cases[index], None);
            let texts = texts.of(scores.task, case);
            for ((own, figures), places) in candidates.iter_mut().zip(figures.values()).zip(&places)
            {
                let mut compared = self.compared((own.name, figures, places), index, &texts, cut);
                reference = reference.or_else(|| compared.reference.take());
                compared
                    .reference
                    .take_if(|it| reference.as_ref() == Some(it));
                own.answers.push(compared);
            }
            cases.push(Entry {
                id: &case.id,
                stratum: &case.stratum,
                weight: case.weight,
                input: self.input(index, &texts, cut),
                truth: scores.truth(index).map(label),
                reproduced: scores.reproduced(scores.baseline, index),
                reference,
            });
        }
        TaskCases {
            name: &scores.task.name,
            drawn: scores.cases.len(),
            cases,
            candidates,
        }
    }

    fn compared(
        &self,
        (arm, figures, places): (&str, &CandidateReport, &HashMap<&str, usize>),
        case: usize,
        texts: &CaseTexts<'_>,
        cut: usize,
    ) -> Compared<'a> {
        let (scores, reference) = (self.scores, self.scores.candidates[arm].reference);
        let (before, after) = (&scores.of_arm(reference)[case], &scores.of_arm(arm)[case]);
        let [theirs, own] = clip_pair(
            [&shown(texts, reference, before), &shown(texts, arm, after)],
            cut,
        );
        let side = |outcome: &Outcome, text| Shown {
            decision: scores.decision(outcome).unwrap_or("(no answer)"),
            invalid: outcome
                .as_ref()
                .ok()
                .and_then(|it| Some(scores.text(it.invalid?))),
            text,
        };
        let place = |outcome| {
            places
                .get(scores.decision(outcome)?)
                .or(places.get(OTHER))
                .copied()
        };
        let label = || {
            self.labels?
                .get(scores.text(after.as_ref().ok()?.label_key?))
        };
        Compared {
            answer: side(after, own),
            reference: Some(side(before, theirs)),
            agrees: after.as_ref().ok().and_then(|answer| answer.agrees),
            cell: place(before).zip(place(after)).map(Into::into),
            gates: (0..figures.gates.len())
                .filter(|it| figures.gates[*it].against.get(case) == Some(&true))
                .collect(),
            findings: (0..figures.findings.len())
                .filter(|it| figures.findings[*it].cases.binary_search(&case).is_ok())
                .collect(),
            review: label().map(|it| {
                let ruling = it.ruling.map_or("no label".to_owned(), |ruling| {
                    ruling_words(ruling, reference_name(self.report), arm)
                });
                format!("{}: {ruling}. {}", it.labeller, it.signed_note())
            }),
        }
    }
}
