//! A checked config, cut down to the chosen tasks and candidates, and what is stored for it.

use super::store::LabelFile;
use super::{Store, Workspace};
use crate::config::Config;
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
        for logged in TaskAnswers::of_all(&self.config, (&sample.cases, &[], &[])) {
            let logged = logged?;
            lint::stage_without_a_cascade(&self.config, logged.task)
                .iter()
                .for_each(console::warn);
            lint::against_sample(&self.config, &sample.manifest, &sample.cases, &logged)?;
        }
        Ok(sample)
    }

    /// Each task's answers, checked for the mistakes that only they show.
    pub fn linted_answers<'c, 't>(
        &'c self,
        cases: &'c [Case],
        requests: &'t [Request],
        answers: &'t [Answer],
    ) -> impl Iterator<Item = Result<TaskAnswers<'c, 't>>> {
        TaskAnswers::of_all(&self.config, (cases, requests, answers)).map(|all| {
            let all = all?;
            lint::against_answers(&self.config, &all).map(|()| all)
        })
    }

    /// The scores of those answers.
    pub fn linted_scores<'c>(
        &'c self,
        cases: &'c [Case],
        requests: &[Request],
        answers: &[Answer],
    ) -> Result<Vec<TaskScores<'c>>> {
        self.with_what_is_stored(
            self.linted_answers(cases, requests, answers)
                .map(|all| all?.score_with_check()),
        )
    }

    /// The scores of answers that may be too few to lint, with the check that these `grades` allow.
    pub fn checked_scores<'c>(
        &'c self,
        cases: &'c [Case],
        requests: &[Request],
        answers: &[Answer],
        grades: &Grades,
    ) -> Result<Vec<TaskScores<'c>>> {
        self.with_what_is_stored(
            TaskAnswers::of_all(&self.config, (cases, requests, answers)).map(|all| {
                let mut all = all?;
                if all.task.has_external_graders() {
                    all.grades.0.extend(grades.0.clone());
                }
                all.score_with_check()
            }),
        )
    }

    /// The scores without the check, where no verdict rests on them.
    pub fn scores<'c>(
        &'c self,
        cases: &'c [Case],
        requests: &[Request],
        answers: &[Answer],
    ) -> Result<Vec<TaskScores<'c>>> {
        self.with_what_is_stored(
            TaskAnswers::of_all(&self.config, (cases, requests, answers)).map(|all| all?.score()),
        )
    }

    /// Every verdict pays for the misses that the output folder remembers, and counts the labels so far.
    pub fn with_what_is_stored<'c>(
        &self,
        tasks: impl Iterator<Item = Result<TaskScores<'c>>>,
    ) -> Result<Vec<TaskScores<'c>>> {
        let mut tasks: Vec<_> = tasks.collect::<Result<_>>()?;
        let (history, labels) = (self.store.history()?, LabelFile::of(&self.config).read()?);
        for scores in &mut tasks {
            count_earlier_looks(&self.config, scores, &history);
            count_labels(&self.config, scores, &labels);
        }
        Ok(tasks)
    }
}
