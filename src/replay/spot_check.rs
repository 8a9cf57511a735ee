//! Asks a few stored answers again, since another model may now stand behind the same name.

use std::sync::atomic::Ordering;

use futures_util::future::join_all;
use indexmap::IndexMap;

use super::arm_run::{ArmRun, CaseResult, Shared};
use super::arms::{Answerer, Mode};
use super::progress::Progress;
use crate::endpoint::Failure;
use crate::endpoint::cache::ModelCache;
use crate::records::{Case, Reply};
use crate::scoring::TaskAnswers;
use crate::stats::clopper_pearson;
use crate::util::error::{Error, Result};
use crate::util::system::lock;

const CASES: usize = 20;
const FEWEST_OF_A_STRATUM: usize = 6;
/// Behind more noise than this, so few cases could not tell one model from another.
const MOST_NOISE: f64 = 0.25;
/// Noise explains a count unless that is too high at this level.
const LEVEL: f64 = 0.95;

type Replies<'c> = Vec<(&'c Case, Reply)>;
type Pairs<'c> = Vec<(&'c Case, [Reply; 2])>;

pub struct SpotCheck<'r, 'c> {
    run: &'r ArmRun<'r, 'c>,
    answerer: &'r Answerer,
    shared: &'r Shared<'r>,
    caches: Vec<&'r ModelCache>,
    /// The new answers of a check that failed.
    replies: Replies<'c>,
}

impl<'r, 'c> SpotCheck<'r, 'c> {
    /// Afterwards the cache holds no answer of this arm that is known to be outdated.
    pub async fn run(
        run: &'r ArmRun<'r, 'c>,
        answerer: &'r Answerer,
        shared: &'r Shared<'r>,
        progress: &Progress<'_>,
    ) -> Result<Self, Failure> {
        let trust = &shared.context.trust;
        let is_due = !run.drawn.is_empty()
            && lock(&trust.spot_checked).insert((run.arm.name.clone(), run.attempt));
        // The base's prompt says little of how the model now answers the candidate's.
        let is_own = shared.config.base.is_some() && !run.attempt.is_rerun();
        let mut caches = Vec::new();
        for endpoint in answerer.endpoints() {
            if let Some(cache) = endpoint.unproven_cache() {
                lock(&trust.caches).insert(endpoint.name().to_owned(), cache.clone());
                caches.extend((is_due && cache.needs_a_spot_check(is_own)?).then_some(cache));
            }
        }
        let mut check = Self {
            run,
            answerer,
            shared,
            caches,
            replies: Vec::new(),
        };
        if let Some(first) = check.caches.first() {
            let outcome = check.compare(first, progress).await;
            check.set_mode(Mode::Usual);
            check.replies = outcome?;
        }
        Ok(check)
    }

    /// After a failed check its cases are asked once more, which shows how noisy the present model is.
    pub fn measure_noise(&self, results: &[CaseResult]) -> Result<()> {
        let again = |(case, first): &(&'c Case, Reply)| {
            let place = self
                .run
                .cases
                .iter()
                .position(|it| std::ptr::eq(*it, *case))?;
            Some((
                *case,
                [first.clone(), results[place].as_ref().ok()?.load().ok()?],
            ))
        };
        let pairs = Vec::from_iter(self.replies.iter().filter_map(again));
        if pairs.len() < CASES / 2 {
            return Ok(());
        }
        let noise = self.unlike(&pairs)?.len() as f64 / pairs.len() as f64;
        self.caches
            .iter()
            .try_for_each(|it| it.set_noise(Some(noise)))
    }

