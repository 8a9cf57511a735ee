//! `understudy tune`.

use super::job::{Flags, Project};
use crate::analysis::estimate;
use crate::output::{Folder, OutputFile, Page};
use crate::records::tuning::Tuning;
use crate::report;
use crate::tools::tune;
use crate::util::console;
use crate::util::error::Result;

pub fn main(flags: &Flags) -> Result<u8> {
    flags.hold_folder(&[], &[Page::Tune], |folder| {
        let (tuning, words) = search(flags, folder)?;
        console::result(&tuning, words)?;
        Ok(tuning.verdict.exit_code())
    })
}

/// Writes the files, and gives the result with its words for a terminal.
pub fn search(flags: &Flags, folder: &Folder) -> Result<(Tuning, String)> {
    let job = Project::open(flags)?;
    job.require_candidates()?;
    folder.reserve(&Page::Tune.files())?;
    let (config, store) = (&job.config, &job.store);
    let sample = job.stored_sample()?;
    let answers = store.read_answers(config, &sample.cases)?;
    let outcomes = job.vetted_outcomes(&sample.cases, &answers)?;
    let early_stop = store.early_stop()?;
    let figures = estimate(
        config,
        &sample.manifest,
        &outcomes,
        &[],
        early_stop.as_ref(),
    )?;
    let tuning = tune::tune(
        config,
        &figures,
        &outcomes,
        &answers,
        !flags.arms.is_empty(),
    )?;
    let has_other_tasks = config.tasks.len() + config.skipped_tasks.len() > 1;
    let summary = report::write_tuning(&tuning, has_other_tasks, folder)?;
    let page = folder.path_of(OutputFile::Html(Page::Tune));
    Ok((
        tuning,
        format!("{summary}\nEvery setting is in {}", page.display()),
    ))
}
