//! Runs a task's `command` or `judge` over the answers, and stores each grade with its answer.

mod command;
mod judge;
pub mod submissions;

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressFinish};

use crate::config::{Config, ExternalGrader, ExternalGraderKind, Task};
use crate::endpoint::Failure;
use crate::records::{Answer, Case, Grade, GradeResult};
use crate::replay::arms::Context;
use crate::scoring::Grades;
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::system::cores;
use judge::Judge;
use submissions::Entry;

/// One replay's grading. It takes no earlier grade in place of asking: a command may depend on
/// anything, and only the cache knows which model a judge was.
#[derive(Default)]
pub struct Grading {
    results: HashMap<String, GradeResult>,
}

impl Grading {
    pub fn has_ruled(&self) -> bool {
        !self.results.is_empty()
    }

    /// Grades what this replay has not graded yet. A judge that is not asked keeps its earlier grades.
    pub async fn run(
        &mut self,
        config: &Config,
        context: &Context,
        is_asked: impl Fn(&str) -> bool,
        cases: &[Case],
        answers: &mut [Answer],
    ) -> Result<()> {
        for task in config.tasks.values() {
            let Some(grader) = task.external_grader() else {
                continue;
            };
            let earlier = Grades::of(task, answers);
            let entries = submissions::of(config, task, cases, answers)?;
            let mut open: IndexMap<&str, &Entry<'_>> = IndexMap::new();
            for entry in &entries {
                if !self.results.contains_key(&entry.submission.made_from) {
                    open.insert(&entry.submission.made_from, entry);
                }
            }
            let open: Vec<&Entry<'_>> = open.into_values().collect();
            if !open.is_empty() && task.judge().is_none_or(|judge| is_asked(&judge.arm)) {
                let results = grade_all(config, context, task, grader, &open).await?;
                if !context.offline {
                    summarize(task, &results);
                }
                let keys = open.iter().map(|entry| entry.submission.made_from.clone());
                self.results.extend(keys.zip(results));
            }
            for answer in answers.iter_mut().filter(|answer| answer.task == task.name) {
                answer.grades.clear();
            }
            for entry in entries {
                let made_from = entry.submission.made_from;
                let result = self
                    .results
                    .get(&made_from)
                    .or(earlier.get(&made_from))
                    .cloned();
                answers[entry.line]
                    .grades
                    .extend(result.map(|result| Grade {
                        of: entry.of,
                        made_from,
                        result,
                    }));
            }
        }
        Ok(())
    }
}

/// Whether the present grader has ruled on every answer of a task.
pub fn is_complete(
    config: &Config,
    task: &Task,
    cases: &[Case],
    answers: &[Answer],
) -> Result<bool> {
    if task.external_grader().is_none() {
        return Ok(true);
    }
    let grades = Grades::of(task, answers);
    let entries = submissions::of(config, task, cases, answers)?;
    let in_play = config.arms_for(task);
    let is_read = |entry: &&Entry<'_>| {
        in_play
            .iter()
            .any(|arm| arm.name == answers[entry.line].arm)
    };
    Ok(entries
        .iter()
        .filter(is_read)
        .all(|entry| grades.get(&entry.submission.made_from).is_some()))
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

fn summarize(task: &Task, results: &[GradeResult]) {
    let broken: Vec<&GradeResult> = results
        .iter()
        .filter(|result| result.passed.is_none())
        .collect();
    let (name, total) = (&task.name, results.len());
    console::note(format_args!(
        "{name}: {} of {total} answers graded",
        total - broken.len()
    ));
    if let Some(first) = broken.first() {
        console::warn(format_args!(
            "{name}: the grader broke on {}, which count as missing. The first: {}",
            broken.len(),
            first.reason
        ));
    }
}
