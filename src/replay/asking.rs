//! Asks one arm for all the answers of its run.

use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::arm_run::{ArmRun, CaseResult, Shared};
use super::arms::Answerer;
use super::progress::Progress;
use super::spot_check::SpotCheck;
use super::{order, truncation};
use crate::config::{Config, Task};
use crate::endpoint::Failure;
use crate::records::{Answer, Case, StoredReply};
use crate::util::error::Error;

/// Cases under way beyond those in flight, so that a slot never waits while others back off.
const SPARE_CASES: usize = 32;
/// When the run must end, requests in flight get this long to bring their answers.
const GRACE: Duration = Duration::from_secs(3);

impl ArmRun<'_, '_> {
    pub async fn run(&self, shared: &Shared<'_>) -> Result<Vec<Answer>, Failure> {
        if self.cases.is_empty() {
            return Ok(Vec::new());
        }
        let mut progress = shared
            .display
            .begin(self.label(shared.config), self.cases.len());
        let answerer = tokio::select! {
            biased;
            () = shared.context.budget.halted() => Err(Error::Interrupted),
            opened = Answerer::open(shared.config, self.arm, shared.context) => opened,
        };
        let answerer = answerer.map_err(Failure::Stop)?;
        for client in answerer
            .endpoints()
            .iter()
            .filter_map(|endpoint| endpoint.client())
        {
            for replica in client.absent_at_first() {
                progress.warn(&format!(
                    "the replica {replica} does not answer; it joins when it does"
                ));
            }
        }
        let spot_check = SpotCheck::run(self, &answerer, shared, &progress).await?;
        let asked = self.ask_all(&answerer, shared, &mut progress).await;
        for endpoint in answerer.endpoints() {
            // Also after an error, since the answers that were stored will be used.
            match endpoint.confirm().await {
                Err(Failure::Stop(_)) if asked.is_err() => {}
                confirmed => confirmed?,
            }
        }
        let mut results = asked?;
        spot_check.measure_noise(&results)?;
        let notes = truncation::mark_cut_prompts(
            shared.config,
            shared.bodies,
            self.arm,
            &self.cases,
            &mut results,
        )?;
        progress.note(&notes);
        progress.finish(&results);
        self.check_some_answered(shared.config, &results)
            .map_err(Failure::Stop)?;
        let answers = self.cases.iter().zip(results);
        Ok(answers
            .map(|(case, result)| self.answer(shared.config, case, result))
            .collect::<Result<_, _>>()?)
    }

    fn label(&self, config: &Config) -> String {
        let is_control = |task: &Task| task.control.iter().any(|it| it.arm == self.arm.name);
        match self.attempt.is_rerun() {
            true if config.tasks.values().any(is_control) => format!("{} (control)", self.arm.name),
            true => format!("{} (rerun)", self.arm.name),
            false => self.arm.name.clone(),
        }
    }

    /// The results, in the order of the cases.
    async fn ask_all(
        &self,
        answerer: &Answerer,
        shared: &Shared<'_>,
        progress: &mut Progress<'_>,
    ) -> Result<Vec<CaseResult>, Failure> {
        let budget = &shared.context.budget;
        let endpoints = answerer.endpoints();
        let clients = endpoints.iter().filter_map(|endpoint| endpoint.client());
        let window = 2 * clients.map(|client| client.concurrency()).sum::<usize>() + SPARE_CASES;
        let body_of = |case| shared.bodies.get(case, endpoints.first()?.name());
        let bodies: Vec<_> = self.cases.iter().map(|case| body_of(case)).collect();
        let ask = async |index: usize| {
            (
                index,
                answerer
                    .answer(self.question(shared, self.cases[index]))
                    .await,
            )
        };
        let mut replies = stream::iter(order::by_prefix(&bodies)?)
            .take_while(|_| std::future::ready(!budget.is_halted()))
            .map(ask)
            .buffer_unordered(window);
        let mut results: Vec<Option<CaseResult>> = vec![None; self.cases.len()];
        let mut stop = None;
        progress.watch(&endpoints);
        while let Some((index, reply)) = progress.during(replies.next(), &bodies).await {
            let result = match reply {
                Ok(reply) => Ok(reply),
                Err(Failure::Case(case)) => Err(case.message),
                Err(failure) => {
                    stop = Some(failure);
                    break;
                }
            };
            progress.count(&result);
            results[index] = Some(result.map(|it| StoredReply::new(&it)));
        }
        if let Some(failure) = stop {
            budget.halt();
            // Requests that a limit allowed are paid for, so they get all the time they need.
            let grace = if budget.is_used_up() {
                Duration::MAX
            } else {
                GRACE
            };
            let _ = tokio::time::timeout(grace, replies.count()).await;
            return Err(failure);
        }
        let all: Option<Vec<CaseResult>> = results.into_iter().collect();
        all.ok_or(Failure::Stop(Error::Interrupted))
    }

    fn check_some_answered(&self, config: &Config, results: &[CaseResult]) -> Result<(), Error> {
        match results.first() {
            Some(Err(cause)) if self.is_first && results.iter().all(Result::is_err) => {
                let message = format!("none of its {} cases got an answer: {cause}", results.len());
                let leaves = config.leaves(self.arm);
                Err(match leaves.iter().any(|leaf| leaf.endpoint().is_some()) {
                    true => Error::abandoned(message),
                    false => Error::input(message),
                })
            }
            _ => Ok(()),
        }
    }

    fn answer(&self, config: &Config, case: &Case, result: CaseResult) -> Result<Answer, Error> {
        Ok(Answer {
            task: case.task.clone(),
            id: case.id.clone(),
            arm: self.arm.name.clone(),
            attempt: self.attempt,
            made_from: config.answer_made_from(
                &config.tasks[&case.task],
                self.arm,
                &case.row.json()?,
            ),
            result,
            grades: Vec::new(),
        })
    }
}
