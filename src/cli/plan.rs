//! `understudy plan`.

use super::sample::DrawArgs;
use crate::project::{Project, Workspace};
use crate::report;
use crate::tools::plan;
use crate::util::console;
use crate::util::error::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    draw: DrawArgs,
}

pub fn main(workspace: &Workspace, args: &Args) -> Result<u8> {
    let plan = plan::plan(Project::open(workspace)?, &args.draw.options())?;
    console::result(&plan, report::plan_to_terminal(&plan))?;
    Ok(0)
}
