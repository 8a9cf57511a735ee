//! Runs a task's commands and judges over the answers, and stores each grade with its answer.

mod command;
mod judge;
pub mod submissions;

use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressFinish};

use crate::config::{Config, ExternalGrader, ExternalGraderKind, Task};
use crate::endpoint::Failure;
use crate::records::{Answer, Case, Grade, GradeResult, Graded, Request};
use crate::replay::Options;
use crate::replay::arms::Context;
use crate::scoring::{Grades, TaskAnswers};
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::system::cores;
use judge::Judge;
use submissions::Entry;

/// One replay's grading. It takes no earlier grade in place of asking: a command may depend on
/// anything, and only the cache knows which model a judge was.
#[derive(Default)]
pub struct Grading {
    pub results: Grades,
    /// The results for the arms' own answers, of which the user has been told.
    told: HashSet<String>,
}

/// The part of a replay's grading to do now.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub config: &'a Config,
    pub context: &'a Context,
    pub options: &'a Options,
    pub cases: &'a [Case],
    pub requests: &'a [Request],
    /// Whether to grade the check's damaged answers, in place of the arms' own.
    pub is_check: bool,
    /// Then only a grader that broke is worth a message.
    pub is_brief: bool,
}

impl Grading {
    /// Grades what this replay has not graded yet. A judge that is not asked keeps its earlier grades.
    pub async fn run(&mut self, round: Round<'_>, answers: &mut [Answer]) -> Result<()> {
        let mut tasks = Vec::new();
        for all in TaskAnswers::of_tasks(
            round.config,
            Task::has_external_graders,
            (round.cases, round.requests, answers),
        ) {
            let (all, is_open) = (all?, |key: &str| self.results.get(key).is_none());
            let entries = match round.is_check {
                true => submissions::of_check(&all, answers, &is_open)?,
                false => submissions::of_answers(&all, answers, &is_open)?,
            };
            tasks.push((all.task, entries, all.grades));
        }
        for (task, entries, earlier) in tasks {
            for (place, grader) in task.external_graders().enumerate() {
                if grader
                    .judge()
                    .is_none_or(|judge| round.options.asks(&judge.arm))
                {
                    self.grade(
                        round,
                        task,
                        grader,
                        entries.iter().filter(|it| it.grader == place),
                    )
                    .await?;
                }
            }
            for answer in answers.iter_mut().filter(|answer| answer.task == task.name) {
                answer
                    .grades
                    .retain(|grade| (grade.of == Graded::Damaged) != round.is_check);
            }
            for Entry {
                lines,
                of,
                made_from,
                ..
            } in entries
            {
                let result = self.results.get(&made_from).or(earlier.get(&made_from));
                let grade = result.cloned().map(|result| Grade {
                    of,
                    made_from,
                    result,
                });
                lines
                    .into_iter()
                    .for_each(|line| answers[line].grades.extend(grade.clone()));
            }
        }
        Ok(())
    }

    async fn grade<'e>(
        &mut self,
        round: Round<'_>,
        task: &Task,
        grader: &ExternalGrader,
        own: impl Iterator<Item = &'e Entry<'e>> + Clone,
    ) -> Result<()> {
        let mut open: IndexMap<&str, &Entry<'_>> = IndexMap::new();
        for entry in own.clone() {
            if self.results.get(&entry.made_from).is_none() {
                open.insert(&entry.made_from, entry);
            }
        }
        let open: Vec<&Entry<'_>> = open.into_values().collect();
        if !open.is_empty() {
            let results = grade_all(round.config, round.context, task, grader, &open).await?;
            let keys = open.iter().map(|entry| entry.made_from.clone());
            self.results.0.extend(keys.zip(results));
        }
        let keys = own.filter(|_| !round.is_check).map(|it| &it.made_from);
        let news = keys.filter(|key| self.told.insert((*key).clone()));
        let news = Vec::from_iter(news.filter_map(|key| self.results.get(key)));
        if !news.is_empty() && !round.context.offline {
            summarize(task, &news, round.is_brief);
        }
        Ok(())
    }

    pub fn has_ruled(&self) -> bool {
        !self.told.is_empty()
    }
}

/// Whether the present graders have ruled on every answer of a task.
pub fn is_complete(all: &TaskAnswers<'_, '_>, answers: &[Answer]) -> Result<bool> {
    let in_play = all.config.arms_for(all.task);
    let is_read = |entry: &Entry<'_>| {
        in_play
            .iter()
            .any(|arm| arm.name == answers[entry.lines[0]].arm)
    };
    let mut entries = submissions::of_answers(all, answers, &|_| false)?
        .into_iter()
        .filter(is_read);
    Ok(entries.all(|entry| all.grades.get(&entry.made_from).is_some()))
}

async fn grade_all(
    config: &Config,
    context: &Context,
    task: &Task,
    grader: &ExternalGrader,
    open: &[&Entry<'_>],
) -> Result<Vec<GradeResult>> {
    let results = match &grader.kind {
        ExternalGraderKind::Command(settings) => {
            let at_once = settings.concurrency.map_or_else(cores, usize::from);
            let rule = async |one: &Entry<'_>| command::rule(settings, one).await;
            each(open, at_once, context, rule).await
        }
        ExternalGraderKind::Judge(settings) => {
            let ask_all = async {
                let judge = Judge::open(config, settings, context).await?;
                let rule = async |one: &Entry<'_>| judge.rule(one).await;
                let results = each(open, judge.concurrency(), context, rule).await;
                judge.confirm().await?;
                results
            };
            ask_all.await
        }
    };
    results.map_err(|failure| {
        let place = format!("{}: the grader of the task `{}`", grader.place, task.name);
        failure.into_error().at(place)
    })
}

/// The results in order. A failure that concerns one answer is a broken result.
async fn each(
    open: &[&Entry<'_>],
    at_once: usize,
    context: &Context,
    rule: impl AsyncFn(&Entry<'_>) -> Result<GradeResult, Failure>,
) -> Result<Vec<GradeResult>, Failure> {
    let bar = ProgressBar::with_draw_target(Some(open.len() as u64), console::bar_target())
        .with_finish(ProgressFinish::AndClear);
    let rule = &rule;
    let mut arriving = stream::iter(open.iter().enumerate())
        .take_while(|_| std::future::ready(!context.budget.is_halted()))
        .map(|(index, entry)| async move { (index, rule(entry).await) })
        .buffer_unordered(at_once);
    let mut results = Vec::new();
    while let Some((index, result)) = arriving.next().await {
        bar.inc(1);
        match result {
            Ok(result) => results.push((index, result)),
            Err(Failure::Case(case)) => results.push((index, GradeResult::broken(&case.message))),
            Err(failure) => {
                context.budget.halt();
                // Requests that a limit allowed are paid for, so their replies must reach the cache.
                if context.budget.is_used_up() {
                    arriving.count().await;
                }
                return Err(failure);
            }
        }
    }
    if results.len() < open.len() {
        return Err(Failure::Stop(Error::Interrupted));
    }
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

fn summarize(task: &Task, results: &[&GradeResult], is_brief: bool) {
    let broken: Vec<&&GradeResult> = results
        .iter()
        .filter(|result| result.passed.is_none())
        .collect();
    let (name, total) = (&task.name, results.len());
    if !is_brief {
        console::note(format_args!(
            "{name}: {} of {total} answers graded",
            total - broken.len()
        ));
    }
    if let Some(first) = broken.first() {
        console::warn(format_args!(
            "{name}: the grader broke on {}, which count as missing. The first: {}",
            broken.len(),
            first.reason
        ));
    }
}
