//! `understudy report`.

use super::job::{Flags, Job};
use crate::error::Result;
use crate::estimate::{add_reviews, estimate, second_looks};
use crate::files::{write_atomically, write_json};
use crate::records::{Answer, Request};
use crate::report::{Casebook, Redactor};
use crate::sample::Sample;
use crate::store::LabelFile;
use crate::{console, report, vet};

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
    let outcomes = job.outcomes(&sample.cases, answers)?;
    outcomes
        .iter()
        .try_for_each(|task| vet::against_answers(&job.config, task))?;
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
    figures.ranking = crate::estimate::rank(config, &figures, &outcomes, early_stop.as_ref())?;
    let mut history = store.history()?;
    figures.run.second_looks = second_looks(config, &outcomes, &figures, &mut history);
    store.write_history(&history)?;
    let labels = LabelFile::of(config).read()?;
    add_reviews(&mut figures, config, &outcomes, &labels);

    let redactor = args.redact.then(|| Redactor::new(config)).transpose()?;
    let (figures, cases) = match &redactor {
        Some(redactor) => (redactor.report(figures)?, None),
        None => {
            let cases = Casebook::new(&figures, &outcomes, requests, &labels);
            (figures, Some(cases))
        }
    };
    write_atomically(&store.path("cases.csv"), |out| {
        report::write_cases(out, &figures.reference, &outcomes, redactor.as_ref())
    })?;
    write_json(&store.path("report.json"), &figures)?;
    let page = report::write_pages(&figures, cases.as_ref(), store.folder())?;
    write_atomically(&store.path("junit.xml"), |out| {
        report::write_junit(out, &figures)
    })?;
    report::write_brief(&figures, store.folder())?;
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
