//! `understudy init`.

use crate::output::{Folder, Inputs, OutputFile, Readers, create_new};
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
    /// The variable that holds its key
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// What a candidate must show [default: no-worse for prose, else same]
    #[arg(long)]
    goal: Option<init::Goal>,
    /// The endpoint of a model that says which of two answers is better
    #[arg(long, value_name = "URL", requires = "judge_model")]
    judge_url: Option<String>,
    /// That model's name there
    #[arg(long, value_name = "NAME", requires = "judge_url")]
    judge_model: Option<String>,
    /// Set up a prompt gate for pull requests. This asks the model, which is production's, twice for each case
    #[arg(long)]
    ci: bool,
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
        api_key_env: args.api_key_env.clone(),
        judge: args
            .judge_url
            .clone()
            .zip(args.judge_model.clone())
            .map(Into::into),
    };
    let named = Named {
        prompt: args.prompt.clone(),
        answer: args.answer.clone(),
    };
    let proposal = init::propose(
        &init::Options {
            logs: args.logs.clone(),
            named,
            candidate,
            ci: args.ci,
            goal: args.goal,
        },
        workspace,
    )?;
    let mut flags = String::new();
    if let Some((path, sample)) = &proposal.sample {
        Folder::hold(path, Inputs::default().and(&args.logs), &[], |folder| {
            folder.reserve(&[OutputFile::Sample, OutputFile::Manifest])?;
            folder.write_sample(sample)
        })?;
        flags = format!(
            " --sample {} --base HEAD",
            path.join(OutputFile::Sample.name()).display()
        );
    }
    for (path, text) in &proposal.files {
        create_new(path, Readers::Anyone, text.as_bytes())?;
    }
    proposal.warnings.iter().for_each(console::warn);
    console::say(proposal.summary.trim_end())?;
    let flag = match workspace.config.as_os_str() == "understudy.toml" {
        true => String::new(),
        false => format!(" --config {path}"),
    };
    console::say(format_args!(
        "Wrote {path}. Check its guesses, and then: understudy run{flag}{flags}"
    ))?;
    Ok(0)
}
