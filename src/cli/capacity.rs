//! `understudy capacity`, and the forecast that the report includes.

use super::job::{Flags, Project};
use crate::analysis::capacity;
use crate::config::{Capacity, Config, WhatIf};
use crate::ingest::STDIN;
use crate::output::{Folder, OutputFile, Page};
use crate::records::report::{Report, Verdict};
use crate::records::{Answer, Case, Manifest};
use crate::report;
use crate::sample::Window;
use crate::scoring::TaskOutcomes;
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

pub fn main(flags: &Flags, args: &Args) -> Result<u8> {
    flags.hold_folder(&[], &[Page::Capacity], |folder| {
        forecast(flags, args, folder)
    })
}

fn forecast(flags: &Flags, args: &Args, folder: &Folder) -> Result<u8> {
    // Unlike the stages, this needs no task.
    let mut config = flags.load_config()?;
    config.select(&flags.tasks, &flags.arms)?;
    let settings = args.applied_to(&config)?;
    let job = Project {
        flags,
        config,
        store: flags.store(),
    };
    folder.reserve(&Page::Capacity.files())?;

    let (cases, answers) = replayed(&job)?;
    let outcomes = if cases.is_empty() {
        Vec::new()
    } else {
        job.vetted_outcomes(&cases, &answers)?
    };

    let arrivals = capacity::read(&job.config, &settings, &[], window(args.since, args.until))?;
    let forecast = capacity::forecast(&job.config, &settings, arrivals, &outcomes)?;
    let summary = report::write_capacity(&forecast, folder)?;
    let page = folder.path_of(OutputFile::Html(Page::Capacity));
    console::result(
        &forecast,
        format_args!("{summary}\nOverflow by hour is in {}", page.display()),
    )?;

    let verdicts = forecast.gates.keys().map(|arm| forecast.verdict_on(arm));
    let not_run = if settings.gates.is_empty() {
        Verdict::None
    } else {
        Verdict::Inconclusive
    };
    Ok(verdicts.max().unwrap_or(not_run).exit_code())
}

/// Does nothing without `[capacity]`.
pub fn add_to_report(
    job: &Project<'_>,
    manifest: &Manifest,
    outcomes: &[TaskOutcomes<'_>],
    report: &mut Report,
) -> Result<()> {
    let config = &job.config;
    let Some(settings) = &config.capacity else {
        return Ok(());
    };
    let [since, until] = manifest.window;
    let paths = match &config.log {
        Some(log) if manifest.paths.is_empty() => &log.paths,
        _ => &manifest.paths,
    };
    let was_piped = settings.log.is_none() && paths.iter().any(|path| path == STDIN);
    let arrivals = match was_piped {
        true => Err(Error::input(
            "standard input cannot be read twice; set [capacity.log]",
        )),
        false => capacity::read(config, settings, &manifest.paths, window(since, until)),
    };
    let is_frozen = manifest.read == 0;
    let forecast = match arrivals {
        // The other gates can do without the log.
        Err(Error::Input(cause)) if was_piped || is_frozen => {
            capacity::without_arrivals(config, settings, &cause)
        }
        arrivals => capacity::forecast(config, settings, arrivals?, outcomes)?,
    };
    capacity::add_to(report, forecast);
    Ok(())
}

/// Whatever the stages have left. It must be current, but it need not be there.
fn replayed(job: &Project<'_>) -> Result<(Vec<Case>, Vec<Answer>)> {
    if job.config.tasks.is_empty() || !job.store.path(OutputFile::Answers).exists() {
        return Ok(Default::default());
    }
    let cases = job.stored_sample()?.cases;
    let answers = job.store.read_answers(&job.config, &cases)?;
    Ok((cases, answers))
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

fn window(since: Option<f64>, until: Option<f64>) -> Window {
    Window {
        since,
        until,
        split: None,
    }
}
