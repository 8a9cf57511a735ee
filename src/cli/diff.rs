//! `understudy diff`.

use std::path::PathBuf;

use crate::project::Store;
use crate::report;
use crate::tools::diff;
use crate::util::console;
use crate::util::error::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The earlier run's folder
    before: PathBuf,
    /// The later run's folder
    after: PathBuf,
}

pub fn main(args: &Args) -> Result<u8> {
    let (before, after) = (
        Store::at(&args.before).finished_run()?,
        Store::at(&args.after).finished_run()?,
    );
    let difference = diff::between(&before, &after)?;
    console::result(&difference, report::difference_to_terminal(&difference))?;
    Ok(0)
}
