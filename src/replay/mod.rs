//! Gets every arm's answer for every case, and then the control's reruns.

mod arm_run;
pub mod arms;
pub mod graders;
mod lanes;
mod options;
mod order;
mod progress;
mod step;
mod truncation;

use std::collections::{HashMap, HashSet};

use futures_util::future::join_all;

use crate::config::{Arm, Config};
use crate::endpoint::cache::Cache;
use crate::endpoint::{Budget, Failure};
use crate::records::{Answer, Case, Request};
use crate::replay::arms::{Bodies, Context};
use crate::replay::graders::Grading;
use crate::scoring::{TaskOutcomes, control_cases};
use crate::util::error::{Error, Result};
use crate::util::system::{lock, until_interrupted};

use arm_run::{ArmRun, Shared};
pub use options::Options;
use progress::Display;
pub use step::Step;

pub struct Replay<'a> {
    config: &'a Config,
    options: &'a Options,
    step: Option<Step>,
    context: Context,
    answers: Vec<Answer>,
    grading: Grading,
    /// The arms, as control or not, whose entries in `answers` are from this replay.
    renewed: HashSet<(&'a str, bool)>,
}

impl<'a> Replay<'a> {
    /// Of `earlier`, an arm's answers stay until it has been asked anew. They are never taken in
    /// place of asking: only the cache knows which model gave them.
    pub fn new(config: &'a Config, options: &'a Options, earlier: Vec<Answer>) -> Result<Self> {
        options.check_prices(config)?;
        let calls_a_server =
            |task| !config.endpoints_for(task).is_empty() || task.judge().is_some();
        let needs_a_cache = config.tasks.values().any(calls_a_server);

        Ok(Self {
            config,
            options,
            step: None,
            context: Context {
                cache: needs_a_cache
                    .then(|| Cache::open(&options.cache))
                    .transpose()?,
                allowance: Budget::new(options.max_requests, options.max_cost),
                fresh: options.fresh,
                offline: options.offline,
                reproducible: options.reproducible,
                live: false,
                reached: Default::default(),
            },
            answers: earlier,
            grading: Grading::default(),
            renewed: HashSet::new(),
        })
    }

    /// Asks for the answers that `cases` lack. It may be called again with more cases.
    pub fn run(&mut self, cases: &[Case], requests: &[Request]) -> Result<()> {
        let bodies = Bodies::new(requests);
        self.drop_stale_answers(cases);
        let outcome = until_interrupted(async {
            self.work(self.first_jobs(cases), &bodies).await?;
            self.grade(cases).await?;
            self.work(self.control_jobs(cases)?, &bodies).await?;
            self.grade(cases).await
        });

        self.sort_answers();
        outcome
    }

    /// After an error too, these hold the answers of every arm that was done.
    pub fn answers(&self) -> &[Answer] {
        &self.answers
    }

    /// Whether any arm's earlier answers have been replaced or withdrawn.
    pub fn has_news(&self) -> bool {
        !self.renewed.is_empty() || self.grading.has_ruled()
    }

    /// Whether this arm's answers in this role are from this replay.
    pub fn has_renewed(&self, arm: &str, control: bool) -> bool {
        self.renewed.contains(&(arm, control))
    }

    /// Whether any server behind this arm has answered, and so may have shown another model.
    pub fn has_reached(&self, arm: &str) -> bool {
        let reached = lock(&self.context.reached);
        let mut leaves = self.config.leaves(&self.config.arms[arm]).into_iter();
        leaves.any(|leaf| reached.contains(&leaf.name))
    }

    /// Ends a replay that was not cut off. One that stops early has not `asked_all`.
    pub fn finish(self, asked_all: bool) -> Result<Vec<Answer>> {
        if let Some(cache) = &self.context.cache {
            cache.finish_refreshing(asked_all)?;
        }
        Ok(self.answers)
    }

    /// The control's choice of cases must not rest on answers to another prompt or sample.
    fn drop_stale_answers(&mut self, cases: &[Case]) {
        if self.answers.is_empty() || !self.renewed.is_empty() {
            return;
        }
        let config = self.config;
        let rows: HashMap<_, _> = cases
            .iter()
            .map(|case| ((&case.task, &case.id), &case.row))
            .collect();
        self.answers.retain(|answer| {
            let Some(task) = config.tasks.get(&answer.task) else {
                return config.skipped_tasks.contains(&answer.task);
            };
            let compare = &config.compare;
            let is_in_play = match answer.attempt.is_rerun() {
                true => task
                    .control
                    .as_ref()
                    .is_some_and(|control| control.arm == answer.arm),
                false => (compare.reference.iter().chain(&compare.candidates))
                    .chain(&config.skipped_candidates)
                    .any(|name| *name == answer.arm),
            };
            match (
                config.arms.get(&answer.arm),
                rows.get(&(&answer.task, &answer.id)),
            ) {
                (Some(arm), Some(row)) if is_in_play => {
                    config.answer_made_from(task, arm, row) == answer.made_from
                }
                _ => false,
            }
        });
    }

