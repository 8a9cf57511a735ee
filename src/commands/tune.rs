//! `understudy tune`.

use super::job::{Flags, Job};
use crate::error::Result;
use crate::estimate::estimate;
use crate::files::write_json;
use crate::records::tuning::Tuning;
use crate::text::printable;
use crate::{console, report, tune, vet};

pub fn main(flags: &Flags) -> Result<u8> {
    let (tuning, words) = search(flags)?;
    console::result(&tuning, words);
    Ok(tuning.verdict.exit_code())
}

/// Writes the files, and gives the result with its words for a terminal.
pub fn search(flags: &Flags) -> Result<(Tuning, String)> {
    let job = Job::open(flags)?;
    job.require_candidates()?;
    let (config, store) = (&job.config, &job.store);
    let sample = job.stored_sample()?;
    let answers = store.read_answers(config, &sample.cases)?;
    let outcomes = job.outcomes(&sample.cases, &answers)?;
    for task in &outcomes {
        vet::against_answers(config, task)?;
    }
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
    write_json(&store.path("tune.json"), &tuning)?;
    let page = report::write_tuning(&tuning, store.folder())?;
    let has_other_tasks = config.tasks.len() + config.skipped_tasks.len() > 1;
    let mut parts = Vec::new();
    for search in &tuning.searches {
        parts.push(report::tuning_to_terminal(&tuning, search));
        if let Some(chosen) = &search.chosen {
            let scope = match has_other_tasks {
                true => format!(". It is tuned for `--task {}` alone", search.task),
                false => String::new(),
            };
            parts.push(printable(&format!(
                "Paste this arm, and add `{}` to `candidates`{scope}:\n\n{}\n",
                chosen.name, chosen.toml
            )));
        }
    }
    parts.push(format!("Every setting is in {}", page.display()));
    Ok((tuning, parts.join("\n")))
}
