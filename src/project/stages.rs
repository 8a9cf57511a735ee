//! The four stages, and `run`, which is the four in order.
//!
//! A stage by itself reads what the earlier ones left, if that is current. In `run` each hands its
//! result to the next, and from there on the code is the same.

use super::capacity::for_report;
use super::replay::{ReplayStage, check_in_play};
use super::{LabelFile, Project, Store, Workspace};
use crate::output::{Folder, Inputs, OutputFile, Page, Readers};
use crate::records::report::Spending;
use crate::records::{Answer, Case, Request};
use crate::replay;
use crate::report::{self, Redactor, Report, Run};
use crate::sample::{self, Partial, Sample};
use crate::scoring::Texts;
use crate::stats::StopFor;
use crate::util::console;
use crate::util::error::Result;
use crate::verdict::{self, Evidence};

const REPLAY_FILES: [OutputFile; 2] = [OutputFile::Answers, OutputFile::EarlyStop];

/// Where the cases come from, unless the workspace names a frozen sample.
pub enum SampleSource {
    Log(sample::Options),
    /// Files or folders of partial draws.
    Parts(Vec<String>),
}

pub struct RunOptions {
    pub source: SampleSource,
    pub replay: replay::Options,
    pub early_stop: Option<StopFor>,
    pub redact: bool,
}

/// A project whose output folder is locked, with its earlier verdicts set aside.
pub struct Stages<'a> {
    project: Project<'a>,
    folder: &'a Folder,
}

