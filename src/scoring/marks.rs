//! Works out whether an answer agrees with the reference, and whether it is correct.
//!
//! Matchers are applied here. A command or a judge has run in the replay stage, and its grades are
//! only looked up.

use std::collections::HashMap;

use super::answer::{Marks, ParsedAnswer};
use crate::config::{Against, ExternalGrader, Task};
use crate::records::{Answer, Case, GradeResult};
use crate::scoring::matchers::{self, Expected, Said};
use crate::util::files::Fingerprint;

/// The stored results of a task's external grader, by the fingerprint of what they were made from.
#[derive(Default, Clone)]
pub struct Grades(HashMap<String, GradeResult>);

/// What the answers to one case are held against.
#[derive(Clone, Copy)]
pub struct Standard<'a> {
    pub task: &'a Task,
    pub case: &'a Case,
    pub truth: Option<&'a str>,
    pub reference: Option<&'a ParsedAnswer>,
    pub can_be_correct: bool,
}

/// An answer that only the external grader can mark.
pub struct Submission {
    pub answer: ParsedAnswer,
    /// The truth or the reference's decision, for a judge.
    pub expected: Option<String>,
    pub made_from: String,
}

impl Grades {
    pub fn of(task: &Task, answers: &[Answer]) -> Self {
        let own = answers.iter().filter(|answer| answer.task == task.name);
        let grades = own.flat_map(|answer| &answer.grades);
        Self(
            grades
                .map(|grade| (grade.made_from.clone(), grade.result.clone()))
                .collect(),
        )
    }

    pub fn get(&self, made_from: &str) -> Option<&GradeResult> {
        self.0.get(made_from)
    }
}

impl<'a> Standard<'a> {
    /// A control's rerun need only agree, so no grader is run to find out whether it is correct.
    pub fn for_control(self) -> Self {
        match self.task.grader {
            Some(_) => Self {
                truth: None,
                can_be_correct: false,
                ..self
            },
            None => self,
        }
    }

    pub fn submission(&self, answer: ParsedAnswer) -> Option<Submission> {
        let (external, made_from) = self.grading(&answer)?;
        Some(Submission {
            answer,
            expected: self.expected_by(external).map(str::to_owned),
            made_from,
        })
    }

    pub(super) fn marks(&self, answer: &ParsedAnswer, grades: &Grades) -> Marks {
        if !answer.is_valid() {
            return Marks {
                agrees: self.reference.map(|_| false),
                correct: self.can_be_correct.then_some(false),
                grader_error: None,
            };
        }
        let mut marks = self.matched(answer);
        if let Some((external, made_from)) = self.grading(answer) {
            let result = grades.get(&made_from);
            let passed = result.and_then(|result| result.passed);
            match external.sets_correct() {
                true => marks.correct = passed,
                false => marks.agrees = passed,
            }
            let broken = result.filter(|result| result.passed.is_none());
            marks.grader_error = broken
                .map(|result| result.reason.clone())
                .or(marks.grader_error);
        }
        marks
    }

    /// The marks of a valid answer that need no external grader.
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
        let is_external = self
            .task
            .external_grader()
            .is_some_and(ExternalGrader::sets_correct);
        let correct = match (required, matcher.filter(|_| !is_external), self.truth) {
            (Some(pattern), ..) => Ok(Some(pattern.is_match(&answer.decision))),
            (_, Some(matcher), Some(truth)) => {
                matchers::is_alike(matcher, said(answer), Expected::Truth(truth)).map(Some)
            }
            (_, _, truth) => Ok(truth.map(|truth| truth == answer.decision)),
        };
        Marks {
            agrees,
            correct: correct.ok().flatten(),
            grader_error: correct.err().map(|kind| format!("the truth is not {kind}")),
        }
    }

    /// The external grader and the fingerprint of its grade, if this answer needs one.
    fn grading(&self, answer: &ParsedAnswer) -> Option<(&'a ExternalGrader, String)> {
        let external = self.task.external_grader().filter(|_| answer.is_valid())?;
        let fingerprint = Fingerprint::new()
            .with(&external.fingerprint)
            .with(&self.task.name);
        let fingerprint = match external.against {
            None if self.can_be_correct => fingerprint
                .with(&answer.text)
                .with_json(&answer.reply.tool_calls),
            None => return None,
            Some(_) => {
                // The very same words need no judge.
                let expected = self
                    .expected_by(external)
                    .filter(|text| *text != answer.decision)?;
                fingerprint.with(&answer.decision).with(expected)
            }
        };
        Some((external, fingerprint.with_json(&self.case.row).hex()))
    }

    fn expected_by(&self, external: &ExternalGrader) -> Option<&'a str> {
        match external.against? {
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
