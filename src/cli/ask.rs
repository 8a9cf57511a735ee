//! `understudy ask`.

use std::path::PathBuf;

use indexmap::IndexSet;

use crate::endpoint::cache::Cache;
use crate::output::{Folder, NamedFile, NamedKind, OutputFile, Readers, json_lines};
use crate::project::Workspace;
use crate::records::ToolCall;
use crate::replay::arms::Context;
use crate::tools::ask::{Choice, Problem, Solved, read_problems};
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::system::until_interrupted;
use crate::util::text::printable;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("input").required(true))]
pub struct Args {
    /// The arm to ask
    #[arg(value_name = "ARM")]
    name: String,
    /// One problem; its answer goes to standard output
    #[arg(long, value_name = "TEXT", group = "input", allow_hyphen_values = true)]
    problem: Option<String>,
    /// JSON Lines of `id` and `problem` or `messages`; a JSON line comes out for each
    #[arg(long, value_name = "FILE", group = "input")]
    problems: Option<PathBuf>,
    /// Ask again, even where the cache has an answer
    #[arg(long)]
    fresh: bool,
}

pub fn main(workspace: &Workspace, args: &Args, as_json: bool) -> Result<u8> {
    let config = workspace.load_config()?;
    let problems = match (&args.problems, &args.problem) {
        (Some(file), _) => read_problems(file)?,
        (None, text) => vec![Problem::of_text(text.as_deref().unwrap_or_default())],
    };
    let fields = problems.iter().flat_map(|problem| problem.fields.keys());
    let fields = Vec::from_iter(fields.map(String::as_str).collect::<IndexSet<_>>());

    let choice = Choice::new(config, &args.name, &workspace.tasks, &fields)?;
    let solve = || solve(workspace, args, as_json, choice, &problems);
    let inputs = workspace.inputs().and(&args.problems);
    let results = match &workspace.out {
        None => solve()?,
        // `--out` is a folder here as everywhere, unless it is plainly the name of the file itself.
        Some(path) if path.extension().is_some_and(|end| end == "jsonl") => {
            let file = NamedFile::reserve(path, NamedKind::Results, &inputs)?;
            let results = solve()?;
            file.replace(|out| json_lines(out, &results))?;
            results
        }
        Some(path) => Folder::hold(path, inputs, &[], |folder| {
            folder.reserve(&[OutputFile::Results])?;
            let results = solve()?;
            let mut batch = folder.batch(Readers::Owner);
            batch.json_lines(OutputFile::Results, &results)?;
            batch.commit().map(|()| results)
        })?,
    };
    conclude(&results)
}

/// Prints each result as it comes.
fn solve(
    workspace: &Workspace,
    args: &Args,
    as_json: bool,
    choice: Choice,
    problems: &[Problem],
) -> Result<Vec<Solved>> {
    let context = Context {
        cache: Some(Cache::open(&workspace.cache())?),
        fresh: args.fresh,
        ..Context::live()
    };
    let as_json = as_json || args.problems.is_some();
    let mut results = Vec::new();
    until_interrupted(async {
        let take = |solved: Solved| print(&solved, as_json).map(|()| results.push(solved));
        choice.open(&context).await?.solve(problems, take).await
    })?;
    Ok(results)
}

fn print(solved: &Solved, as_json: bool) -> Result<()> {
    if as_json {
        console::print(serde_json::to_string(solved).unwrap_or_default())?;
    } else if let Some(solution) = &solved.solution {
        console::print(printable(&ToolCall::after(
            &solution.text,
            &solution.tool_calls,
        )))?;
        console::note(solution.facts());
    }
    Ok(())
}

fn conclude(results: &[Solved]) -> Result<u8> {
    let solutions = results.iter().filter_map(|line| line.solution.as_ref());
    let warnings: IndexSet<&String> = solutions.flat_map(|found| &found.warnings).collect();
    warnings.into_iter().take(5).for_each(console::warn);
    let errors: Vec<&String> = results.iter().flat_map(|line| &line.error).collect();
    match errors[..] {
        [] => Ok(0),
        [cause] if results.len() == 1 => Err(Error::abandoned(format!("no answer: {cause}"))),
        [cause, ..] => Err(Error::abandoned(format!(
            "{} of {} problems got no answer, the first for this reason: {cause}\nThe same \
             command asks only for those.",
            errors.len(),
            results.len()
        ))),
    }
}
