//! `understudy run`.

use super::job::{Flags, Job};
use super::{prompts, replay, report, sample};
use crate::error::Result;

#[derive(Default, clap::Args)]
#[group(id = "run")]
pub struct Args {
    #[command(flatten)]
    sample: sample::DrawArgs,
    #[command(flatten)]
    replay: replay::Args,
    #[command(flatten)]
    report: report::Args,
}

pub fn main(flags: &Flags, args: &Args) -> Result<u8> {
    let job = Job::open(flags)?;
    job.require_candidates()?;
    let sample = match flags.sample {
        Some(_) => job.stored_sample()?,
        None => sample::draw(&job, &args.sample)?,
    };
    let requests = prompts::build(&job, &sample.cases)?;
    let answers = replay::ask(&job, &args.replay, &[], &sample.cases, &requests)?;
    report::write(&job, &args.report, &sample, &requests, &answers)
}
