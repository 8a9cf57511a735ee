//! The replay stage, with the record that keeps an unfinished replay's old answers from counting.

use indexmap::IndexSet;

use super::Project;
use super::early_stop::replay_until_settled;
use super::store::ReplayInProgress;
use crate::config::Config;
use crate::output::{Folder, Respondent};
use crate::records::report::Spending;
use crate::records::{Answer, Attempt, Case, LOGGED, Request};
use crate::replay::{Options, Replay};
use crate::stats::{Look, StopFor};
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::text::suggest;
use crate::verdict;

pub(super) struct ReplayStage<'a> {
    pub project: &'a Project<'a>,
    pub folder: &'a Folder,
    pub cases: &'a [Case],
    pub requests: &'a [Request],
    pub options: &'a Options,
}

impl ReplayStage<'_> {
    pub fn ask(&self) -> Result<(Vec<Answer>, Spending)> {
        let (config, options) = (&self.project.config, self.options);
        let earlier = match self.project.store.answers_to_keep(config, self.cases) {
            // All of them are about to be replaced.
            Err(_) if options.only.is_empty() => Vec::new(),
            earlier => earlier?,
        };
        let mut replay = Replay::new(config, options, earlier)?;
        let record = ReplayInProgress::begin(self.folder, config, |arm| options.asks(arm))?;
        let mut ask = || {
            self.check_first(&mut replay)?;
            let run = |replay: &mut Replay<'_>| replay.run(self.cases, self.requests);
            run(&mut replay)?;
            self.project
                .follow_up(&mut replay, self.cases, self.requests, run)?;
            replay.grade_check(self.cases, self.requests).map(drop)
        };
        if let Err(error) = ask() {
            // The first error is the one to report, and the cache has these answers too.
            if replay.has_news() && self.folder.write_answers(replay.answers(), None).is_ok() {
                let attempt = |it: &Respondent| {
                    if it.control {
                        Attempt::RERUN
                    } else {
                        Attempt::FIRST
                    }
                };
                let _ = record.settle(|it| replay.has_renewed(&it.arm, attempt(it)));
            }
            let _ = record.cancel(|it| !replay.has_reached(&it.arm));
            return Err(error);
        }
        let (spending, answers) = (replay.spending(), replay.finish(true)?);
        self.folder.write_answers(&answers, None)?;
        record.settle(|_| true).map(|()| (answers, spending))
    }

    /// Asks no more than the verdicts need. If it is cut off, its answers are in the cache alone.
    pub fn ask_until_settled(&self, stop_for: StopFor) -> Result<(Vec<Answer>, Spending)> {
        let config = &self.project.config;
        let mut replay = Replay::new(config, self.options, Vec::new())?;
        let record = ReplayInProgress::begin(self.folder, config, |_| true)?;
        let mut ask = || {
            self.check_first(&mut replay)?;
            let run = |replay: &mut Replay<'_>| {
                replay_until_settled(self.project, replay, self.cases, self.requests, stop_for)
            };
            let mut stop = run(&mut replay)?;
            self.project
                .follow_up(&mut replay, self.cases, self.requests, |replay| {
                    run(replay).map(|again| stop = again)
                })?;
            replay.grade_check(self.cases, self.requests).map(|_| stop)
        };
        let stop = ask();
        let stop = stop.inspect_err(|_| drop(record.cancel(|it| !replay.has_reached(&it.arm))))?;
        let asked_all = stop.looks.values().all(|look| *look == Some(Look::Whole));
        let (spending, answers) = (replay.spending(), replay.finish(asked_all)?);
        self.folder.write_answers(&answers, Some(&stop))?;
        record.settle(|_| true).map(|()| (answers, spending))
    }

    /// Where the log has the reference's answers, says before any candidate is asked that none can get GO.
    fn check_first(&self, replay: &mut Replay<'_>) -> Result<()> {
        let config = &self.project.config;
        let needs_no_arm = config
            .tasks
            .values()
            .all(|task| config.baseline(task) == LOGGED);
        if needs_no_arm && config.has_gates && self.options.only.is_empty() {
            let grades = replay.grade_check(self.cases, self.requests)?;
            let tasks = self
                .project
                .checked_scores(self.cases, self.requests, &[], grades)?;
            for (task, check) in verdict::check_tasks(config, &tasks) {
                for obstacle in check.obstacles {
                    console::warn(format_args!(
                        "no candidate can get GO on the task `{task}`: {obstacle}"
                    ));
                }
            }
        }
        Ok(())
    }
}

pub(super) fn check_in_play(config: &Config, names: &[String]) -> Result<()> {
    let arms = config
        .tasks
        .values()
        .flat_map(|task| config.asked_for(task));
    let in_play: IndexSet<&str> = arms.map(|arm| arm.name.as_str()).collect();
    match names.iter().find(|name| !in_play.contains(name.as_str())) {
        Some(name) => Err(Error::input(format!(
            "--arm: no reference, candidate or control is called `{name}`; {}",
            suggest(name, in_play)
        ))),
        None => Ok(()),
    }
}
