//! Asks again about the cases that would fail a candidate, so that noise and old answers do not.

use indexmap::IndexMap;

use super::Project;
use crate::config::{Mean, Task};
use crate::records::{Case, Request};
use crate::replay::Replay;
use crate::scoring::TaskScores;
use crate::util::console;
use crate::util::error::Result;
use crate::verdict;

/// Fewer reruns measure a model's noise no better than a spot check does.
const FEWEST_FOR_NOISE: usize = 100;

impl Project<'_> {
    /// Call this once the candidates have answered. It may run the whole replay once more.
    pub fn follow_up(
        &self,
        replay: &mut Replay<'_>,
        cases: &[Case],
        requests: &[Request],
        mut run_again: impl FnMut(&mut Replay<'_>) -> Result<()>,
    ) -> Result<()> {
        let needs_it = |task: &Task| {
            !task.base_arms.is_empty()
                || !task.pinned.is_empty()
                || task.retests()
                || task.measures(Mean::Excess)
        };
        if !self.config.tasks.values().any(needs_it) {
            return Ok(());
        }
        let sent = replay.spending().requests;
        let mut tasks = self.ask_further(replay, cases, requests)?;
        // Pairs that were stored have had their say, so running a job again does not change its verdict.
        let is_doubtful = || {
            replay.spending().requests > sent && !verdict::differences_hold(&self.config, &tasks)
        };
        if self.config.base.is_some()
            && replay.has_earlier_answers()
            && (replay.has_failed_a_spot_check() || is_doubtful())
        {
            console::note(
                "the stored answers may be an earlier model's, so both sides are asked anew",
            );
            replay.renew()?;
            run_again(replay)?;
            tasks = self.ask_further(replay, cases, requests)?;
        }
        noise_by_arm(&tasks).try_for_each(|(arm, noise)| replay.remember_noise(arm, noise))
    }

    fn ask_further<'c>(
        &'c self,
        replay: &mut Replay<'_>,
        cases: &'c [Case],
        requests: &'c [Request],
    ) -> Result<Vec<TaskScores<'c>>> {
        let (sent, may_be_old) = (
            replay.spending().requests,
            self.config.base.is_some() && replay.has_unproven_models(),
        );
        loop {
            let tasks = self.scores(cases, requests, replay.answers())?;
            if !replay.ask_further(
                &verdict::further_asks(&self.config, &tasks, may_be_old),
                cases,
                requests,
            )? {
                let sent = replay.spending().requests - sent;
                if sent > 0 {
                    console::note(format_args!(
                        "pinned cases and cases that were asked again took {sent} requests"
                    ));
                }
                return Ok(tasks);
            }
        }
    }
}

/// The share of a reference arm's answers that its reruns did not give again, where all were rerun.
fn noise_by_arm<'a>(tasks: &[TaskScores<'a>]) -> impl Iterator<Item = (&'a str, f64)> {
    let mut all: IndexMap<&str, Vec<bool>> = IndexMap::new();
    for task in tasks.iter().filter(|it| it.task.measures(Mean::Excess)) {
        for arm in task
            .reruns
            .keys()
            .filter(|it| task.references.contains_key(*it))
        {
            all.entry(arm)
                .or_default()
                .extend((0..task.cases.len()).filter_map(|case| task.reproduced(arm, case)));
        }
    }
    all.retain(|_, results| results.len() >= FEWEST_FOR_NOISE);
    all.into_iter().map(|(arm, results)| {
        (
            arm,
            results.iter().filter(|same| !**same).count() as f64 / results.len() as f64,
        )
    })
}
