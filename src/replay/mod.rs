//! Gets every arm's answer for every case, and then the control's reruns.

mod arm_run;
pub mod arms;
mod asking;
mod further;
pub mod graders;
mod lanes;
mod options;
mod order;
mod progress;
mod spot_check;
mod step;
mod truncation;

use std::collections::HashSet;

use futures_util::future::join_all;
use indexmap::IndexMap;

use crate::config::{Arm, Config, Task};
use crate::endpoint::cache::Cache;
use crate::endpoint::{Budget, Failure};
use crate::records::report::Spending;
use crate::records::{Answer, Attempt, ByTask, Case, Request};
use crate::replay::arms::{Bodies, Context};
use crate::replay::graders::{Grading, Round};
use crate::scoring::{Grades, TaskAnswers};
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
    /// The arms and attempts whose entries in `answers` are from this replay.
    renewed: HashSet<(&'a str, Attempt)>,
}

impl<'a> Replay<'a> {
    /// `earlier` must be current. Of those, an arm's answers stay until it has been asked anew. They are never taken in
    /// place of asking: only the cache knows which model gave them.
    pub fn new(config: &'a Config, options: &'a Options, earlier: Vec<Answer>) -> Result<Self> {
        options.check_prices(config)?;
        let calls_a_server =
            |task| !config.endpoints_for(task).is_empty() || task.judges().next().is_some();
        let needs_a_cache = config.tasks.values().any(calls_a_server);

        Ok(Self {
            config,
            options,
            step: None,
            context: Context {
                cache: needs_a_cache
                    .then(|| {
                        if options.offline {
                            Cache::open_to_read(&options.cache)
                        } else {
                            Cache::open(&options.cache)
                        }
                    })
                    .transpose()?,
                budget: Budget::new(options.max_requests, options.max_cost),
                fresh: options.fresh,
                offline: options.offline,
                reproducible: options.reproducible,
                live: false,
                reached: Default::default(),
                trust: Default::default(),
            },
            // A further answer is taken only if this replay asks for it.
            answers: earlier
                .into_iter()
                .filter(|it| it.attempt <= Attempt::RERUN || !options.asks(&it.arm))
                .collect(),
            grading: Grading::default(),
            renewed: HashSet::new(),
        })
    }

    /// Asks for the answers that `cases` lack. It may be called again with more cases.
    pub fn run(&mut self, cases: &[Case], requests: &[Request]) -> Result<()> {
        let bodies = Bodies::new(requests)?;
        let is_quiet = self.options.quiet || self.is_in_a_brief_step();
        let outcome = until_interrupted(async {
            self.work(self.first_runs(cases), cases, requests, &bodies, is_quiet)
                .await?;
            self.grade(cases, requests, false).await?;
            self.work(
                self.reruns(cases, requests)?,
                cases,
                requests,
                &bodies,
                is_quiet,
            )
            .await?;
            self.grade(cases, requests, false).await
        });

        self.sort_answers();
        outcome
    }

    /// The first step is never taken for brief, since its spot check has something to say.
    fn is_in_a_brief_step(&self) -> bool {
        !self.renewed.is_empty() && self.step.as_ref().is_some_and(Step::is_brief)
    }

    pub fn asks(&self, arm: &str) -> bool {
        self.options.asks(arm)
    }

    /// Takes out the answers that this replay is to ask for, since a run in steps goes by those that it holds.
    pub fn withdraw_answers(&mut self) -> Vec<Answer> {
        let (config, options) = (self.config, self.options);
        self.answers
            .extract_if(.., |it| {
                options.asks(&it.arm) && config.tasks.contains_key(&it.task)
            })
            .collect()
    }

    /// The same as [`Replay::run`] for one step. `cases` are all that were drawn.
    pub fn run_step(&mut self, step: Step, cases: &[Case], requests: &[Request]) -> Result<()> {
        self.step = Some(step);
        let outcome = self.run(cases, requests);
        self.step = None;
        outcome
    }

    /// Has the commands and judges grade the check's damaged answers, and gives all the grades so far.
    pub fn grade_check(&mut self, cases: &[Case], requests: &[Request]) -> Result<&Grades> {
        if self
            .config
            .tasks
            .values()
            .any(|task| task.has_external_graders())
        {
            until_interrupted(self.grade(cases, requests, true))?;
        }
        Ok(&self.grading.results)
    }

    pub fn spending(&self) -> Spending {
        self.context.budget.spending()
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
    pub fn has_renewed(&self, arm: &str, attempt: Attempt) -> bool {
        self.renewed.contains(&(arm, attempt))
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
            cache.finish_replay(asked_all)?;
        }
        Ok(self.answers)
    }

