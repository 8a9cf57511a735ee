//! Every answer to one case, parsed and marked.

use indexmap::IndexMap;

use super::observe::differs;
use super::reruns::showing_noise;
use super::score::Parsed;
use super::{Pair, ParsedAnswer, ReplyReader, Standard, TaskAnswers, at_case};
use crate::expr::Scope;
use crate::records::{Attempt, LOGGED, Reply};
use crate::util::error::Result;

pub struct CaseAnswers<'a> {
    all: &'a TaskAnswers<'a, 'a>,
    pub reader: ReplyReader<'a>,
    pub truth: Option<String>,
    pub references: IndexMap<&'a str, Parsed>,
    pub candidates: IndexMap<&'a str, Parsed>,
    /// The second answer of each arm that is rerun, if it has one.
    pub(super) reruns: IndexMap<&'a str, Option<Parsed>>,
    /// For the few candidates that were asked further.
    pub(super) pairs: IndexMap<&'a str, Vec<Pair<Parsed>>>,
}

impl TaskAnswers<'_, '_> {
    pub fn case(&self, index: usize) -> Result<CaseAnswers<'_>> {
        let mut case = self.references_of(index)?;
        case.add_candidates().map(|()| case)
    }

    pub fn each_case(&self) -> impl Iterator<Item = Result<CaseAnswers<'_>>> {
        (0..self.cases.len()).map(|index| self.case(index))
    }

    /// A case without the candidates' answers.
    pub fn references_of(&self, index: usize) -> Result<CaseAnswers<'_>> {
        let mut reader = self.reader(self.cases[index])?;
        let mut references = IndexMap::new();
        for &arm in &self.references {
            references.insert(arm, reader.first(arm)?);
            // Where production's own JSON is fenced, another arm's may be.
            reader.habits.fences |= references[0].as_ref().is_ok_and(|it| it.is_fenced);
        }
        let truth = self
            .task
            .truth
            .as_ref()
            .map_or(Ok(None), |it| it.label(&Scope::of_row(reader.row.row())));
        let truth = truth.map_err(|error| at_case(error, reader.case))?;
        let mut case = CaseAnswers {
            all: self,
            reader,
            truth,
            references,
            candidates: IndexMap::new(),
            reruns: IndexMap::new(),
            pairs: IndexMap::new(),
        };
        case.mark_references()
            .map_err(|error| at_case(error, self.cases[index]))?;
        for &arm in &self.rerun_arms {
            let standard = case.standard(self.reference_of(arm)).for_control();
            let rerun = case
                .reader
                .if_asked(arm, Attempt::RERUN)?
                .map(|it| case.marked(standard, it))
                .transpose()?;
            case.reruns.insert(arm, rerun);
        }
        Ok(case)
    }
}

impl CaseAnswers<'_> {
    /// A reference is held against itself, except that the logged answer is held against the baseline.
    fn mark_references(&mut self) -> Result<()> {
        let marks = self.references.iter().map(|(&arm, answer)| {
            let standard = self.standard(if arm == LOGGED {
                self.all.baseline
            } else {
                arm
            });
            answer.as_ref().map_or(Ok(Default::default()), |it| {
                standard.marks(it, &self.all.grades)
            })
        });
        let marks: Vec<_> = marks.collect::<Result<_>>()?;
        for (answer, marks) in self.references.values_mut().zip(marks) {
            if let Ok(answer) = answer {
                answer.marks = marks;
            }
        }
        Ok(())
    }

    fn add_candidates(&mut self) -> Result<()> {
        for (&arm, &reference) in &self.all.candidates {
            let standard = self.standard(reference);
            let further = |arm| {
                self.reader
                    .further(arm)?
                    .into_iter()
                    .map(|it| self.marked(standard, it))
                    .collect::<Result<Vec<_>>>()
            };
            let (first, own) = (
                self.marked(standard, self.reader.first(arm)?)?,
                further(arm)?,
            );
            if !own.is_empty() {
                let theirs = self
                    .all
                    .task
                    .rerun_arm(reference)
                    .map(further)
                    .transpose()?;
                self.pairs.insert(arm, Pair::all(own, theirs));
            }
            self.candidates.insert(arm, first);
        }
        Ok(())
    }

    fn marked(&self, standard: Standard<'_>, mut answer: Parsed) -> Result<Parsed> {
        if let Ok(answer) = &mut answer {
            let marks = standard.marks_with_expected(answer, &self.all.grades);
            answer.marks = marks.map_err(|error| at_case(error, self.reader.case))?;
        }
        Ok(answer)
    }

    pub fn standard(&self, reference: &str) -> Standard<'_> {
        let task = self.all.task;
        Standard {
            task,
            row: self.reader.row.row(),
            stratum: &self.reader.case.stratum,
            logged: self.logged(),
            truth: self.truth.as_deref(),
            reference: self.references[reference].as_ref().ok(),
            can_be_correct: self.truth.is_some() || task.is_graded_without_truth(),
            rerun_differs: self.rerun_differs(reference),
        }
    }

    /// Where nothing can be rerun, no difference is put down to noise.
    fn rerun_differs(&self, reference: &str) -> Option<bool> {
        match showing_noise(&self.reruns, self.all.task, [reference, self.all.baseline]) {
            Some(rerun) => differs(rerun.as_ref()?.as_ref().ok()?),
            None => Some(false),
        }
    }

    /// What a candidate's first answer is held against. One that is the reference's very answer, from
    /// the same request to the same model, has no noise to allow for.
    pub(super) fn standard_for(&self, arm: &str) -> Standard<'_> {
        let source = |arm: &str, answer: &Parsed| {
            let author = answer.as_ref().ok()?.reply.author(arm);
            Some((
                &self.all.config.arms.get(author)?.fingerprint,
                self.reader.request(author)?,
            ))
        };
        let (reference, own) = (self.all.candidates[arm], source(arm, &self.candidates[arm]));
        let mut standard = self.standard(reference);
        if own.is_some() && own == source(reference, &self.references[reference]) {
            standard.rerun_differs = Some(false);
        }
        standard
    }

    pub fn logged(&self) -> Option<&ParsedAnswer> {
        self.references.get(LOGGED)?.as_ref().ok()
    }

    pub(super) fn baseline(&self) -> Option<&ParsedAnswer> {
        self.references[self.all.baseline].as_ref().ok()
    }

    /// Every answer that was had, from the log and from any arm.
    pub fn answers(&self) -> impl Iterator<Item = &ParsedAnswer> {
        self.references
            .values()
            .chain(self.candidates.values())
            .chain(self.reruns.values().flatten())
            .flatten()
    }

    /// Whether two replies of one arm agree, and are the same to every gate.
    pub fn are_alike(&self, arm: &str, replies: &[Reply; 2]) -> Result<bool> {
        let (standard, grades) = (self.standard(self.all.reference_of(arm)), &self.all.grades);
        let [one, other] = replies.clone().map(|reply| -> Result<ParsedAnswer> {
            let mut answer = self.reader.parse(arm, reply)?;
            answer.marks = standard.marks(&answer, grades)?;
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
        let agrees = against_one.for_control().marks(&other, grades)?.agrees;
        let seen = |answer| {
            Vec::from_iter(
                self.all
                    .observers()
                    .iter()
                    .map(|it| Some(it.with_answer(standard, answer).ok()?.0)),
            )
        };
        Ok(agrees == Some(true) && seen(&one) == seen(&other))
    }
}
