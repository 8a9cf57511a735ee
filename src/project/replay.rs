//! The replay stage, with the record that keeps an unfinished replay's old answers from counting.

use indexmap::IndexSet;

use super::Project;
use super::early_stop::replay_until_settled;
use super::store::ReplayInProgress;
use crate::config::Config;
use crate::output::{Folder, Respondent};
use crate::records::{Answer, Attempt, Case, Request};
use crate::replay::{Options, Replay};
use crate::stats::{Look, StopFor};
use crate::util::error::{Error, Result};
use crate::util::text::suggest;

pub(super) struct ReplayStage<'a> {
    pub project: &'a Project<'a>,
    pub folder: &'a Folder,
    pub cases: &'a [Case],
    pub requests: &'a [Request],
    pub options: &'a Options,
}

impl ReplayStage<'_> {
    pub fn ask(&self) -> Result<Vec<Answer>> {
        let (config, options) = (&self.project.config, self.options);
        let earlier = match self.project.store.answers_to_keep(config, self.cases) {
            // All of them are about to be replaced.
            Err(_) if options.only.is_empty() => Vec::new(),
            earlier => earlier?,
        };
        let mut replay = Replay::new(config, options, earlier)?;
        let record = ReplayInProgress::begin(self.folder, config, |arm| options.asks(arm))?;
        if let Err(error) = replay.run(self.cases, self.requests) {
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
        let answers = replay.finish(true)?;
        self.folder.write_answers(&answers, None)?;
        record.settle(|_| true).map(|()| answers)
    }

    /// Asks no more than the verdicts need. If it is cut off, its answers are in the cache alone.
    pub fn ask_until_settled(&self, stop_for: StopFor) -> Result<Vec<Answer>> {
        let config = &self.project.config;
        let mut replay = Replay::new(config, self.options, Vec::new())?;
        let record = ReplayInProgress::begin(self.folder, config, |_| true)?;
        let stop = replay_until_settled(
            self.project,
            &mut replay,
            self.cases,
            self.requests,
            stop_for,
        );
        let stop = stop.inspect_err(|_| drop(record.cancel(|it| !replay.has_reached(&it.arm))))?;
        let asked_all = stop.looks.values().all(|look| *look == Some(Look::Whole));
        let answers = replay.finish(asked_all)?;
        self.folder.write_answers(&answers, Some(&stop))?;
        record.settle(|_| true).map(|()| answers)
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
