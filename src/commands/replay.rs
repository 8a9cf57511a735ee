//! `understudy replay`.

use super::job::{Flags, Job};
use crate::console;
use crate::error::{Error, Result, suggest};
use crate::records::{Answer, Case, Request};
use crate::replay::{Options, Replay};

/// The flags that `run` takes too.
#[derive(Default, clap::Args)]
#[group(id = "replay")]
pub struct Args {
    /// Ask again, even where the cache has an answer
    #[arg(long)]
    fresh: bool,
}

pub fn main(flags: &Flags, args: &Args) -> Result<u8> {
    // The control reruns every candidate's disagreements, so `--arm` takes none of them out.
    let job = Job::open_for(flags, &[])?;
    job.require_candidates()?;
    if let Some(name) = flags
        .arms
        .iter()
        .find(|name| !job.config.arms.contains_key(*name))
    {
        let hint = suggest(name, job.config.arms.keys().map(String::as_str));
        return Err(Error::input(format!(
            "--arm: there is no arm `{name}`; {hint}"
        )));
    }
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

/// Asks the arms in `only`, or all if it is empty.
pub fn ask(
    job: &Job<'_>,
    args: &Args,
    only: &[String],
    cases: &[Case],
    requests: &[Request],
) -> Result<Vec<Answer>> {
    let options = Options {
        cache: job.flags.cache.clone(),
        only: only.to_vec(),
        fresh: args.fresh,
        ..Options::default()
    };
    let earlier = if only.is_empty() {
        Vec::new()
    } else {
        job.store.earlier_answers()?
    };
    let mut replay = Replay::new(&job.config, &options, earlier)?;
    replay.run(cases, requests)?;
    let answers = replay.finish()?;
    job.store.write_answers(&answers)?;
    Ok(answers)
}