    fn first_jobs<'c>(&self, cases: &'c [Case]) -> Vec<ArmRun<'a, 'c>> {
        let compare = &self.config.compare;
        let names: indexmap::IndexSet<_> = compare
            .reference
            .iter()
            .chain(&compare.candidates)
            .collect();
        let in_play = || {
            cases
                .iter()
                .filter(|case| self.config.tasks.contains_key(&case.task))
        };
        let arms = names
            .into_iter()
            .filter_map(|name| self.config.arms.get(name));
        arms.filter_map(|arm| self.job(arm, false, in_play().collect()))
            .collect()
    }

    fn control_jobs<'c>(&self, cases: &'c [Case]) -> Result<Vec<ArmRun<'a, 'c>>> {
        let mut by_arm: indexmap::IndexMap<&str, Vec<&Case>> = indexmap::IndexMap::new();
        for task in self.config.tasks.values() {
            let Some(control) = task
                .control
                .as_ref()
                .filter(|control| self.options.asks(&control.arm))
            else {
                continue;
            };
            let wanted = control_cases(&TaskOutcomes::assess(
                self.config,
                task,
                cases,
                &self.answers,
            )?);
            let own = cases.iter().filter(|case| case.task == task.name);
            let chosen = own
                .zip(wanted)
                .filter_map(|(case, wanted)| wanted.then_some(case));
            by_arm.entry(&control.arm).or_default().extend(chosen);
        }
        let jobs = by_arm
            .into_iter()
            .filter_map(|(name, cases)| self.job(self.config.arms.get(name)?, true, cases));
        Ok(jobs.collect())
    }

    fn job<'c>(
        &self,
        arm: &'a Arm,
        control: bool,
        mut cases: Vec<&'c Case>,
    ) -> Option<ArmRun<'a, 'c>> {
        cases.retain(|case| self.is_due(&arm.name, control, case));
        let is_first = !self.options.quiet && !self.renewed.contains(&(&arm.name, control));
        if !is_first {
            let own = self
                .answers
                .iter()
                .filter(|answer| answer.arm == arm.name && answer.attempt.is_rerun() == control);
            let had: HashSet<_> = own.map(|answer| (&answer.task, &answer.id)).collect();
            cases.retain(|case| !had.contains(&(&case.task, &case.id)));
        }
        let job = ArmRun {
            arm,
            control,
            cases,
            is_first,
        };
        self.options.asks(&arm.name).then_some(job)
    }

    async fn work(&mut self, jobs: Vec<ArmRun<'a, '_>>, bodies: &Bodies<'_>) -> Result<()> {
        let shared = Shared {
            config: self.config,
            context: &self.context,
            bodies,
            display: Display::new(self.options.quiet),
        };
        let lanes = lanes::split(self.config, jobs)
            .into_iter()
            .map(|lane| lanes::run(lane, &shared));
        let mut errors = Vec::new();
        for (job, outcome) in join_all(lanes).await.into_iter().flatten() {
            if job.is_first && matches!(outcome, Ok(_) | Err(Failure::Swapped(_))) {
                let is_own =
                    |a: &Answer| a.arm == job.arm.name && a.attempt.is_rerun() == job.control;
                self.answers.retain(|answer| {
                    !is_own(answer) || !self.config.tasks.contains_key(&answer.task)
                });
                self.renewed.insert((&job.arm.name, job.control));
            }
            match outcome.map_err(Failure::into_error) {
                Ok(answers) => self.answers.extend(answers),
                // This job only gave way to another's error.
                Err(Error::Interrupted) => {}
                Err(error) => errors.push(job.explain(error)),
            }
        }
        errors.into_iter().next().map_or(Ok(()), Err)
    }

    async fn grade(&mut self, cases: &[Case]) -> Result<()> {
        let is_asked = |arm: &str| self.options.asks(arm);
        let (config, context) = (self.config, &self.context);
        (self.grading)
            .run(config, context, is_asked, cases, &mut self.answers)
            .await
    }

    /// The order must not show which arm was asked first.
    fn sort_answers(&mut self) {
        self.answers
            .sort_by(|a, b| (&a.task, a.attempt, &a.arm).cmp(&(&b.task, b.attempt, &b.arm)));
    }
}