impl Stages<'_> {
    /// If `work` fails, no verdict is left in the folder. `also_read` are inputs that the
    /// workspace does not name.
    pub fn hold<T>(
        workspace: &Workspace,
        also_read: &[String],
        work: impl FnOnce(Stages<'_>) -> Result<T>,
    ) -> Result<T> {
        workspace.hold_folder(also_read, &Page::ALL, |folder| {
            let project = Project::select(workspace, &workspace.arms)?;
            project.require_tasks()?;
            work(Stages { project, folder })
        })
    }

    pub fn run(mut self, options: &RunOptions) -> Result<Report> {
        self.project.require_candidates()?;
        self.project.config.compare.stop_early(options.early_stop);
        let files = [self.sample_files(), &[OutputFile::Requests], &REPLAY_FILES];
        self.reserve_report(&files.concat(), options.redact)?;
        let mut sample = self.draw(&options.source)?;
        let mut requests = self.build_requests(&sample.cases)?;
        self.project
            .skip_unchanged(&mut sample.cases, &mut requests);
        let replay = self.replay_stage(&sample.cases, &requests, &options.replay);
        let (answers, spending) = replay.ask()?;
        self.write_report(&sample, &requests, &answers, Some(spending), options.redact)
    }

    pub fn sample(&self, source: &SampleSource) -> Result<Sample> {
        self.folder.reserve(self.sample_files())?;
        self.draw(source)
    }

    pub fn prompts(mut self) -> Result<Vec<Request>> {
        self.folder.reserve(&[OutputFile::Requests])?;
        self.build_requests(&self.adopt_sample()?.cases)
    }

    /// Under `--base` it asks about unchanged tasks too, and so can fill a cache.
    pub fn replay(mut self, options: &replay::Options, redact: bool) -> Result<Vec<Answer>> {
        self.project.require_candidates()?;
        self.folder.reserve(&REPLAY_FILES)?;
        if redact {
            self.folder.keep_messages_private()?;
        }
        let cases = self.adopt_sample()?.cases;
        let rebuilt = self.rebuild_for_base(&cases)?;
        let Project { config, store, .. } = &self.project;
        check_in_play(config, &options.only)?;
        let requests = rebuilt.map_or_else(|| store.read_requests_to_send(config, &cases), Ok)?;
        Ok(self.replay_stage(&cases, &requests, options).ask()?.0)
    }

    pub fn report(mut self, redact: bool) -> Result<Report> {
        self.project.require_candidates()?;
        self.reserve_report(&[], redact)?;
        self.project.adopt_early_stop()?;
        let mut sample = self.adopt_sample()?;
        let mut rebuilt = self.rebuild_for_base(&sample.cases)?;
        rebuilt
            .iter_mut()
            .for_each(|it| self.project.skip_unchanged(&mut sample.cases, it));
        let Project { config, store, .. } = &self.project;
        let requests = rebuilt.map_or_else(|| store.read_requests(config, &sample.cases), Ok)?;
        let answers = store.read_answers(config, &sample.cases, &requests)?;
        self.write_report(&sample, &requests, &answers, None, redact)
    }

    /// Only their requests show which arms a base has, so under it no stage takes stored ones.
    fn rebuild_for_base(&mut self, cases: &[Case]) -> Result<Option<Vec<Request>>> {
        if self.project.config.base.is_none() {
            return Ok(None);
        }
        self.folder.reserve(&[OutputFile::Requests])?;
        self.build_requests(cases).map(Some)
    }

    fn draw(&self, source: &SampleSource) -> Result<Sample> {
        let config = &self.project.config;
        let sample = match source {
            _ if self.project.workspace.sample.is_some() => return self.adopt_sample(),
            SampleSource::Log(options) => sample::draw(config, options)?,
            SampleSource::Parts(files) => Partial::merge_files(files, config)?.finish(config)?,
        };
        sample.manifest.warnings.iter().for_each(console::warn);
        let sample = self.project.linted(sample)?;
        self.folder.write_sample(&sample)?;
        let (cases, rows) = (sample.cases.len(), sample.manifest.read);
        console::note(format_args!("drew {cases} cases from {rows} rows"));
        let cleaned = sample
            .cases
            .iter()
            .filter(|case| !case.removed.is_empty())
            .count();
        if cleaned > 0 {
            console::note(format_args!(
                "took credentials or transport options out of {cleaned} rows; `removed` in the sample names them"
            ));
        }
        Ok(sample)
    }

    /// The stored sample. A frozen one is copied into the folder, for the later stages.
    fn adopt_sample(&self) -> Result<Sample> {
        let Project {
            config, workspace, ..
        } = &self.project;
        let Some(frozen) = workspace
            .sample
            .as_ref()
            .filter(|_| !self.sample_files().is_empty())
        else {
            return self.project.stored_sample();
        };
        self.folder.reserve(self.sample_files())?;
        let whole = Store::read_frozen_sample(config, frozen)?;
        self.folder.write_sample(&whole)?;
        self.project.linted(whole.narrowed(config))
    }

    /// The files that a sample goes to. There are none if the frozen sample is the folder's own.
    fn sample_files(&self) -> &'static [OutputFile] {
        let frozen = Inputs::default().and(&self.project.workspace.sample);
        match frozen.contains(&self.folder.path_of(OutputFile::Sample)) {
            true => &[],
            false => &[OutputFile::Sample, OutputFile::Manifest],
        }
    }

    fn build_requests(&mut self, cases: &[Case]) -> Result<Vec<Request>> {
        let requests = self.project.build_requests(cases)?;
        self.folder.write_requests(&requests).map(|()| requests)
    }

    fn replay_stage<'s>(
        &'s self,
        cases: &'s [Case],
        requests: &'s [Request],
        options: &'s replay::Options,
    ) -> ReplayStage<'s> {
        ReplayStage {
            project: &self.project,
            folder: self.folder,
            cases,
            requests,
            options,
        }
    }

    /// Under `redact`, messages are hidden from here on: a mistake in the config is no secret.
    fn reserve_report(&self, earlier_stages: &[OutputFile], redact: bool) -> Result<()> {
        let mut files = [
            earlier_stages,
            &Page::Report.files(),
            &[OutputFile::History],
        ]
        .concat();
        files.extend(
            self.project
                .config
                .capacity
                .as_ref()
                .map(|_| OutputFile::Json(Page::Capacity)),
        );
        self.folder.reserve(&files)?;
        match redact {
            true => self.folder.keep_messages_private(),
            false => Ok(()),
        }
    }

    /// Writes every format, and gives the report as it was written.
    fn write_report(
        &self,
        sample: &Sample,
        requests: &[Request],
        answers: &[Answer],
        spending: Option<Spending>,
        redact: bool,
    ) -> Result<Report> {
        let Project { config, store, .. } = &self.project;
        let mut tasks = self
            .project
            .linted_scores(&sample.cases, requests, answers)?;
        let labels = LabelFile::of(config).read_for(config, &sample.cases, answers)?;
        // Some of them may only now have been carried over.
        tasks
            .iter_mut()
            .for_each(|it| verdict::count_labels(config, it, &labels));
        let capacity = for_report(config, &sample.manifest, &tasks)?;
        let evidence = Evidence {
            config,
            tasks: &tasks,

            capacity: capacity.as_ref(),
            labels: Some(&labels),
        };
        let judgement = verdict::judge(evidence);
        let mut history = store.history()?;
        let second_looks = verdict::second_looks(&judgement, &mut history);
        let texts = Texts::new(requests, answers);
        let report = report::assemble(
            evidence,
            judgement,
            &sample.manifest,
            &texts,
            Run::now(second_looks, spending),
        );

        let mut batch = self.folder.batch(Readers::Owner);
        batch.json(OutputFile::History, &history)?;
        if let Some(forecast) = &capacity {
            batch.json(OutputFile::Json(Page::Capacity), forecast)?;
        }
        let redactor = redact.then(|| Redactor::new(config)).transpose()?;
        let report = report::write_all(report, evidence, &texts, redactor.as_ref(), &mut batch)?;
        batch.commit().map(|()| report)
    }
}
