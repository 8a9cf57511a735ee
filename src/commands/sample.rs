//! `understudy sample`.

use super::job::{Flags, Job};
use crate::console;
use crate::error::Result;
use crate::sample::{self, Sample};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    draw: DrawArgs,
}

/// The flags that `run` takes too.
#[derive(Default, clap::Args)]
pub struct DrawArgs {}

pub fn main(flags: &Flags, args: &Args) -> Result<u8> {
    let job = Job::open(flags)?;
    let sample = match flags.sample {
        Some(_) => job.stored_sample()?,
        None => draw(&job, &args.draw)?,
    };
    for (task, counts) in &sample.manifest.tasks {
        for (name, stratum) in &counts.strata {
            let line = format!(
                "{task}, {name}: {} of {} rows",
                stratum.sampled, stratum.rows
            );
            console::say(console::printable(&line));
        }
    }
    console::say(format_args!(
        "{} cases are in {}",
        sample.cases.len(),
        job.store.folder().display()
    ));
    Ok(0)
}

pub fn draw(job: &Job<'_>, _: &DrawArgs) -> Result<Sample> {
    let sample = sample::draw(&job.config, &sample::Options::default())?;
    sample.manifest.warnings.iter().for_each(console::warn);
    job.vet(&sample)?;
    job.store.write_sample(&sample)?;
    console::note(format_args!(
        "drew {} cases from {} rows",
        sample.cases.len(),
        sample.manifest.read
    ));
    Ok(sample)
}
