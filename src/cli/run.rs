//! `understudy run`.

use super::job::{Flags, Project};
use super::{prompts, replay, report, sample};
use crate::output::Page;
use crate::stats::StopFor;
use crate::util::error::Result;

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
    flags.hold_folder(&args.sample.logs, &Page::ALL, |folder| {
        let job = Project::open(flags)?;
        job.require_candidates()?;
        let files = [
            job.sample_files(),
            prompts::FILES,
            replay::FILES,
            &report::files(&job),
        ];
        folder.reserve(&files.concat())?;
        args.report.hide_messages(folder)?;
        let sample = match flags.sample {
            Some(_) => job.adopt_sample(folder)?,
            None => sample::draw(&job, folder, &args.sample)?,
        };
        let requests = prompts::build(&job, folder, &sample.cases)?;
        let work = replay::Work {
            job: &job,
            folder,
            cases: &sample.cases,
            requests: &requests,
        };
        let answers = match args.early_stop {
            Some(stop_for) => work.ask_until_settled(&args.replay, stop_for)?,
            None => work.ask(&args.replay, &[])?,
        };
        report::write(&job, folder, &args.report, &sample, &requests, &answers)
    })
}
