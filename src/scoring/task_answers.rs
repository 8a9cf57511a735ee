//! Every answer for a task's cases, parsed, marked and lined up by case.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::control::ControlCases;
use super::reader::{ReplyReader, at_case};
use super::standard::Standard;
use super::{Grades, Missing, ParsedAnswer, logged_reply};
use crate::config::{Config, Task};
use crate::expr::Scope;
use crate::records::{Answer, Attempt, Case, LOGGED, Reply, Request};
use crate::util::error::Result;

pub type Parsed = Result<ParsedAnswer, Missing>;

/// Each list has one entry per case, in the cases' order.
pub struct TaskAnswers<'a> {
    pub task: &'a Task,
    pub cases: Vec<&'a Case>,
    pub truths: Vec<Option<String>>,
    pub grades: Grades,
    pub reader: ReplyReader<'a>,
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
    /// Takes the task's own from `cases`, `requests` and `answers`.
    pub fn read(
        config: &'a Config,
        task: &'a Task,
        cases: &'a [Case],
        requests: &'a [Request],
        answers: &[Answer],
    ) -> Result<Self> {
        let reference = config.compare.reference_name();
        let pairs = config
            .compare
            .candidates
            .iter()
            .map(|arm| (arm.as_str(), reference));
        Self::read_pairs(
            task,
            reference,
            &Vec::from_iter(pairs),
            cases,
            requests,
            answers,
        )
    }

    /// `pairs` holds each candidate and its reference.
    pub(super) fn read_pairs(
        task: &'a Task,
        baseline: &'a str,
        pairs: &[(&'a str, &'a str)],
        cases: &'a [Case],
        requests: &'a [Request],
        answers: &[Answer],
    ) -> Result<Self> {
        let cases: Vec<&Case> = cases.iter().filter(|case| case.task == task.name).collect();
        let own = answers.iter().filter(|answer| answer.task == task.name);
        let stored: HashMap<_, _> = own
            .map(|it| ((it.arm.as_str(), it.id.as_str(), it.attempt), &it.result))
            .collect();
        let parsed = |reader: &ReplyReader<'_>,
                      arm: &str,
                      case: &Case,
                      attempt: Attempt|
         -> Result<Parsed> {
            let reply = match stored.get(&(arm, case.id.as_str(), attempt)) {
                _ if arm == LOGGED => logged_reply(task, case.row())
                    .map_err(|error| at_case(error, case))?
                    .map_err(|unusable| Missing::Failed(unusable.to_string())),
                Some(&result) => result.clone().map_err(Missing::Failed),
                None => Err(Missing::NotAsked),
            };
            match reply {
                Ok(reply) => {
                    let answer = reader.parse(arm, reply, case)?;
                    let fault = reader.our_fault(arm, &answer, case);
                    Ok(fault.map_or(Ok(answer), |cause| Err(Missing::Failed(cause.to_owned()))))
                }
                Err(missing) => Ok(Err(missing)),
            }
        };
        let read_column = |reader: &ReplyReader<'_>, arm: &str| -> Result<Vec<Parsed>> {
            cases
                .iter()
                .map(|case| parsed(reader, arm, case, Attempt::FIRST))
                .collect()
        };
        let mut reader = ReplyReader::new(task, requests, baseline);
        let production = read_column(&reader, reader.production())?;
        let had = cases.iter().zip(&production);
        reader.learn(&Vec::from_iter(
            had.filter_map(|(case, it)| Some((*case, it.as_ref().ok()?))),
        ));
        let column = |arm: &str| read_column(&reader, arm);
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
                .map(|it| parsed(&reader, &it.arm, case, Attempt::RERUN));
            control.push(
                rerun
                    .transpose()?
                    .filter(|it| !matches!(it, Err(Missing::NotAsked))),
            );
        }
        let mut references = IndexMap::from([(reader.production(), production)]);
        for arm in [baseline]
            .into_iter()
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
            reader,
            baseline,
            references,
            candidates,
            control,
        };
        all.mark_all().map(|()| all)
    }

    /// Marks every answer again, with these grades beside the stored ones.
    pub fn add_grades(&mut self, grades: &Grades) -> Result<()> {
        self.grades.0.extend(grades.0.clone());
        self.mark_all()
    }

    fn mark_all(&mut self) -> Result<()> {
        (0..self.cases.len())
            .try_for_each(|case| self.mark(case).map_err(|it| at_case(it, self.cases[case])))
    }

    /// A reference is held against itself, except that the logged answer is held against the baseline.
    fn mark(&mut self, case: usize) -> Result<()> {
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
        let marks: Vec<_> = marks.collect::<Result<_>>()?;

        let candidates = self.candidates.values_mut().map(|(_, column)| column);
        let answers = self
            .references
            .values_mut()
            .chain(candidates)
            .map(|column| &mut column[case]);
        for (answer, marks) in answers.chain(&mut self.control[case]).flatten().zip(marks) {
            answer.marks = marks;
        }
        Ok(())
    }

    pub fn standard(&self, reference: &str, case: usize) -> Standard<'_> {
        Standard {
            task: self.task,
            row: self.cases[case].row(),
            stratum: &self.cases[case].stratum,
            logged: self.logged().get(case).and_then(|it| it.as_ref().ok()),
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

    /// The reference's answers, on the cases where it gave one.
    pub fn baseline_answers(&self) -> impl Iterator<Item = (usize, &ParsedAnswer)> {
        let column = self.references[self.baseline].iter().enumerate();
        column.filter_map(|(case, answer)| Some((case, answer.as_ref().ok()?)))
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

    /// Whether two replies of one arm to one case agree, and are the same to every gate.
    pub fn are_alike(&self, arm: &str, case: &Case, replies: &[Reply; 2]) -> Result<bool> {
        let place = self.cases.iter().position(|it| it.id == case.id);
        let standard = self.standard(self.baseline, place.unwrap_or_default());
        let [one, other] = replies.clone().map(|reply| -> Result<ParsedAnswer> {
            let mut answer = self.reader.parse(arm, reply, case)?;
            answer.marks = standard.marks(&answer, &self.grades)?;
            Ok(answer)
        });
        let (one, other) = (one?, other?);
        if !one.is_valid() || !other.is_valid() || one.whole() == other.whole() {
            return Ok(one.invalid == other.invalid);
        }
        let against_one = Standard {
            reference: Some(&one),
            ..standard
        };
        let agrees = against_one
            .for_control()
            .marks(&other, &self.grades)?
            .agrees;
        let seen = |answer| {
            Vec::from_iter(
                self.observers()
                    .iter()
                    .map(|it| Some(it.with_answer(standard, answer).ok()?.0)),
            )
        };
        Ok(agrees == Some(true) && seen(&one) == seen(&other))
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
