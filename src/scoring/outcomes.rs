//! Every answer for a task's cases, assessed and lined up by case.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{ParsedAnswer, logged_reply, parse_answer};
use crate::config::{Config, Task};
use crate::expr::Scope;
use crate::records::{Answer, Case, LOGGED, Reply};
use crate::util::error::{Error, Result};

/// An assessed answer, valid or not, or why no answer was had.
pub type Outcome = Result<ParsedAnswer, String>;

/// The cause of an outcome that has no answer on file.
pub const NOT_ASKED: &str = "not asked yet";

/// Each list has one entry per case, in the cases' order.
pub struct TaskOutcomes<'a> {
    pub task: &'a Task,
    pub cases: Vec<&'a Case>,
    pub truths: Vec<Option<String>>,
    /// Empty where the task has no `logged`.
    pub logged: Vec<Outcome>,
    pub(super) reference: Option<Vec<Outcome>>,
    pub candidates: IndexMap<&'a str, Vec<Outcome>>,
    /// None where the control did not rerun the case.
    pub control: Vec<Option<Outcome>>,
}

impl<'a> TaskOutcomes<'a> {
    /// Takes the task's own from `cases` and `answers`. A case without an answer is failed.
    pub fn assess(
        config: &'a Config,
        task: &'a Task,
        cases: &'a [Case],
        answers: &[Answer],
    ) -> Result<Self> {
        let cases: Vec<&Case> = cases.iter().filter(|case| case.task == task.name).collect();
        let own = answers.iter().filter(|answer| answer.task == task.name);
        let by_key: HashMap<_, _> = own
            .map(|a| {
                (
                    (a.arm.as_str(), a.id.as_str(), a.attempt.is_rerun()),
                    &a.result,
                )
            })
            .collect();
        let answer_of = |arm: &str, case: &Case, control: bool| -> Result<Option<Outcome>> {
            let Some(&result) = by_key.get(&(arm, case.id.as_str(), control)) else {
                return Ok(None);
            };
            outcome(task, arm, result.clone(), case).map(Some)
        };
        let answers_of = |arm: &str| -> Result<Vec<Outcome>> {
            let or_failed =
                |found: Option<Outcome>| found.unwrap_or_else(|| Err(NOT_ASKED.to_owned()));
            cases
                .iter()
                .map(|case| answer_of(arm, case, false).map(or_failed))
                .collect()
        };
        let logged = |case: &&Case| {
            let reply = logged_reply(task, case.row()).map_err(|error| at_case(error, case))?;
            let reply = reply.map_err(|unusable| unusable.to_string());
            outcome(task, LOGGED, reply, case)
        };
        let truth = |case: &&Case| match &task.truth {
            Some(truth) => truth
                .label(&Scope::of_row(case.row()))
                .map_err(|error| at_case(error, case)),
            None => Ok(None),
        };
        let rerun = |case: &&Case| {
            task.control
                .as_ref()
                .map_or(Ok(None), |control| answer_of(&control.arm, case, true))
        };
        let candidates = config
            .compare
            .candidates
            .iter()
            .map(|arm| Ok((arm.as_str(), answers_of(arm)?)));
        let mut outcomes = Self {
            task,
            truths: cases.iter().map(truth).collect::<Result<_>>()?,
            logged: cases
                .iter()
                .filter(|_| task.logged.is_some())
                .map(logged)
                .collect::<Result<_>>()?,
            reference: config
                .compare
                .reference
                .as_deref()
                .map(answers_of)
                .transpose()?,
            candidates: candidates.collect::<Result<_>>()?,
            control: cases.iter().map(rerun).collect::<Result<_>>()?,
            cases,
        };
        outcomes.compare();
        outcomes.grade(&super::Grades::of(task, answers));
        Ok(outcomes)
    }

    pub fn of_every_task(
        config: &'a Config,
        cases: &'a [Case],
        answers: &[Answer],
    ) -> Result<Vec<Self>> {
        let tasks = config.tasks.values();
        tasks
            .map(|task| Self::assess(config, task, cases, answers))
            .collect()
    }

    pub fn reference(&self) -> &[Outcome] {
        self.reference.as_deref().unwrap_or(&self.logged)
    }

    /// Whether an answer to this case can be told right or wrong.
    pub fn can_be_correct(&self, case: usize) -> bool {
        self.truths[case].is_some() || self.task.is_graded_without_truth()
    }

    /// Whether the control gave the reference's decision again, if both answered.
    pub fn reproduced(&self, case: usize) -> Option<bool> {
        let rerun = self.control[case].as_ref()?.as_ref().ok()?;
        let reference = self.reference()[case].as_ref().ok()?;
        // Unlike agreement: an invalid answer that comes again is a faithful replay.
        Some(match (&rerun.invalid, &reference.invalid) {
            (Some(reason), Some(same)) => reason == same,
            _ => rerun.agrees == Some(true),
        })
    }

    /// Every answer that was had, from the log and from any arm.
    pub fn all_answers(&self) -> impl Iterator<Item = &ParsedAnswer> {
        let arms = self
            .reference
            .iter()
            .chain(self.candidates.values())
            .flatten();
        self.logged
            .iter()
            .chain(arms)
            .chain(self.control.iter().flatten())
            .flatten()
    }

    /// Sets `agrees` and `correct`. An invalid answer agrees with nothing.
    fn compare(&mut self) {
        let decision =
            |outcome: &Outcome| outcome.as_ref().ok().map(|answer| answer.decision.clone());
        let expected: Vec<Option<String>> = self.reference().iter().map(decision).collect();
        let columns = self
            .reference
            .iter_mut()
            .chain(self.candidates.values_mut())
            .chain([&mut self.logged]);
        let answered = columns.flat_map(|column| column.iter_mut().enumerate());
        let rerun = self
            .control
            .iter_mut()
            .enumerate()
            .filter_map(|(index, rerun)| Some((index, rerun.as_mut()?)));
        for (index, outcome) in answered.chain(rerun) {
            let Ok(answer) = outcome else { continue };
            let matches = |other: &String| answer.is_valid() && answer.decision == *other;
            (answer.agrees, answer.correct) = (
                expected[index].as_ref().map(matches),
                self.truths[index].as_ref().map(matches),
            );
        }
    }
}

/// Reads the reply that `arm` gave by the settings of the arm that wrote it, which a pipeline names.
pub fn parse_for_case(task: &Task, arm: &str, reply: Reply, case: &Case) -> Result<ParsedAnswer> {
    let reading = &task.settings_for(reply.author(arm)).answer_rules;
    parse_answer(reply, reading, case.row()).map_err(|error| at_case(error, case))
}

fn outcome(task: &Task, arm: &str, result: Result<Reply, String>, case: &Case) -> Result<Outcome> {
    match result {
        Ok(reply) => parse_for_case(task, arm, reply, case).map(Ok),
        Err(cause) => Ok(Err(cause)),
    }
}

pub fn at_case(error: Error, case: &Case) -> Error {
    error.during(format_args!(
        "case {:?} of the task `{}`",
        case.id, case.task
    ))
}
