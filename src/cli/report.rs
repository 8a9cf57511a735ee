//! `understudy report`.

use crate::output::{OutputFile, Page};
use crate::project::{Stages, Workspace};
use crate::report::{self, Report};
use crate::util::console;
use crate::util::error::Result;

#[derive(Default, clap::Args)]
pub struct Args {
    /// Keep production text out of every report, so that they can be shared
    #[arg(long)]
    pub redact: bool,
}

pub fn main(workspace: &Workspace, args: &Args) -> Result<u8> {
    Stages::hold(workspace, &[], |stages| {
        print(workspace, &stages.report(args.redact)?)
    })
}

/// Gives the verdict's exit code.
pub fn print(workspace: &Workspace, report: &Report) -> Result<u8> {
    let page = workspace.store().path(OutputFile::Html(Page::Report));
    let summary = report::to_terminal(report);
    console::result(
        report,
        format_args!("{summary}\nThe report is in {}", page.display()),
    )?;
    report::add_to_step_summary(report);
    Ok(report.verdict.exit_code())
}
