//! Every answer for a task's cases, parsed, marked and lined up by case.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::control::ControlCases;
use super::reader::{ReplyReader, at_case};
use super::score::Parsed;
use super::standard::Standard;
use super::{Grades, Missing, Pair, ParsedAnswer, PinnedScores, logged_reply, pinned};
use crate::config::{Config, Pinned, Task};
use crate::expr::Scope;
use crate::records::{Answer, Attempt, Case, LOGGED, Reply, Request};
use crate::util::error::Result;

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
    /// The second answers of each arm that is rerun. None where a case has none.
    pub reruns: IndexMap<&'a str, Vec<Option<Parsed>>>,
    /// By candidate and case, for the few cases that were asked further.
    pub(super) pairs: IndexMap<(&'a str, usize), Vec<Pair<Parsed>>>,
    /// For each candidate, one for each of the task's pinned cases.
    pub(super) pinned: IndexMap<&'a str, Vec<PinnedScores>>,
    /// Each arm's fingerprint.
    pub(super) models: HashMap<&'a str, &'a str>,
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
        let baseline = config.baseline(task);
        let candidates = config.compare.candidates.iter();
        let pairs =
            Vec::from_iter(candidates.map(|arm| (arm.as_str(), config.reference_for(task, arm))));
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
        let truth_of = |case: &&Case| {
            let truth = task
                .truth
                .as_ref()
                .map_or(Ok(None), |it| it.label(&Scope::of_row(case.row())));
            truth.map_err(|error| at_case(error, case))
        };
        let truths = cases.iter().map(truth_of).collect::<Result<_>>()?;
        let if_asked = |arm: &str, case: &Case, attempt| {
            let is_stored = stored.contains_key(&(arm, case.id.as_str(), attempt));
            is_stored.then(|| parsed(&reader, arm, case, attempt))
        };
        let mut reruns = IndexMap::new();
        for arm in config.rerun_arms(task) {
            let column = cases
                .iter()
                .map(|case| if_asked(arm, case, Attempt::RERUN).transpose());
            reruns.insert(arm, column.collect::<Result<_>>()?);
        }
        let further = |arm: &str, case: &Case| -> Result<Vec<Parsed>> {
            (0..)
                .map_while(|number| if_asked(arm, case, Attempt::further(number)))
                .collect()
        };
        let (mut asked_further, mut pinned) = (IndexMap::new(), IndexMap::new());
        for &(arm, reference) in &pairs {
            for (index, case) in cases.iter().enumerate() {
                let own = further(arm, case)?;
                if !own.is_empty() {
                    let theirs = task
                        .rerun_arm(reference)
                        .map(|it| further(it, case))
                        .transpose()?;
                    asked_further.insert((arm, index), Pair::all(own, theirs));
                }
            }
            let of_pinned = |it: &Pinned| -> Result<PinnedScores> {
                let first = if_asked(arm, &it.case, Attempt::FIRST).transpose()?;
                let results = |answers: Vec<Parsed>| {
                    answers
                        .iter()
                        .map(|answer| pinned::holds(it, answer))
                        .collect()
                };
                Ok(PinnedScores {
                    candidate: results([Vec::from_iter(first), further(arm, &it.case)?].concat()),
                    base: results(further(reference, &it.case)?),
                })
            };
            pinned.insert(
                arm,
                task.pinned.iter().map(of_pinned).collect::<Result<_>>()?,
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
            reruns,
            pairs: asked_further,
            pinned,
            models: config
                .arms
                .iter()
                .map(|(name, it)| (&**name, &*it.fingerprint))
                .collect(),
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
        let plain =
            |standard: Standard<'_>, answer: &ParsedAnswer| standard.marks(answer, &self.grades);
        let changed = |standard: Standard<'_>, answer: &ParsedAnswer| {
            standard.marks_with_expected(answer, &self.grades)
        };
        let mut marks = Vec::new();
        for (&arm, column) in &self.references {
            let standard = self.standard(if arm == LOGGED { self.baseline } else { arm }, case);
            marks.extend(column[case].iter().map(|it| plain(standard, it)));
        }
        for (&arm, (reference, column)) in &self.candidates {
            let pairs = self.pairs.get(&(arm, case)).into_iter().flatten();
            let further = pairs.flat_map(|it| [&it.candidate].into_iter().chain(&it.reference));
            let answers = [&column[case]].into_iter().chain(further).flatten();
            marks.extend(answers.map(|it| changed(self.standard(reference, case), it)));
        }
        for (&arm, column) in &self.reruns {
            let reference = self.reference_of(arm);
            let standard = self.standard(reference, case).for_control();
            marks.extend(
                column[case]
                    .iter()
                    .flatten()
                    .map(|it| changed(standard, it)),
            );
        }
        let mut marks = marks.into_iter().collect::<Result<Vec<_>>>()?.into_iter();
        let mut set = |answer: &mut Parsed| {
            answer
                .iter_mut()
                .for_each(|it| it.marks = marks.next().unwrap_or_default())
        };
        self.references
            .values_mut()
            .for_each(|column| set(&mut column[case]));
        for (&arm, (_, column)) in &mut self.candidates {
            set(&mut column[case]);
            for pair in self.pairs.get_mut(&(arm, case)).into_iter().flatten() {
                [&mut pair.candidate]
                    .into_iter()
                    .chain(&mut pair.reference)
                    .for_each(&mut set);
            }
        }
        self.reruns
            .values_mut()
            .flat_map(|column| &mut column[case])
            .for_each(set);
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
            rerun_differs: self.rerun_differs(reference, case),
        }
    }

    /// The reference that an arm's answers are held against.
    pub fn reference_of(&self, arm: &str) -> &'a str {
        let itself = || Some(*self.references.get_key_value(arm)?.0);
        self.candidates
            .get(arm)
            .map(|it| it.0)
            .or_else(itself)
            .unwrap_or(self.baseline)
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
        first
            .chain(self.reruns.values().flatten().flatten())
            .flatten()
    }

    /// Whether two replies of one arm to one case agree, and are the same to every gate.
    pub fn are_alike(&self, arm: &str, case: &Case, replies: &[Reply; 2]) -> Result<bool> {
        let place = self.cases.iter().position(|it| it.id == case.id);
        let standard = self.standard(self.reference_of(arm), place.unwrap_or_default());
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
