//! `understudy init`.

use crate::output::{Readers, create_new};
use crate::project::Workspace;
use crate::tools::init::{self, Candidate, Named};
use crate::util::console;
use crate::util::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The log's files, folders or globs
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<String>,
    /// The candidate's endpoint
    #[arg(long, default_value = "http://localhost:8080/v1")]
    url: String,
    /// The candidate's name at that endpoint
    #[arg(long, value_name = "NAME", default_value = "candidate")]
    model: String,
    /// The API that it speaks [default: openai, for chat completions]
    #[arg(long, value_parser = ["openai", "responses", "anthropic"])]
    api: Option<String>,
    /// The field of a home-made log that holds the messages, the request or the user's text
    #[arg(long, value_name = "FIELD")]
    prompt: Option<String>,
    /// The field that holds production's answer
    #[arg(long, value_name = "FIELD")]
    answer: Option<String>,
}

pub fn main(workspace: &Workspace, args: &Args) -> Result<u8> {
    let path = workspace.config.display();
    if workspace.config.symlink_metadata().is_ok() {
        return Err(Error::input(format!(
            "{path} exists; delete it, or name another file with --config"
        )));
    }
    let candidate = Candidate {
        url: args.url.clone(),
        model: args.model.clone(),
        api: args.api.clone(),
    };
    let named = Named {
        prompt: args.prompt.clone(),
        answer: args.answer.clone(),
    };
    let proposal = init::propose(&args.logs, &named, &candidate, &workspace.config)?;
    create_new(
        &workspace.config,
        Readers::Anyone,
        proposal.config.as_bytes(),
    )?;
    proposal.warnings.iter().for_each(console::warn);
    console::say(proposal.summary.trim_end())?;
    let flag = match workspace.config.as_os_str() == "understudy.toml" {
        true => String::new(),
        false => format!(" --config {path}"),
    };
    console::say(format_args!(
        "Wrote {path}. Check its guesses, and then: understudy run{flag}"
    ))?;
    Ok(0)
}
