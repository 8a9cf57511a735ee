//! `correct` and `agrees` for a task with a grader.
//!
//! Matchers are applied here. A command or a judge has run in the replay stage, and its grades are
//! only looked up.

use std::collections::HashMap;

use super::{Outcome, ParsedAnswer, TaskOutcomes};
use crate::config::{Against, ExternalGrader, Task};
use crate::records::{Answer, Case, GradeResult};
use crate::scoring::matchers::{self, Expected, Said};
use crate::util::files::Fingerprint;

/// The stored appraisals, by the fingerprint of what they were made from.
#[derive(Default, Clone)]
pub struct Grades(HashMap<String, GradeResult>);

/// What the answers to one case are held against.
#[derive(Clone, Copy)]
pub struct Standard<'a> {
    task: &'a Task,
    case: &'a Case,
    truth: Option<&'a str>,
    reference: Option<&'a ParsedAnswer>,
    can_be_correct: bool,
}

/// An answer that only the examiner can mark.
pub struct Submission {
    pub answer: ParsedAnswer,
    /// The truth or the reference's decision, for a judge.
    pub expected: Option<String>,
    pub made_from: String,
}

#[derive(Default)]
struct Marks {
    agrees: Option<bool>,
    correct: Option<bool>,
    /// Why a mark is missing, if that is the grader's fault.
    fault: Option<String>,
}

impl Grades {
    pub fn of(task: &Task, answers: &[Answer]) -> Self {
        let own = answers.iter().filter(|answer| answer.task == task.name);
        let grades = own.flat_map(|answer| &answer.grades);
        Self(
            grades
                .map(|grade| (grade.made_from.clone(), grade.appraisal.clone()))
                .collect(),
        )
    }

    pub fn get(&self, made_from: &str) -> Option<&GradeResult> {
        self.0.get(made_from)
    }
}

impl TaskOutcomes<'_> {
    pub fn standard(&self, case: usize) -> Standard<'_> {
        Standard {
            task: self.task,
            case: self.cases[case],
            truth: self.truths[case].as_deref(),
            reference: self.reference()[case].as_ref().ok(),
            can_be_correct: self.can_be_correct(case),
        }
    }

    /// Replaces the marks that came from comparing decisions.
    pub(super) fn grade(&mut self, grades: &Grades) {
        if self.task.grader.is_none() {
            return;
        }
        for case in 0..self.cases.len() {
            let (reference, truth) = (self.reference()[case].clone(), self.truths[case].clone());
            let standard = Standard {
                task: self.task,
                case: self.cases[case],
                truth: truth.as_deref(),
                reference: reference.as_ref().ok(),
                can_be_correct: self.can_be_correct(case),
            };
            // These stay answered when their grader breaks, since strata and agreement rest on them.
            let arm = self.reference.as_mut().map(|column| &mut column[case]);
            for answer in arm.into_iter().chain(self.logged.get_mut(case)).flatten() {
                let marks = standard.marks(answer, grades);
                (answer.agrees, answer.correct) = (marks.agrees, marks.correct);
            }
            for column in self.candidates.values_mut() {
                standard.mark(&mut column[case], grades);
            }
            if let Some(rerun) = &mut self.control[case] {
                standard.for_control().mark(rerun, grades);
            }
        }
    }
}

impl<'a> Standard<'a> {
    /// A control's rerun need only agree.
    pub fn for_control(self) -> Self {
        Self {
            truth: None,
            can_be_correct: false,
            ..self
        }
    }

    /// Sets `agrees` and `correct`. Where the grader broke, the case is failed.
    pub fn mark(&self, outcome: &mut Outcome, grades: &Grades) {
        let Ok(answer) = outcome else { return };
        let marks = self.marks(answer, grades);
        (answer.agrees, answer.correct) = (marks.agrees, marks.correct);
        if let Some(fault) = marks.fault {
            *outcome = Err(format!("not graded: {fault}"));
        }
    }

    pub fn submission(&self, answer: ParsedAnswer) -> Option<Submission> {
        let (examiner, made_from) = self.examination(&answer)?;
        Some(Submission {
            answer,
            expected: self.expected_by(examiner).map(str::to_owned),
            made_from,
        })
    }

    fn marks(&self, answer: &ParsedAnswer, grades: &Grades) -> Marks {
        if !answer.is_valid() {
            return Marks {
                agrees: self.reference.map(|_| false),
                correct: self.can_be_correct.then_some(false),
                fault: None,
            };
        }
        let mut marks = self.matched(answer);
        if let Some((examiner, made_from)) = self.examination(answer) {
            let appraisal = grades.get(&made_from);
            let passed = appraisal.and_then(|appraisal| appraisal.passed);
            match examiner.sets_correct() {
                true => marks.correct = passed,
                false => marks.agrees = passed,
            }
            let broken = appraisal.filter(|appraisal| appraisal.passed.is_none());
            marks.fault = broken
                .map(|appraisal| appraisal.reason.clone())
                .or(marks.fault);
        }
        marks
    }

    /// The marks of a valid answer that need no examiner.
    fn matched(&self, answer: &ParsedAnswer) -> Marks {
        let grader = self.task.grader.as_ref();
        let matcher = grader.and_then(|grader| grader.matcher.as_ref());
        let agrees = self.reference.map(|reference| {
            let is_alike = |matcher| {
                matchers::is_alike(matcher, said(answer), Expected::Answer(said(reference)))
            };
            reference.is_valid()
                && (reference.decision == answer.decision
                    || matcher.is_some_and(|matcher| is_alike(matcher) == Ok(true)))
        });
        let required = grader.and_then(|grader| grader.required.as_ref());
        let is_examined = self
            .task
            .external_grader()
            .is_some_and(ExternalGrader::sets_correct);
        let correct = match (required, matcher.filter(|_| !is_examined), self.truth) {
            (Some(pattern), ..) => Ok(Some(pattern.is_match(&answer.decision))),
            (_, Some(matcher), Some(truth)) => {
                matchers::is_alike(matcher, said(answer), Expected::Truth(truth)).map(Some)
            }
            (_, _, truth) => Ok(truth.map(|truth| truth == answer.decision)),
        };
        Marks {
            agrees,
            correct: correct.ok().flatten(),
            fault: correct.err().map(|kind| format!("the truth is not {kind}")),
        }
    }

    /// The examiner and the fingerprint of its grade, if this answer needs one.
    fn examination(&self, answer: &ParsedAnswer) -> Option<(&'a ExternalGrader, String)> {
        let examiner = self.task.external_grader().filter(|_| answer.is_valid())?;
        let fingerprint = Fingerprint::new()
            .with(&examiner.fingerprint)
            .with(&self.task.name);
        let fingerprint = match examiner.against {
            None if self.can_be_correct => fingerprint
                .with(&answer.text)
                .with_json(&answer.reply.tool_calls),
            None => return None,
            Some(_) => {
                // The very same words need no judge.
                let expected = self
                    .expected_by(examiner)
                    .filter(|text| *text != answer.decision)?;
                fingerprint.with(&answer.decision).with(expected)
            }
        };
        Some((examiner, fingerprint.with_json(&self.case.row).hex()))
    }

    fn expected_by(&self, examiner: &ExternalGrader) -> Option<&'a str> {
        match examiner.against? {
            Against::Truth => self.truth,
            Against::Reference => self
                .reference
                .filter(|reference| reference.is_valid())
                .map(|reference| reference.decision.as_str()),
        }
    }
}

fn said(answer: &ParsedAnswer) -> Said<'_> {
    Said {
        decision: &answer.decision,
        tool_calls: &answer.reply.tool_calls,
    }
}
