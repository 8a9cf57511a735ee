//! `understudy report`.

use super::job::{Flags, Job};
use crate::error::Result;
use crate::estimate::{estimate, second_looks};
use crate::files::{write_atomically, write_json};
use crate::records::{Answer, Request};
use crate::sample::Sample;
use crate::{console, report, vet};

pub fn main(flags: &Flags) -> Result<u8> {
    let job = Job::open(flags)?;
    job.require_candidates()?;
    let sample = job.stored_sample()?;
    let requests = job.store.read_requests(&job.config, &sample.cases)?;
    let answers = job.store.read_answers(&job.config, &sample.cases)?;
    write(&job, &sample, &requests, &answers)
}

/// Writes every report, and gives the verdict's exit code.
pub fn write(
    job: &Job<'_>,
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
    let mut history = store.history()?;
    figures.run.second_looks = second_looks(config, &outcomes, &figures, &mut history);
    store.write_history(&history)?;
    write_atomically(&store.path("cases.csv"), |out| {
        report::write_cases(out, &figures.reference, &outcomes)
    })?;
    write_json(&store.path("report.json"), &figures)?;
    let markdown = report::write_pages(&figures, store.folder())?;
    console::say(format_args!(
        "{}\nThe report is in {}",
        report::to_terminal(&figures),
        markdown.display()
    ));
    Ok(figures.verdict.exit_code())
}
