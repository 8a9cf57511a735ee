//! `understudy capacity`.

use crate::config::{Capacity, Config, WhatIf};
use crate::output::{OutputFile, Page};
use crate::project::{self, Workspace};
use crate::report;
use crate::sample::Window;
use crate::util::console;
use crate::util::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// What if the server had this many slots
    #[arg(long, value_name = "N")]
    slots: Option<usize>,
    /// What if requests were rejected after this long in the queue; may be inf
    #[arg(long, value_name = "SECONDS")]
    max_wait: Option<f64>,
    /// What if clients cancelled after this long; may be inf
    #[arg(long, value_name = "SECONDS")]
    deadline: Option<f64>,
    /// What if the traffic were this many times the log's
    #[arg(long, value_name = "FACTOR")]
    growth: Option<f64>,
    /// Find the fewest slots that keep overflow under this share, as 0.05 for 5%
    #[arg(long, value_name = "SHARE")]
    max_overflow: Option<f64>,
    /// Say whether each arm's `memory` fits in this much
    #[arg(long, value_name = "GIB")]
    gpu_memory: Option<f64>,
    /// Only requests from this time on
    #[arg(long, value_name = "TIME", value_parser = super::sample::time)]
    since: Option<f64>,
    /// Only requests before this time
    #[arg(long, value_name = "TIME", value_parser = super::sample::time)]
    until: Option<f64>,
}

pub fn main(workspace: &Workspace, args: &Args) -> Result<u8> {
    let window = Window {
        since: args.since,
        until: args.until,
        split: None,
    };
    workspace.hold_folder(&[], &[Page::Capacity], |folder| {
        let (forecast, verdict) =
            project::forecast(workspace, folder, window, |config| args.applied_to(config))?;
        let summary = report::write_capacity(&forecast, folder)?;
        let page = folder.path_of(OutputFile::Html(Page::Capacity));
        console::result(
            &forecast,
            format_args!("{summary}\nOverflow by hour is in {}", page.display()),
        )?;
        Ok(verdict.exit_code())
    })
}

impl Args {
    fn applied_to(&self, config: &Config) -> Result<Capacity> {
        let mut settings = config.capacity.clone().ok_or_else(|| {
            Error::input(format!(
                "{} has no [capacity]; add one with `slots`, and `service` for the model's time, \
                 as in `service = \"row.seconds\"`",
                config.path.display()
            ))
        })?;
        let what_if = WhatIf {
            slots: self.slots,
            max_wait: self.max_wait,
            deadline: self.deadline,
            growth: self.growth,
        };
        what_if.check().map_err(Error::input)?;
        if self
            .max_overflow
            .is_some_and(|share| !(0.0..=1.0).contains(&share))
        {
            return Err(Error::input("--max-overflow is a share, as 0.05 for 5%"));
        }
        if self
            .gpu_memory
            .is_some_and(|size| !(size.is_finite() && size >= 0.0))
        {
            return Err(Error::input("--gpu-memory is GiB, from 0 up"));
        }
        settings.what_if = what_if.or(settings.what_if);
        settings.max_overflow = self.max_overflow.or(settings.max_overflow);
        settings.gpu_memory = self.gpu_memory.or(settings.gpu_memory);
        Ok(settings)
    }
}
