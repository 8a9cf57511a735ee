//! `understudy check`.

use super::{replay, sample};
use crate::project::{Project, Workspace};
use crate::report;
use crate::tools::check::check;
use crate::util::console;
use crate::util::error::Result;

#[derive(clap::Args)]
#[group(id = "check")]
pub struct Args {
    #[command(flatten)]
    draw: sample::DrawArgs,
    #[command(flatten)]
    replay: replay::Args,
}

pub fn main(workspace: &Workspace, args: &Args) -> Result<u8> {
    let options = args.replay.options(workspace, &[]);
    let check = check(&Project::open(workspace)?, &args.draw.options(), &options)?;
    console::result(&check, report::check_to_terminal(&check))?;
    Ok(if check.allows_go() { 0 } else { 3 })
}
