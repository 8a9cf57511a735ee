//! `understudy report`.

use super::job::{Flags, Project};
use crate::analysis::{add_reviews, estimate, rank, second_looks};
use crate::output::{Folder, OutputFile, Page, Readers};
use crate::project::LabelFile;
use crate::records::{Answer, Request};
use crate::report;
use crate::report::{Evidence, Redactor};
use crate::sample::Sample;
use crate::util::console;
use crate::util::error::Result;

#[derive(Default, clap::Args)]
pub struct Args {
    /// Keep production text out of every report, so that they can be shared
    #[arg(long)]
    pub redact: bool,
}

impl Args {
    /// Once the config is read, since a slip in that is no secret.
    pub fn hide_messages(&self, folder: &Folder) -> Result<()> {
        match self.redact {
            true => folder.keep_messages_private(),
            false => Ok(()),
        }
    }
}

pub fn main(flags: &Flags, args: &Args) -> Result<u8> {
    flags.hold_folder(&[], &Page::ALL, |folder| {
        let job = Project::open(flags)?;
        job.require_candidates()?;
        folder.reserve(&files(&job))?;
        args.hide_messages(folder)?;
        let sample = job.adopt_sample(folder)?;
        let requests = job.store.read_requests(&job.config, &sample.cases)?;
        let answers = job.store.read_answers(&job.config, &sample.cases)?;
        write(&job, folder, args, &sample, &requests, &answers)
    })
}

pub fn files(job: &Project<'_>) -> Vec<OutputFile> {
    let forecast = job
        .config
        .capacity
        .as_ref()
        .map(|_| OutputFile::Json(Page::Capacity));
    let others = [OutputFile::History].into_iter().chain(forecast);
    Page::Report.files().into_iter().chain(others).collect()
}

/// Writes every report, and gives the verdict's exit code.
pub fn write(
    job: &Project<'_>,
    folder: &Folder,
    args: &Args,
    sample: &Sample,
    requests: &[Request],
    answers: &[Answer],
) -> Result<u8> {
    let outcomes = job.vetted_outcomes(&sample.cases, answers)?;
    let (config, store) = (&job.config, &job.store);
    let early_stop = store.early_stop()?;
    let mut figures = estimate(
        config,
        &sample.manifest,
        &outcomes,
        requests,
        early_stop.as_ref(),
    )?;
    super::capacity::add_to_report(job, &sample.manifest, &outcomes, &mut figures)?;
    figures.ranking = rank(config, &figures, &outcomes, early_stop.as_ref())?;
    let mut history = store.history()?;
    figures.run.second_looks = second_looks(config, &outcomes, &figures, &mut history);
    let mut batch = folder.batch(Readers::Owner);
    batch.json(OutputFile::History, &history)?;
    if let Some(forecast) = &figures.capacity {
        batch.json(OutputFile::Json(Page::Capacity), forecast)?;
    }
    let labels = LabelFile::of(config).read_for(config, &sample.cases, answers)?;
    add_reviews(&mut figures, config, &outcomes, &labels);

    let redactor = args.redact.then(|| Redactor::new(config)).transpose()?;
    let evidence = Evidence {
        outcomes: &outcomes,
        requests,
        labels: &labels,
    };
    let figures = report::write_all(figures, &evidence, redactor.as_ref(), &mut batch)?;
    batch.commit()?;
    console::result(
        &figures,
        format_args!(
            "{}\nThe report is in {}",
            report::to_terminal(&figures),
            store.path(OutputFile::Html(Page::Report)).display()
        ),
    )?;
    report::add_to_step_summary(&figures);
    Ok(figures.verdict.exit_code())
}
