//! The replay stage, with the record that keeps an unfinished replay's old answers from counting.

use indexmap::IndexSet;

use super::Project;
use super::steps::replay_until_settled;
use super::store::ReplayInProgress;
use crate::config::Config;
use crate::config::Mode;
use crate::output::{Folder, Respondent};
use crate::records::report::Spending;
use crate::records::{Answer, Attempt, Case, LOGGED, Request};
use crate::records::{EarlyStop, Format};
use crate::replay::{Options, Replay};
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
            let run = |replay: &mut Replay<'_>| match self.may_stop() {
                true => replay_until_settled(self.project, replay, self.cases, self.requests),
                false => replay.run(self.cases, self.requests),
            };
            run(&mut replay)?;
            self.project
                .follow_up(&mut replay, self.cases, self.requests, run)?;
            replay.grade_check(self.cases, self.requests).map(drop)
        };
        if let Err(error) = ask() {
            // The first error is the one to report, and the cache has these answers too.
            if !self.may_stop()
                && replay.has_news()
                && self.folder.write_answers(replay.answers(), None).is_ok()
            {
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
        let first_answers = |arm: &String| {
            replay
                .answers()
                .iter()
                .filter(|it| it.arm == *arm && it.attempt == Attempt::FIRST)
                .count()
        };
        let asked_all = !self.may_stop()
            || config
                .compare
                .candidates
                .iter()
                .all(|arm| first_answers(arm) >= self.cases.len());
        let (spending, answers) = (replay.spending(), replay.finish(asked_all)?);
        let early_stop = match config.compare.mode {
            Mode::EarlyStop(stop_for) => Some(EarlyStop {
                format: Format,
                stop_for,
            }),
            _ => None,
        };
        self.folder.write_answers(&answers, early_stop.as_ref())?;
        record.settle(|_| true).map(|()| (answers, spending))
    }

    /// Under `--arm`, the answers that would settle a gate may be another replay's, and then all cases are asked.
    fn may_stop(&self) -> bool {
        let config = &self.project.config;
        let is_steered = |task| {
            config
                .reference_arms(task)
                .into_iter()
                .chain(task.judges().map(|it| it.arm.as_str()))
                .all(|arm| self.options.asks(arm))
        };
        let asks_a_candidate = config
            .compare
            .candidates
            .iter()
            .any(|arm| self.options.asks(arm));
        config.compare.mode != Mode::Fixed
            && asks_a_candidate
            && config.tasks.values().all(is_steered)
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
