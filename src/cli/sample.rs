//! `understudy sample`.

use std::io::Write;

use crate::config::Config;
use crate::ingest::parse_time;

use crate::project::{SampleSource, Stages, Store, Workspace};
use crate::records::Split;
use crate::sample::{self, Partial, Sample, Window};
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::text::one_line;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    draw: DrawArgs,
    /// Print the draw as one line that --merge can take, and write no file
    #[arg(long, conflicts_with = "sample")]
    partial: bool,
    /// Merge the lines of --partial in these files or folders (- is standard input)
    #[arg(
        long,
        value_name = "FILE",
        num_args = 1..,
        conflicts_with_all = ["sample", "logs", "since", "until", "split"]
    )]
    merge: Vec<String>,
}

/// The flags that `run` takes too.
#[derive(Default, clap::Args)]
pub struct DrawArgs {
    /// Read this in place of the config's log (- is standard input); may be repeated
    #[arg(long = "log", value_name = "PATH", conflicts_with = "sample")]
    pub logs: Vec<String>,
    /// Only rows from this time on, such as 2026-02-01; UTC unless it has an offset
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "sample")]
    since: Option<f64>,
    /// Only rows before this time
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "sample")]
    until: Option<f64>,
    /// Only one half of the log, so that a prompt is not judged on the cases it was tuned on
    #[arg(long, value_name = "HALF", conflicts_with = "sample")]
    split: Option<Split>,
}

pub fn time(text: &str) -> Result<f64, String> {
    // A year or a count of days would pass as seconds since 1970, and so filter nothing.
    let is_short_number = text.len() < 8 && text.parse::<f64>().is_ok();
    let time = parse_time(text, None).ok().filter(|_| !is_short_number);
    time.ok_or_else(|| "write it as 2026-02-01 or 2026-02-01T09:30:00Z".to_owned())
}

impl DrawArgs {
    pub fn options(&self) -> sample::Options {
        sample::Options {
            paths: self.logs.clone(),
            window: Window {
                since: self.since,
                until: self.until,
                split: self.split,
            },
        }
    }
}

pub fn main(workspace: &Workspace, args: &Args) -> Result<u8> {
    if args.partial {
        return print_partial(workspace, args);
    }
    let also_read = [&args.draw.logs[..], &args.merge].concat();
    let source = match args.merge.is_empty() {
        true => SampleSource::Log(args.draw.options()),
        false => SampleSource::Parts(args.merge.clone()),
    };
    Stages::hold(workspace, &also_read, |stages| {
        print(&stages.sample(&source)?, &workspace.store()).map(|()| 0)
    })
}

fn print(sample: &Sample, store: &Store) -> Result<()> {
    for (task, counts) in &sample.manifest.tasks {
        for (name, stratum) in &counts.strata {
            let line = format!(
                "{task}, {name}: {} of {} rows",
                stratum.sampled, stratum.rows
            );
            console::say(one_line(&line))?;
        }
    }
    console::result(
        &sample.manifest,
        format_args!(
            "{} cases are in {}",
            sample.cases.len(),
            store.folder().display()
        ),
    )
}

/// Holds no output folder, since a map step may have no folder to write in.
fn print_partial(workspace: &Workspace, args: &Args) -> Result<u8> {
    let mut config = Config::load(&workspace.config)?;
    config.select(&workspace.tasks, &[])?;
    let partial = match args.merge.is_empty() {
        true => sample::draw_part(&config, &args.draw.options())?,
        false => Partial::merge_files(&args.merge, &config)?,
    };
    let line = partial.into_line(&config)?;
    let written = writeln!(std::io::stdout(), "{line}");
    written.map_err(|error| Error::abandoned(format!("cannot write the part: {error}")))?;
    Ok(0)
}
