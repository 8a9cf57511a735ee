//! `understudy run`.

use super::{replay, report, sample};
use crate::project::{RunOptions, SampleSource, Stages, Workspace};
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

pub fn main(workspace: &Workspace, args: &Args) -> Result<u8> {
    let options = RunOptions {
        source: SampleSource::Log(args.sample.options()),
        replay: args.replay.options(workspace, &[]),
        early_stop: args.early_stop,
        redact: args.report.redact,
    };
    Stages::hold(workspace, &args.sample.logs, |stages| {
        report::print(workspace, &stages.run(&options)?)
    })
}
