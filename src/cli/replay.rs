//! `understudy replay`.

use indexmap::IndexSet;

use super::job::{Flags, Project};
use crate::config::Config;
use crate::output::{Folder, OutputFile, Page};
use crate::project::Asking;
use crate::records::{Answer, Case, Request};
use crate::replay::{Options, Replay};
use crate::stats::{Look, StopFor};
use crate::tools::plan::replay_until_settled;
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::text::suggest;

pub const FILES: &[OutputFile] = &[OutputFile::Answers, OutputFile::EarlyStop];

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
    fn options(&self, job: &Project<'_>, only: &[String]) -> Options {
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
    flags.hold_folder(&[], &Page::ALL, |folder| {
        // The control reruns every candidate's disagreements, so `--arm` takes none of them out.
        let job = Project::open_for(flags, &[])?;
        job.require_candidates()?;
        check_in_play(&job.config, &flags.arms)?;
        folder.reserve(FILES)?;
        let cases = job.adopt_sample(folder)?.cases;
        let work = Work {
            job: &job,
            folder,
            cases: &cases,
            requests: &job.store.read_requests_to_send(&job.config, &cases)?,
        };
        let answers = work.ask(args, &flags.arms)?;
        let failed = answers.iter().filter(|it| it.result.is_err()).count();
        console::say(format_args!(
            "{} answers are in {}; {failed} failed",
            answers.len() - failed,
            job.store.folder().display()
        ))?;
        Ok(0)
    })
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

/// A replay, and the folder that its answers go to.
pub struct Work<'a> {
    pub job: &'a Project<'a>,
    pub folder: &'a Folder,
    pub cases: &'a [Case],
    pub requests: &'a [Request],
}

impl Work<'_> {
    /// Asks the arms in `only`, or all if it is empty.
    pub fn ask(&self, args: &Args, only: &[String]) -> Result<Vec<Answer>> {
        let (config, options) = (&self.job.config, args.options(self.job, only));
        let earlier = match self.job.store.earlier_answers(config, self.cases) {
            // All of them are about to be replaced.
            Err(_) if only.is_empty() => Vec::new(),
            earlier => earlier?,
        };
        let mut replay = Replay::new(config, &options, earlier)?;
        let asking = Asking::begin(self.folder, config, |arm| options.asks(arm))?;
        if let Err(error) = replay.run(self.cases, self.requests) {
            // The first error is the one to report, and the cache has these answers too.
            if replay.has_news() && self.folder.write_answers(replay.answers(), None).is_ok() {
                let _ = asking.settle(|it| replay.has_renewed(&it.arm, it.control));
            }
            let _ = asking.cancel(|it| !replay.has_reached(&it.arm));
            return Err(error);
        }
        let answers = replay.finish(true)?;
        self.folder.write_answers(&answers, None)?;
        asking.settle(|_| true).map(|()| answers)
    }

    /// Asks no more than the verdicts need. If it is cut off, its answers are in the cache alone.
    pub fn ask_until_settled(&self, args: &Args, stop_for: StopFor) -> Result<Vec<Answer>> {
        let (config, options) = (&self.job.config, args.options(self.job, &[]));
        let mut replay = Replay::new(config, &options, Vec::new())?;
        let asking = Asking::begin(self.folder, config, |_| true)?;
        let stop = replay_until_settled(config, &mut replay, self.cases, self.requests, stop_for);
        let stop = stop.inspect_err(|_| drop(asking.cancel(|it| !replay.has_reached(&it.arm))))?;
        let asked_all = stop.looks.values().all(|look| *look == Some(Look::Whole));
        let answers = replay.finish(asked_all)?;
        self.folder.write_answers(&answers, Some(&stop))?;
        asking.settle(|_| true).map(|()| answers)
    }
}
