//! `understudy replay`.

use indexmap::IndexSet;

use super::job::{Flags, Job};
use crate::config::Config;
use crate::console;
use crate::error::{Error, Result};
use crate::plan::replay_until_settled;
use crate::records::{Answer, Case, Request};
use crate::replay::{Options, Replay};
use crate::stats::StopFor;
use crate::text::suggest;

/// The flags that `run` takes too.
#[derive(Default, clap::Args)]
#[group(id = "replay")]
pub struct Args {
    /// Ask again, even where the cache has an answer
    #[arg(long)]
    fresh: bool,
    /// Use only stored answers; a case without one is failed
    #[arg(long, conflicts_with = "fresh")]
    offline: bool,
    /// Stop after this many requests, retries included
    #[arg(long, value_name = "N")]
    max_requests: Option<u64>,
    /// Stop before spending more than this, by the arms' prices
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    max_cost: Option<f64>,
    /// Send one request at a time, with the server's prompt cache off
    #[arg(long)]
    reproducible: bool,
}

impl Args {
    fn options(&self, job: &Job<'_>, only: &[String]) -> Options {
        Options {
            cache: job.flags.cache(),
            only: only.to_vec(),
            fresh: self.fresh,
            offline: self.offline,
            reproducible: self.reproducible,
            max_requests: self.max_requests,
            quiet: false,
            max_cost: self.max_cost,
        }
    }
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let amount = text
        .parse()
        .ok()
        .filter(|amount| (0.0..f64::INFINITY).contains(amount));
    amount.ok_or("expected a number from 0 up, such as 2.50")
}

pub fn main(flags: &Flags, args: &Args) -> Result<u8> {
    // The control reruns every candidate's disagreements, so `--arm` takes none of them out.
    let job = Job::open_for(flags, &[])?;
    job.require_candidates()?;
    check_in_play(&job.config, &flags.arms)?;
    let cases = job.stored_sample()?.cases;
    let requests = job.store.read_requests(&job.config, &cases)?;
    let answers = ask(&job, args, &flags.arms, &cases, &requests)?;
    let failed = answers
        .iter()
        .filter(|answer| answer.result.is_err())
        .count();
    let folder = job.store.folder().display();
    console::say(format_args!(
        "{} answers are in {folder}; {failed} failed",
        answers.len() - failed
    ));
    Ok(0)
}

fn check_in_play(config: &Config, names: &[String]) -> Result<()> {
    let arms = config
        .tasks
        .values()
        .flat_map(|task| config.asked_for(task));
    let in_play: IndexSet<&str> = arms.map(|arm| arm.name.as_str()).collect();
    match names.iter().find(|name| !in_play.contains(name.as_str())) {
        Some(name) => Err(Error::input(format!(
            "--arm: no reference, candidate or control is called `{name}`; {}",
            suggest(name, in_play)
        ))),
        None => Ok(()),
    }
}

/// Asks the arms in `only`, or all if it is empty.
pub fn ask(
    job: &Job<'_>,
    args: &Args,
    only: &[String],
    cases: &[Case],
    requests: &[Request],
) -> Result<Vec<Answer>> {
    let options = args.options(job, only);
    let earlier = match job.store.earlier_answers() {
        // All of them are about to be replaced.
        Err(_) if only.is_empty() => Vec::new(),
        earlier => earlier?,
    };
    let mut replay = Replay::new(&job.config, &options, earlier)?;
    if let Err(error) = replay.run(cases, requests) {
        if replay.has_news() {
            // The first error is the one to report, and the cache has these answers too.
            let _ = job.store.write_answers(replay.answers());
        }
        return Err(error);
    }
    let answers = replay.finish()?;
    job.store.write_answers(&answers)?;
    Ok(answers)
}

/// Asks no more than the verdicts need. If it is cut off, its answers are in the cache alone.
pub fn ask_until_settled(
    job: &Job<'_>,
    args: &Args,
    stop_for: StopFor,
    cases: &[Case],
    requests: &[Request],
) -> Result<Vec<Answer>> {
    let options = args.options(job, &[]);
    let mut replay = Replay::new(&job.config, &options, Vec::new())?;
    let stop = replay_until_settled(&job.config, &mut replay, cases, requests, stop_for)?;
    let answers = replay.finish()?;
    job.store.write_answers(&answers)?;
    job.store.write_early_stop(&stop)?;
    Ok(answers)
}