    fn first_runs<'c>(&self, cases: &'c [Case]) -> Vec<ArmRun<'a, 'c>> {
        let (mut by_arm, cases) = (IndexMap::<&str, Vec<&Case>>::new(), ByTask::new(cases));
        for task in self.config.tasks.values() {
            for (arm, _) in self
                .config
                .respondents(task)
                .filter(|it| it.1 == Attempt::FIRST)
            {
                by_arm.entry(arm).or_default().extend(cases.of(&task.name));
            }
        }
        self.arm_runs(by_arm, Attempt::FIRST)
    }

    fn reruns<'c>(&self, cases: &'c [Case], requests: &[Request]) -> Result<Vec<ArmRun<'a, 'c>>> {
        let (mut by_arm, by_task) = (IndexMap::<&str, Vec<&Case>>::new(), ByTask::new(cases));
        let is_rerun = |task: &Task| {
            self.config
                .rerun_arms(task)
                .iter()
                .any(|arm| self.options.asks(arm))
        };
        for all in TaskAnswers::of_tasks(self.config, is_rerun, (cases, requests, &self.answers)) {
            let all = all?;
            for (arm, wanted) in all.wanted_reruns()? {
                let own = by_task.of(&all.task.name).iter().zip(wanted);
                by_arm
                    .entry(arm)
                    .or_default()
                    .extend(own.filter_map(|(case, wanted)| wanted.then_some(*case)));
            }
        }
        Ok(self.arm_runs(by_arm, Attempt::RERUN))
    }

    fn arm_runs<'c>(
        &self,
        by_arm: IndexMap<&str, Vec<&'c Case>>,
        attempt: Attempt,
    ) -> Vec<ArmRun<'a, 'c>> {
        by_arm
            .into_iter()
            .filter_map(|(name, cases)| self.arm_run(self.config.arms.get(name)?, attempt, cases))
            .collect()
    }

    fn arm_run<'c>(
        &self,
        arm: &'a Arm,
        attempt: Attempt,
        mut cases: Vec<&'c Case>,
    ) -> Option<ArmRun<'a, 'c>> {
        let drawn = cases.clone();
        if let Some(step) = &self.step {
            cases.retain(|case| step.includes(self.config, &arm.name, attempt, case));
            // An arm's first run is where it is checked, so it must have a case.
            if cases.is_empty() && !attempt.is_rerun() {
                return None;
            }
        }
        let is_first = !self.options.quiet && !self.renewed.contains(&(&arm.name, attempt));
        if !is_first {
            let own = self
                .answers
                .iter()
                .filter(|answer| answer.arm == arm.name && answer.attempt == attempt);
            let had: HashSet<_> = own.map(|answer| (&answer.task, &answer.id)).collect();
            cases.retain(|case| !had.contains(&(&case.task, &case.id)));
        }
        let arm_run = ArmRun {
            arm,
            attempt,
            cases,
            drawn,
            is_first,
        };
        self.options.asks(&arm.name).then_some(arm_run)
    }

    async fn work(
        &mut self,
        arm_runs: Vec<ArmRun<'a, '_>>,
        cases: &[Case],
        requests: &[Request],
        bodies: &Bodies<'_>,
        is_quiet: bool,
    ) -> Result<()> {
        let shared = Shared {
            config: self.config,
            context: &self.context,
            cases,
            requests,
            bodies,
            display: Display::new(is_quiet),
        };
        let lanes = lanes::split(self.config, arm_runs)
            .into_iter()
            .map(|lane| lanes::run(lane, &shared));
        let mut errors = Vec::new();
        for (arm_run, outcome) in join_all(lanes).await.into_iter().flatten() {
            if arm_run.is_first && matches!(outcome, Ok(_) | Err(Failure::Swapped(_))) {
                let is_own = |a: &Answer| a.arm == arm_run.arm.name && a.attempt == arm_run.attempt;
                self.answers.retain(|answer| {
                    !is_own(answer) || !self.config.tasks.contains_key(&answer.task)
                });
                self.renewed.insert((&arm_run.arm.name, arm_run.attempt));
            }
            match outcome.map_err(Failure::into_error) {
                Ok(answers) => self.answers.extend(answers),
                // This run only gave way to another's error.
                Err(Error::Interrupted) => {}
                Err(error) => errors.push(arm_run.explain(error)),
            }
        }
        errors.into_iter().next().map_or(Ok(()), Err)
    }

    async fn grade(&mut self, cases: &[Case], requests: &[Request], is_check: bool) -> Result<()> {
        let round = Round {
            config: self.config,
            context: &self.context,
            options: self.options,
            cases,
            requests,
            is_check,
            is_brief: self.is_in_a_brief_step(),
        };
        self.grading.run(round, &mut self.answers).await
    }

    /// The order must not show which arm was asked first.
    fn sort_answers(&mut self) {
        self.answers
            .sort_by(|a, b| (&a.task, a.attempt, &a.arm).cmp(&(&b.task, b.attempt, &b.arm)));
    }
}
