//! `understudy run`.

use super::job::{Flags, Job};
use super::{prompts, replay, report, sample};
use crate::error::Result;
use crate::stats::StopFor;

#[derive(Default, clap::Args)]
#[group(id = "run")]
pub struct Args {
    #[command(flatten)]
    sample: sample::DrawArgs,
    #[command(flatten)]
    replay: replay::Args,
    /// Stop asking a candidate once it is NO-GO; with `both`, also once it is GO
    #[arg(long, value_name = "FOR", num_args = 0..=1, require_equals = true, default_missing_value = "no-go")]
    early_stop: Option<StopFor>,
    #[command(flatten)]
    report: report::Args,
}

pub fn main(flags: &Flags, args: &Args) -> Result<u8> {
    let job = Job::open(flags)?;
    job.require_candidates()?;
    args.report.hide_messages(&job);
    let sample = match flags.sample {
        Some(_) => job.stored_sample()?,
        None => sample::draw(&job, &args.sample)?,
    };
    let requests = prompts::build(&job, &sample.cases)?;
    let answers = match args.early_stop {
        Some(stop_for) => {
            replay::ask_until_settled(&job, &args.replay, stop_for, &sample.cases, &requests)?
        }
        None => replay::ask(&job, &args.replay, &[], &sample.cases, &requests)?,
    };
    report::write(&job, &args.report, &sample, &requests, &answers)
}
