//! Every answer for a task's cases, parsed, marked and lined up by case.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::control::ControlCases;
use super::marks::Standard;
use super::{Grades, Missing, ParsedAnswer, logged_reply, parse_answer};
use crate::config::{Config, Task};
use crate::expr::Scope;
use crate::records::{Answer, Attempt, Case, LOGGED, Reply};
use crate::util::error::{Error, Result};

pub type Parsed = Result<ParsedAnswer, Missing>;

/// Each list has one entry per case, in the cases' order.
pub struct TaskAnswers<'a> {
    pub task: &'a Task,
    pub cases: Vec<&'a Case>,
    pub truths: Vec<Option<String>>,
    pub grades: Grades,
    /// The reference of the logged answers and of the control's reruns.
    pub baseline: &'a str,
    /// The answers of every reference, and production's under [`LOGGED`] where the task has them.
    pub references: IndexMap<&'a str, Vec<Parsed>>,
    /// Each candidate's reference, and its own answers.
    pub candidates: IndexMap<&'a str, (&'a str, Vec<Parsed>)>,
    /// None where the control did not rerun the case.
    pub control: Vec<Option<Parsed>>,
}

impl<'a> TaskAnswers<'a> {
    /// Takes the task's own from `cases` and `answers`.
    pub fn read(
        config: &'a Config,
        task: &'a Task,
        cases: &'a [Case],
        answers: &[Answer],
    ) -> Result<Self> {
        let reference = config.compare.reference_name();
        let pairs = config
            .compare
            .candidates
            .iter()
            .map(|arm| (arm.as_str(), reference));
        Self::read_pairs(task, reference, &Vec::from_iter(pairs), cases, answers)
    }

    /// `pairs` holds each candidate and its reference.
    pub(super) fn read_pairs(
        task: &'a Task,
        baseline: &'a str,
        pairs: &[(&'a str, &'a str)],
        cases: &'a [Case],
        answers: &[Answer],
    ) -> Result<Self> {
        let cases: Vec<&Case> = cases.iter().filter(|case| case.task == task.name).collect();
        let own = answers.iter().filter(|answer| answer.task == task.name);
        let stored: HashMap<_, _> = own
            .map(|it| ((it.arm.as_str(), it.id.as_str(), it.attempt), &it.result))
            .collect();
        let parsed = |arm: &str, case: &Case, attempt: Attempt| -> Result<Parsed> {
            let reply = match stored.get(&(arm, case.id.as_str(), attempt)) {
                _ if arm == LOGGED => logged_reply(task, case.row())
                    .map_err(|error| at_case(error, case))?
                    .map_err(|unusable| Missing::Failed(unusable.to_string())),
                Some(&result) => result.clone().map_err(Missing::Failed),
                None => Err(Missing::NotAsked),
            };
            match reply {
                Ok(reply) => parse_for_case(task, arm, reply, case).map(Ok),
                Err(missing) => Ok(Err(missing)),
            }
        };
        let column = |arm: &str| -> Result<Vec<Parsed>> {
            cases
                .iter()
                .map(|case| parsed(arm, case, Attempt::FIRST))
                .collect()
        };

        let (mut truths, mut control) = (Vec::new(), Vec::new());
        for case in &cases {
            let truth = task
                .truth
                .as_ref()
                .map(|truth| truth.label(&Scope::of_row(case.row())));
            truths.push(
                truth
                    .transpose()
                    .map_err(|error| at_case(error, case))?
                    .flatten(),
            );
            let rerun = task
                .control
                .as_ref()
                .map(|it| parsed(&it.arm, case, Attempt::RERUN));
            control.push(
                rerun
                    .transpose()?
                    .filter(|it| !matches!(it, Err(Missing::NotAsked))),
            );
        }
        let mut references = IndexMap::new();
        let logged = task.logged.as_ref().map(|_| LOGGED);
        for arm in logged
            .into_iter()
            .chain([baseline])
            .chain(pairs.iter().map(|pair| pair.1))
        {
            if !references.contains_key(arm) {
                references.insert(arm, column(arm)?);
            }
        }
        let candidate =
            |&(arm, reference): &(&'a str, &'a str)| Ok((arm, (reference, column(arm)?)));
        let candidates = pairs.iter().map(candidate).collect::<Result<_>>()?;
        let grades = Grades::of(task, answers);
        let mut all = Self {
            task,
            cases,
            truths,
            grades,
            baseline,
            references,
            candidates,
            control,
        };
        (0..all.cases.len()).for_each(|case| all.mark(case));
        Ok(all)
    }

    /// A reference is held against itself, except that the logged answer is held against the baseline.
    fn mark(&mut self, case: usize) {
        let references = self.references.iter().map(|(&arm, column)| {
            let reference = if arm == LOGGED { self.baseline } else { arm };
            (self.standard(reference, case), &column[case])
        });
        let candidates = self.candidates.values();
        let candidates =
            candidates.map(|(reference, column)| (self.standard(reference, case), &column[case]));
        let rerun = self.control[case]
            .iter()
            .map(|rerun| (self.standard(self.baseline, case).for_control(), rerun));
        let all = references.chain(candidates).chain(rerun);
        let marks = all.filter_map(|(standard, answer)| {
            Some(standard.marks(answer.as_ref().ok()?, &self.grades))
        });
        let marks = Vec::from_iter(marks);

        let candidates = self.candidates.values_mut().map(|(_, column)| column);
        let answers = self
            .references
            .values_mut()
            .chain(candidates)
            .map(|column| &mut column[case]);
        for (answer, marks) in answers.chain(&mut self.control[case]).flatten().zip(marks) {
            answer.marks = marks;
        }
    }

    pub fn standard(&self, reference: &str, case: usize) -> Standard<'_> {
        Standard {
            task: self.task,
            case: self.cases[case],
            truth: self.truths[case].as_deref(),
            reference: self.references[reference][case].as_ref().ok(),
            can_be_correct: self.truths[case].is_some() || self.task.is_graded_without_truth(),
        }
    }

    /// The reference that an arm's answers are held against.
    pub fn reference_of(&self, arm: &str) -> &'a str {
        self.candidates
            .get(arm)
            .map_or(self.baseline, |(reference, _)| reference)
    }

    /// Empty where the task has no `logged`.
    pub fn logged(&self) -> &[Parsed] {
        self.references.get(LOGGED).map_or(&[], Vec::as_slice)
    }

    /// Every answer that was had, from the log and from any arm.
    pub fn all_answers(&self) -> impl Iterator<Item = &ParsedAnswer> {
        let candidates = self.candidates.values().map(|(_, column)| column);
        let first = self.references.values().chain(candidates).flatten();
        first.chain(self.control.iter().flatten()).flatten()
    }

    pub fn control_cases(&self) -> ControlCases {
        ControlCases::choose(self.task, &self.cases, |case| {
            let mut answers = self
                .candidates
                .values()
                .flat_map(|(_, column)| &column[case]);
            answers.any(|answer| answer.marks.agrees == Some(false))
        })
    }
}

/// Parses the reply that `arm` gave by the rules of the arm that wrote it, which a pipeline names.
pub fn parse_for_case(task: &Task, arm: &str, reply: Reply, case: &Case) -> Result<ParsedAnswer> {
    let rules = &task.settings_for(reply.author(arm)).answer_rules;
    parse_answer(reply, rules, case.row()).map_err(|error| at_case(error, case))
}

pub fn at_case(error: Error, case: &Case) -> Error {
    error.during(format_args!(
        "case {:?} of the task `{}`",
        case.id, case.task
    ))
}
