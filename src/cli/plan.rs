//! `understudy plan`.

use super::job::{Flags, Project};
use super::sample::DrawArgs;
use crate::project::Store;
use crate::prompts;
use crate::replay::{Options, Replay};
use crate::report;
use crate::sample;
use crate::tools::plan;
use crate::util::console;
use crate::util::error::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    draw: DrawArgs,
}

/// Keeps the sample and the requests in memory, so that an earlier run's files stay as they are.
pub fn main(flags: &Flags, args: &Args) -> Result<u8> {
    let job = Project::open(flags)?;
    job.require_candidates()?;
    let config = &job.config;
    let sample = match &flags.sample {
        Some(frozen) => Store::read_frozen_sample(config, frozen)?.narrowed(config),
        None => sample::draw(config, &args.draw.options())?,
    };
    sample.manifest.warnings.iter().for_each(console::warn);
    job.vet(&sample)?;
    let requests = prompts::build(config, &sample.cases)?;

    let options = Options {
        cache: flags.cache(),
        offline: true,
        quiet: true,
        ..Options::default()
    };
    let mut replay = Replay::new(config, &options, Vec::new())?;
    replay.run(&sample.cases, &requests)?;
    let outcomes = job.outcomes(&sample.cases, replay.answers())?;
    let plan = plan::plan(config, &sample.manifest, &outcomes, &requests)?;
    console::result(&plan, report::plan_to_terminal(&plan))?;
    Ok(0)
}
