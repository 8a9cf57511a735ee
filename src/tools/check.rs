//! `check`: tests the gates on the reference's answers, with no request to a candidate.

use crate::project::Project;
use crate::records::Format;
use crate::records::report::Check;
use crate::replay::{self, Replay, Step};
use crate::util::error::Result;
use crate::{prompts, sample, verdict};

/// The sample and the requests stay in memory, so an earlier run's files are left as they are.
pub fn check(
    project: &Project<'_>,
    draw: &sample::Options,
    options: &replay::Options,
) -> Result<Check> {
    let config = &project.config;
    let cases = project.sample_in_memory(draw)?.cases;
    let requests = prompts::build(config, &cases)?;
    let mut replay = Replay::new(config, options, Vec::new())?;
    if config.compare.reference.is_some() {
        let only_the_reference = Step::of_references(&Vec::from_iter(&cases));
        replay.run_step(only_the_reference, &cases, &requests)?;
    }
    let grades = replay.grade_check(&cases, &requests)?.clone();
    let tasks = project.checked_scores(&cases, &requests, &replay.finish(false)?, &grades)?;
    Ok(Check {
        format: Format,
        tasks: verdict::check_tasks(config, &tasks),
    })
}
