//! `understudy report`.

use super::job::{Flags, Job};
use crate::error::Result;
use crate::estimate::{add_reviews, estimate, rank, second_looks};
use crate::records::{Answer, Request};
use crate::report::{Evidence, Redactor};
use crate::sample::Sample;
use crate::store::LabelFile;
use crate::{console, report};

#[derive(Default, clap::Args)]
pub struct Args {
    /// Keep production text out of every report, so that they can be shared
    #[arg(long)]
    pub redact: bool,
}

impl Args {
    /// Once the config is read, since a slip in that is no secret.
    pub fn hide_messages(&self, job: &Job<'_>) {
        if self.redact {
            let log = job.store.path("messages.log");
            // There may be none from an earlier run.
            let _ = std::fs::remove_file(&log);
            console::keep_messages_in(Some(log));
        }
    }
}

pub fn main(flags: &Flags, args: &Args) -> Result<u8> {
    let job = Job::open(flags)?;
    job.require_candidates()?;
    args.hide_messages(&job);
    let sample = job.stored_sample()?;
    let requests = job.store.read_requests(&job.config, &sample.cases)?;
    let answers = job.store.read_answers(&job.config, &sample.cases)?;
    write(&job, args, &sample, &requests, &answers)
}

/// Writes every report, and gives the verdict's exit code.
pub fn write(
    job: &Job<'_>,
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
    store.write_history(&history)?;
    let labels = LabelFile::of(config).read()?;
    add_reviews(&mut figures, config, &outcomes, &labels);

    let redactor = args.redact.then(|| Redactor::new(config)).transpose()?;
    let evidence = Evidence {
        outcomes: &outcomes,
        requests,
        labels: &labels,
    };
    let (figures, page) = report::write_all(figures, &evidence, redactor.as_ref(), store.folder())?;
    console::result(
        &figures,
        format_args!(
            "{}\nThe report is in {}",
            report::to_terminal(&figures),
            page.display()
        ),
    );
    Ok(figures.verdict.exit_code())
}
