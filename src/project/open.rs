//! A checked config, cut down to the chosen tasks and candidates, and what is stored for it.

use super::store::LabelFile;
use super::{Store, Workspace};
use crate::config::{Config, Task};
use crate::output::Checkout;
use crate::records::{Answer, Case, Request};
use crate::sample::{self, Sample};
use crate::scoring::{Grades, TaskAnswers, TaskScores};
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::system::Repository;
use crate::verdict::{count_earlier_looks, count_labels, lint};

pub struct Project<'a> {
    pub workspace: &'a Workspace,
    pub config: Config,
    pub store: Store,
    /// The files of `--base`.
    pub(super) checkout: Option<Checkout>,
}

impl<'a> Project<'a> {
    /// With these candidates alone, or all if there are none. The config need have no task.
    pub(super) fn select(workspace: &'a Workspace, candidates: &[String]) -> Result<Self> {
        let mut config = workspace.load_config()?;
        config.select(&workspace.tasks, candidates)?;
        let mut checkout = None;
        if let Some(revision) = &workspace.base {
            let found =
                Repository::around(&config.folder).and_then(|it| Checkout::of(it, revision));
            config.begin_base(
                revision,
                checkout.insert(found.map_err(|error| error.at("--base"))?),
            )?;
        }
        Ok(Self {
            workspace,
            config,
            checkout,
            store: workspace.store(),
        })
    }

    /// For a command that compares candidates with a reference.
    pub fn open(workspace: &'a Workspace) -> Result<Self> {
        let project = Self::select(workspace, &workspace.arms)?;
        project.require_tasks()?;
        project.require_candidates().map(|()| project)
    }

    /// For a command that goes by the stored answers, which may have come from `--early-stop`.
    pub fn adopt_early_stop(&mut self) -> Result<()> {
        self.config
            .compare
            .stop_early(self.store.early_stop()?.map(|it| it.stop_for));
        Ok(())
    }

    pub(super) fn require_tasks(&self) -> Result<()> {
        self.require(
            !self.config.tasks.is_empty(),
            "has no task; add a `[tasks.NAME]` table",
        )
    }

    pub(super) fn require_candidates(&self) -> Result<()> {
        let (chosen, skipped) = (
            &self.config.compare.candidates,
            &self.config.skipped_candidates,
        );
        let fault = "names no arm to judge; add `candidates = [\"NAME\"]` under `[compare]`";
        self.require(!chosen.is_empty() || !skipped.is_empty(), fault)
    }

    fn require(&self, holds: bool, fault: &str) -> Result<()> {
        match holds {
            true => Ok(()),
            false => Err(Error::input(format!(
                "{} {fault}",
                self.config.path.display()
            ))),
        }
    }

    /// The frozen sample if one was named, else the one that the `sample` stage left.
    pub fn stored_sample(&self) -> Result<Sample> {
        self.linted(match &self.workspace.sample {
            Some(frozen) => Store::read_frozen_sample(&self.config, frozen)?.narrowed(&self.config),
            None => self.store.read_sample(&self.config)?,
        })
    }

    /// The frozen sample if one was named, else a new draw that is written nowhere.
    pub fn sample_in_memory(&self, draw: &sample::Options) -> Result<Sample> {
        let sample = match self.workspace.sample {
            Some(_) => self.stored_sample()?,
            None => self.linted(sample::draw(&self.config, draw)?)?,
        };
        sample.manifest.warnings.iter().for_each(console::warn);
        Ok(sample)
    }

    /// Finds the mistakes that the sample shows, before any request.
    pub fn linted(&self, sample: Sample) -> Result<Sample> {
        let is_unfit = |case: &Case| case.clock.is_none() || case.cluster.is_some();
        if self.config.compare.max_cases().is_some() && sample.cases.iter().any(is_unfit) {
            return Err(Error::input(
                "the sample was drawn with another `seed` or with `cluster`, so `sequential` cannot read it; draw it again",
            ));
        }
        for task in self.config.tasks.values() {
            let logged = TaskAnswers::read(&self.config, task, &sample.cases, &[], &[])?;
            lint::stage_without_a_cascade(&self.config, task)
                .iter()
                .for_each(console::warn);
            lint::against_sample(&self.config, &sample.manifest, &sample.cases, &logged)?;
        }
        Ok(sample)
    }

    /// Each task's answers, checked for the mistakes that only they show.
    pub fn linted_answers<'c>(
        &'c self,
        cases: &'c [Case],
        requests: &'c [Request],
        answers: &[Answer],
    ) -> impl Iterator<Item = Result<TaskAnswers<'c>>> {
        self.config.tasks.values().map(move |task| {
            let all = TaskAnswers::read(&self.config, task, cases, requests, answers)?;
            lint::against_answers(&self.config, &all).map(|()| all)
        })
    }

    /// The scores of those answers. Each task's text is dropped before the next one is parsed.
    pub fn linted_scores<'c>(
        &'c self,
        cases: &'c [Case],
        requests: &'c [Request],
        answers: &[Answer],
    ) -> Result<Vec<TaskScores<'c>>> {
        self.linted_answers(cases, requests, answers)
            .map(|all| self.with_what_is_stored(all?.score_with_check(&self.config)?))
            .collect()
    }

    /// The scores of answers that may be too few to lint, with the check that these `grades` allow.
    pub fn checked_scores<'c>(
        &'c self,
        cases: &'c [Case],
        requests: &'c [Request],
        answers: &[Answer],
        grades: &Grades,
    ) -> Result<Vec<TaskScores<'c>>> {
        let score = |task: &'c Task| {
            let mut all = TaskAnswers::read(&self.config, task, cases, requests, answers)?;
            if task.external_graders().next().is_some() {
                all.add_grades(grades)?;
            }
            self.with_what_is_stored(all.score_with_check(&self.config)?)
        };
        self.config.tasks.values().map(score).collect()
    }

    /// Every verdict pays for the misses that the output folder remembers, and counts the labels so far.
    pub fn with_what_is_stored<'c>(&self, mut scores: TaskScores<'c>) -> Result<TaskScores<'c>> {
        count_earlier_looks(&self.config, &mut scores, &self.store.history()?);
        count_labels(
            &self.config,
            &mut scores,
            &LabelFile::of(&self.config).read()?,
        );
        Ok(scores)
    }

    /// The scores without the check, where no verdict rests on them.
    pub fn scores<'c>(
        &'c self,
        cases: &'c [Case],
        requests: &'c [Request],
        answers: &[Answer],
    ) -> Result<Vec<TaskScores<'c>>> {
        let read = |task| TaskAnswers::read(&self.config, task, cases, requests, answers);
        self.config
            .tasks
            .values()
            .map(|task| self.with_what_is_stored(read(task)?.score(&self.config)?))
            .collect()
    }
}
