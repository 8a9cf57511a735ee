//! What a command or a judge is asked, and what it said.

use std::collections::HashMap;

use super::ParsedAnswer;
use super::unknown::{Mark, Unknown};
use crate::records::{Answer, GradeResult};

/// The results of a task's external graders, by the fingerprint of what they were made from.
#[derive(Default, Clone)]
pub struct Grades(pub HashMap<String, GradeResult>);

/// An answer that only an external grader can mark.
pub struct Submission {
    /// Its place among the task's external graders.
    pub grader: usize,
    pub answer: ParsedAnswer,
    /// The truth or the reference's answer, for a judge.
    pub expected: Option<String>,
    pub made_from: String,
}

impl Grades {
    pub fn of(answers: &[&Answer]) -> Self {
        let grades = answers.iter().flat_map(|answer| &answer.grades);
        Self(
            grades
                .map(|grade| (grade.made_from.clone(), grade.result.clone()))
                .collect(),
        )
    }

    pub fn get(&self, made_from: &str) -> Option<&GradeResult> {
        self.0.get(made_from)
    }

    pub(super) fn mark(&self, made_from: &str) -> Mark {
        let result = self.get(made_from).ok_or(Unknown::NotGraded)?;
        result
            .passed
            .ok_or_else(|| Unknown::BrokenGrader(result.reason.clone()))
    }
}
