//! `understudy replay`.

use crate::project::{Stages, Workspace};
use crate::replay::Options;
use crate::util::console;
use crate::util::error::Result;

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

#[derive(clap::Args)]
pub struct StageArgs {
    #[command(flatten)]
    replay: Args,
    /// Keep production text out of the messages
    #[arg(long)]
    redact: bool,
}

impl Args {
    pub fn options(&self, workspace: &Workspace, only: &[String]) -> Options {
        Options {
            cache: workspace.cache(),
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

pub fn main(workspace: &Workspace, args: &StageArgs) -> Result<u8> {
    // The control reruns every candidate's disagreements, so `--arm` takes none of them out.
    let all_arms = Workspace {
        arms: Vec::new(),
        ..workspace.clone()
    };
    Stages::hold(&all_arms, &[], |stages| {
        let answers = stages.replay(
            &args.replay.options(workspace, &workspace.arms),
            args.redact,
        )?;
        let failed = answers.iter().filter(|it| it.result.is_err()).count();
        console::say(format_args!(
            "{} answers are in {}; {failed} failed",
            answers.len() - failed,
            workspace.store().folder().display()
        ))?;
        Ok(0)
    })
}
