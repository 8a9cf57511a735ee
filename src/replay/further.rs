//! What follows the first answers: single cases asked again, and stored answers given up.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use indexmap::{IndexMap, IndexSet};

use super::Replay;
use super::arm_run::ArmRun;
use super::arms::Bodies;
use crate::records::{Attempt, Case, Request};
use crate::util::error::Result;
use crate::util::system::{lock, until_interrupted};

impl Replay<'_> {
    /// Gets these answers of these arms. Gives false if it had them all.
    pub fn ask_further(
        &mut self,
        asks: &[(&str, Attempt, &Case)],
        cases: &[Case],
        requests: &[Request],
    ) -> Result<bool> {
        let mut had: HashSet<_> = self
            .answers
            .iter()
            .map(|it| (&*it.arm, it.attempt, &*it.task, &*it.id))
            .collect();
        let mut wanted: IndexMap<_, Vec<&Case>> = IndexMap::new();
        for &(arm, attempt, case) in asks {
            if self.options.asks(arm) && had.insert((arm, attempt, &case.task, &case.id)) {
                wanted.entry((arm, attempt)).or_default().push(case);
            }
        }
        if wanted.is_empty() {
            return Ok(false);
        }
        let config = self.config;
        let run = |((arm, attempt), cases): ((&str, _), _)| ArmRun {
            arm: &config.arms[arm],
            attempt,
            cases,
            drawn: Vec::new(),
            is_first: false,
        };
        let (runs, bodies) = (
            wanted.into_iter().map(run).collect(),
            Bodies::new(requests)?,
        );
        let outcome = until_interrupted(async {
            self.work(runs, cases, requests, &bodies, true).await?;
            self.grade(cases, requests, false).await
        });
        self.sort_answers();
        outcome.map(|()| true)
    }

    /// Whether any arm's model is one that could change unseen.
    pub fn has_unproven_models(&self) -> bool {
        !lock(&self.context.trust.caches).is_empty()
    }

    /// Whether some of the answers are from an earlier replay of such a model.
    pub fn has_earlier_answers(&self) -> bool {
        self.context.trust.has_used_earlier.load(Relaxed)
    }

    pub fn has_failed_a_spot_check(&self) -> bool {
        self.context.trust.renews.load(Relaxed)
    }

    /// Gives up those earlier answers, so that the next [`Replay::run`] asks for them anew.
    pub fn renew(&mut self) -> Result<()> {
        let trust = &self.context.trust;
        trust.renews.store(true, Relaxed);
        lock(&trust.caches)
            .values()
            .try_for_each(|it| it.remove_earlier_answers())?;
        let arms: IndexSet<&str> = self.renewed.drain().map(|it| it.0).collect();
        self.answers
            .retain(|it| !arms.contains(&*it.arm) || it.attempt <= Attempt::RERUN);
        Ok(())
    }

    /// Tells later spot checks how often an arm's model differs from itself.
    pub fn remember_noise(&self, arm: &str, noise: f64) -> Result<()> {
        lock(&self.context.trust.caches)
            .get(arm)
            .map_or(Ok(()), |it| it.set_noise(Some(noise)))
    }
}