    async fn compare(
        &self,
        cache: &ModelCache,
        progress: &Progress<'_>,
    ) -> Result<Replies<'c>, Failure> {
        let (stored, is_all) = self.choose(cache.next_spot_check()?).await?;
        if stored.is_empty() {
            return Ok(Vec::new());
        }
        let mut pairs = self.ask_again(stored).await?;
        let mut unlike = self.unlike(&pairs)?;
        // One unlike answer may be all that shows of a rare decision which the model has lost.
        if let [odd] = unlike[..]
            && !is_all
        {
            let more = self.neighbours(odd, &pairs).await?;
            pairs.extend(self.ask_again(more).await?);
            unlike = self.unlike(&pairs)?;
        }
        let (unlike, asked) = (unlike.len(), pairs.len());
        let least_noise = clopper_pearson(unlike as f64, asked as f64, LEVEL).0;
        let is_noise = cache
            .noise()?
            .is_some_and(|noise| noise <= MOST_NOISE && least_noise <= noise);
        // Where these are all the stored answers, one unlike answer is too great a share to pass over.
        if unlike <= usize::from(!is_all) || is_noise {
            if !is_all {
                self.caches.iter().for_each(|it| it.pass_spot_check());
            }
            progress.say(&format!(
                "{} of {asked} stored answers came again, so the rest stand",
                asked - unlike
            ));
            return Ok(Vec::new());
        }
        progress.say(&format!(
            "{unlike} of {asked} stored answers did not come again, so all are asked anew; if the \
             model is the same and only varies, set the arm's `revision`"
        ));
        self.shared
            .context
            .trust
            .renews
            .store(true, Ordering::Relaxed);
        self.caches
            .iter()
            .try_for_each(|it| it.remove_earlier_answers())?;
        Ok(Vec::from_iter(
            pairs.into_iter().map(|(case, [_, new])| (case, new)),
        ))
    }

    async fn ask_again(&self, stored: Replies<'c>) -> Result<Pairs<'c>, Failure> {
        self.set_mode(Mode::Anew);
        let asked = join_all(stored.iter().map(|(case, _)| self.ask(case))).await;
        let (mut pairs, mut causes) = (Vec::new(), Vec::new());
        for ((case, old), new) in stored.into_iter().zip(asked) {
            match new? {
                Ok(new) => pairs.push((case, [old, new])),
                Err(cause) => causes.push(cause),
            }
        }
        if causes.len() > pairs.len() {
            let message = format!("the spot check of the stored answers failed: {}", causes[0]);
            return Err(Error::abandoned(message).into());
        }
        Ok(pairs)
    }

    /// A few more stored answers from a case's stratum, if that is too small for the check to have seen it well.
    async fn neighbours(&self, odd: &Case, asked: &Pairs<'c>) -> Result<Replies<'c>, Failure> {
        let is_near = |case: &Case| (&case.task, &case.stratum) == (&odd.task, &odd.stratum);
        let wanted =
            FEWEST_OF_A_STRATUM.saturating_sub(asked.iter().filter(|it| is_near(it.0)).count());
        let others = self
            .run
            .drawn
            .iter()
            .filter(|case| is_near(case) && asked.iter().all(|it| it.0.id != case.id));
        self.set_mode(Mode::Earlier);
        let mut stored = Vec::new();
        for case in others.take(wanted) {
            stored.extend(self.ask(case).await?.ok().map(|reply| (*case, reply)));
        }
        Ok(stored)
    }

    /// Stored answers from all over the sample, and other ones each time. Also says if no more are stored.
    async fn choose(&self, number: usize) -> Result<(Replies<'c>, bool), Failure> {
        self.set_mode(Mode::Earlier);
        let step = (self.run.drawn.len() / CASES).max(1);
        let mut stored = Vec::new();
        for start in (0..step).map(|turn| (number + turn) % step) {
            for case in self.run.drawn.iter().skip(start).step_by(step) {
                match self.ask(case).await? {
                    Ok(_) if stored.len() == CASES => return Ok((stored, false)),
                    reply => stored.extend(reply.ok().map(|reply| (*case, reply))),
                }
            }
        }
        Ok((stored, true))
    }

    async fn ask(&self, case: &Case) -> Result<Result<Reply, String>, Failure> {
        match self
            .answerer
            .answer(self.run.question(self.shared, case))
            .await
        {
            Err(Failure::Case(failure)) => Ok(Err(failure.message)),
            outcome => outcome.map(Ok),
        }
    }

    fn set_mode(&self, mode: Mode) {
        self.answerer
            .endpoints()
            .iter()
            .for_each(|it| it.set_mode(mode));
    }

    fn unlike(&self, pairs: &Pairs<'c>) -> Result<Vec<&'c Case>> {
        let mut by_task: IndexMap<&str, Vec<_>> = IndexMap::new();
        pairs
            .iter()
            .for_each(|it| by_task.entry(&it.0.task).or_default().push(it));
        let Shared {
            config,
            cases,
            requests,
            ..
        } = self.shared;
        let mut unlike = Vec::new();
        for all in TaskAnswers::of_tasks(
            config,
            |task| by_task.contains_key(&*task.name),
            (cases, requests, &[]),
        ) {
            let all = all?;
            for (case, replies) in &by_task[&*all.task.name] {
                let answers = all.references_of(
                    all.cases
                        .iter()
                        .position(|it| it.id == case.id)
                        .unwrap_or_default(),
                )?;
                unlike.extend((!answers.are_alike(&self.run.arm.name, replies)?).then_some(*case));
            }
        }
        Ok(unlike)
    }
}
