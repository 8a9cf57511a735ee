//! Runs a judged race: the greedy path, then the sampled ones until one clears the bar.
//!
//! Which path wins is decided in `records::Race`, so that stored paths can be raced again.

mod judge;
mod request;
mod score;
mod state;

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::{Call, Context, EndpointArm, Question};
use crate::config::{self, Config};
use crate::endpoint::{Client, Failure, Route};
use crate::records::{self, Attempt, GREEDY, Path, Reply, StopReason};
use crate::util::files::Fingerprint;

use request::RaceRequest;
use state::{PathResult, RaceState, Tolerance};

pub struct RaceArm {
    settings: config::Race,
    pub thinker: Arc<EndpointArm>,
    pub judge: Arc<EndpointArm>,
    /// A fingerprint of what decides the paths and their scores, and so the order in which they finish.
    identity: Fingerprint,
    tolerance: Tolerance,
}

impl RaceArm {
    pub fn new(
        config: &Config,
        settings: &config::Race,
        [thinker, judge]: [Arc<EndpointArm>; 2],
        context: &Context,
    ) -> Self {
        let judging = &config.arms[&settings.judge].fingerprint;
        Self {
            identity: Fingerprint::new().with_json(&(config.seed, settings.temperature, judging)),
            settings: settings.clone(),
            thinker,
            judge,
            tolerance: Tolerance::of(context),
        }
    }

    pub async fn answer(&self, question: Question<'_>) -> Result<Reply, Failure> {
        let body = question.body(self.thinker.name())?;
        let request = RaceRequest::new(&body, self.thinker.settings(), question)?;
        let rule = self.settings.rule;
        let mut state = RaceState::new(self.empty_record(), self.tolerance);
        if rule.anchor {
            state.enter(self.run(GREEDY, &request).await)?;
        }
        if state.is_over {
            return state.finish();
        }
        if rule.parallel {
            self.run_together(&mut state, &request).await?;
        } else {
            self.run_in_turn(rule.sampled(), &mut state, &request)
                .await?;
        }
        state.finish()
    }

    fn empty_record(&self) -> records::Race {
        let slots = self.thinker.client().map(Client::concurrency);
        records::Race {
            thinker: self.settings.thinker.clone(),
            judge: self.settings.judge.clone(),
            rule: self.settings.rule,
            slots: slots.unwrap_or(self.settings.rule.paths),
            paths: Vec::new(),
            failed: Vec::new(),
        }
    }

    async fn run_in_turn(
        &self,
        numbers: impl IntoIterator<Item = usize>,
        state: &mut RaceState,
        request: &RaceRequest<'_>,
    ) -> Result<(), Failure> {
        for number in numbers {
            if !state.is_over && self.settings.rule.has(number) {
                state.enter(self.run(number, request).await)?;
            }
        }
        Ok(())
    }

    /// Stored paths would all finish at once, so a rerun takes them in the order of the first run.
    async fn run_together(
        &self,
        state: &mut RaceState,
        request: &RaceRequest<'_>,
    ) -> Result<(), Failure> {
        // These words are in the cache's keys, so they cannot change.
        let attempt = match request.attempt {
            Attempt::FIRST | Attempt::RERUN => request.attempt.is_rerun().to_string(),
            Attempt(number) => number.to_string(),
        };
        let purpose = format!("race {} {attempt}", self.identity.clone().hex());
        let recalled = self.thinker.recall(&purpose, request.body)?;
        let mut known: FinishOrder = recalled.unwrap_or_default();
        if known.slots > 0 {
            state.race.slots = known.slots;
        }
        self.run_in_turn(known.order.clone(), state, request)
            .await?;
        if state.is_over {
            return Ok(());
        }
        let rest = self.settings.rule.sampled();
        let rest = rest.filter(|number| !known.order.contains(number));
        let mut running: FuturesUnordered<_> = rest.map(|n| self.run(n, request)).collect();
        let had = known.order.len();
        while !state.is_over
            && let Some(run) = running.next().await
        {
            known
                .order
                .extend(run.failure.is_none().then_some(run.number));
            state.enter(run)?;
        }
        // This closes the streams of the paths that are left, which frees their slots.
        drop(running);
        if known.order.len() > had {
            known.slots = state.race.slots;
            self.thinker
                .remember(&purpose, request.body, &known)
                .await?;
        }
        Ok(())
    }

    /// Writes one path, and has it judged if it is finished.
    async fn run(&self, number: usize, request: &RaceRequest<'_>) -> PathResult {
        let mut run = PathResult {
            number,
            ..PathResult::default()
        };
        let blame = |arm: &EndpointArm, failure: Failure| failure.at(&format!("`{}`", arm.name()));
        let body = request.for_path(number, self.settings.temperature);
        let call = Call {
            path: number,
            ..request.call(&body, Route::Stream)
        };
        let reply = match self.thinker.ask(call).await {
            Ok(reply) => reply,
            Err(failure) => {
                run.failure = Some(blame(&self.thinker, failure));
                return run;
            }
        };
        // Every other path has the same prompt.
        run.is_hopeless = reply.ending == StopReason::TooLong;
        let path = run.path.insert(Path {
            number,
            finished: request.is_finished(&reply),
            judged: None,
            reply,
        });
        if path.finished {
            match judge::score(&self.judge, request, &path.reply).await {
                Ok((judged, notes)) => (path.judged, run.notes) = (Some(judged), notes),
                Err(failure) => run.failure = Some(blame(&self.judge, failure)),
            }
        }
        run
    }
}

/// What the cache keeps of a race beside its paths.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct FinishOrder {
    /// The sampled paths, in the order in which they were judged.
    order: Vec<usize>,
    slots: usize,
}
