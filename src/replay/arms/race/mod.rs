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

use super::{Call, Context, EndpointArm, Question, blame};
use crate::config::{self, Config};
use crate::endpoint::{Client, Failure, Route};
use crate::records::{self, GREEDY, Path, Reply, StopReason};
use crate::util::files::Fingerprint;
use judge::Judge;
use request::RaceRequest;
use state::{RaceState, Run, Tolerance};

pub struct Race {
    settings: config::Race,
    thinker: Arc<EndpointArm>,
    judge: Judge,
    /// Of what decides the paths and their scores, and so the order in which they finish.
    identity: Fingerprint,
    tolerance: Tolerance,
}

impl Race {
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
            judge: Judge::new(judge),
            tolerance: Tolerance::of(context),
        }
    }

    pub fn endpoints(&self) -> [&EndpointArm; 2] {
        [&self.thinker, self.judge.endpoint()]
    }

    pub async fn answer(&self, question: Question<'_>) -> Result<Reply, Failure> {
        let body = question.body(self.thinker.name())?;
        let brief =
            RaceRequest::new(body, self.thinker.settings(), question).map_err(Failure::Stop)?;
        let rule = self.settings.rule;
        let mut heat = RaceState::new(self.empty_record(), self.tolerance);
        if rule.anchor {
            heat.enter(self.run(GREEDY, &brief).await)?;
        }
        if heat.is_over() {
            return heat.finish();
        }
        if rule.parallel {
            self.run_together(&mut heat, &brief).await?;
        } else {
            self.run_in_turn(rule.sampled(), &mut heat, &brief).await?;
        }
        heat.finish()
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
        heat: &mut RaceState,
        brief: &RaceRequest<'_>,
    ) -> Result<(), Failure> {
        for number in numbers {
            if !heat.is_over() && self.settings.rule.has(number) {
                heat.enter(self.run(number, brief).await)?;
            }
        }
        Ok(())
    }

    /// Stored paths would all finish at once, so a rerun takes them in the order of the first run.
    async fn run_together(
        &self,
        heat: &mut RaceState,
        brief: &RaceRequest<'_>,
    ) -> Result<(), Failure> {
        let purpose = format!("race {} {}", self.identity.clone().hex(), brief.control);
        let recalled = self.thinker.recall(&purpose, brief.body);
        let mut known: Known = recalled.map_err(Failure::Stop)?.unwrap_or_default();
        if known.slots > 0 {
            heat.set_slots(known.slots);
        }
        self.run_in_turn(known.order.clone(), heat, brief).await?;
        if heat.is_over() {
            return Ok(());
        }
        let rest = self.settings.rule.sampled();
        let rest = rest.filter(|number| !known.order.contains(number));
        let mut running: FuturesUnordered<_> = rest.map(|n| self.run(n, brief)).collect();
        let had = known.order.len();
        while !heat.is_over()
            && let Some(run) = running.next().await
        {
            known.order.extend(run.is_whole().then_some(run.number));
            heat.enter(run)?;
        }
        // This closes the streams of the paths that are left, which frees their slots.
        drop(running);
        if known.order.len() > had {
            known.slots = heat.slots();
            let stored = self.thinker.remember(&purpose, brief.body, &known).await;
            stored.map_err(Failure::Stop)?;
        }
        Ok(())
    }

    /// Writes one path, and has it judged if it is finished.
    async fn run(&self, number: usize, brief: &RaceRequest<'_>) -> Run {
        let mut run = Run::new(number);
        let call = Call {
            body: &brief.request(number, self.settings.temperature),
            route: Route::Stream,
            control: brief.control,
            path: number,
        };
        let reply = match self.thinker.ask(call).await {
            Ok(reply) => reply,
            Err(failure) => return run.failed(blame(self.thinker.name(), failure)),
        };
        // Every other path has the same prompt.
        run.is_hopeless = reply.ending == StopReason::TooLong;
        let mut path = Path {
            number,
            finished: brief.is_finished(&reply),
            judged: None,
            reply,
        };
        if path.finished {
            match self.judge.score(brief, &path.reply).await {
                Ok((judged, notes)) => (path.judged, run.notes) = (Some(judged), notes),
                Err(failure) => run = run.failed(blame(self.judge.endpoint().name(), failure)),
            }
        }
        run.path = Some(path);
        run
    }
}

/// What the cache keeps of a race beside its paths.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Known {
    /// The sampled paths, in the order in which they were judged.
    order: Vec<usize>,
    slots: usize,
}
