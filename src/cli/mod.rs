//! The command line: a file per command, which parses its arguments and prints its result.

mod ask;
mod cache;
mod capacity;
mod check;
mod demo;
mod diff;
mod flags;
mod generate;
mod init;
mod plan;
mod prompts;
mod replay;
mod report;
mod review;
mod run;
mod sample;
mod serve;
mod tune;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use crate::output::Page;
use crate::project::Workspace;
use crate::util::console;
use crate::util::error::{Error, Result};
use flags::Flags;

const EXIT_CODES: &str = "\
Exit codes:
  0    GO, or the config asks only for figures
  1    NO-GO: a gate failed
  2    usage, config or input error
  3    INCONCLUSIVE: no gate failed, but evidence is lacking or GO is withheld
  4    the run was abandoned; the same command resumes
  130  interrupted; the same command resumes";

/// Can this model, prompt or pipeline replace the one in production?
#[derive(Parser)]
#[command(name = "understudy", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(flatten)]
    flags: Flags,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// From the log to a verdict: sample, prompts, replay and report, in order
    Run(run::Args),
    /// Look at a log, and write a config that runs as it stands
    Init(init::Args),
    /// Test the gates: could a perfect candidate get GO, and which damage would pass?
    Check(check::Args),
    /// What a run will cost, and how many cases would settle the open gates
    Plan(plan::Args),
    /// Draw the cases from the log
    Sample(sample::Args),
    /// Build each arm's requests for the drawn cases
    Prompts,
    /// Ask the arms; the only stage that uses the network
    Replay(replay::StageArgs),
    /// Score the answers, and write the reports and the verdict
    Report(report::Args),
    /// Read the disagreements in a browser, blind, and label who is right
    Review(review::Args),
    /// What each arm would do to the queue and the cost in production
    Capacity(capacity::Args),
    /// From stored answers, find the cheapest setting of a cascade or a race that passes the gates
    Tune,
    /// Write the bundled case study into --out [default: reports/demo] and run it, offline
    Demo(demo::Args),
    /// Compare two runs: regressions and fixes on shared cases, or else gates side by side
    Diff(diff::Args),
    /// Shell completions, man pages and the config's JSON Schema
    #[command(subcommand)]
    Generate(generate::What),
    /// Ask any arm one problem, or a file of them
    Ask(ask::Args),
    /// Serve any arm as an OpenAI-compatible endpoint
    Serve(serve::Args),
    /// List and prune the stored answers
    Cache(cache::Args),
}

pub fn main(arguments: impl Iterator<Item = OsString>) -> u8 {
    let arguments: Vec<OsString> = arguments.collect();
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() => {
            console::usage(&usage);
            withdraw_verdicts(&arguments);
            return 2;
        }
        Err(help) => {
            return match help.print() {
                Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => 4,
                _ => 0,
            };
        }
    };
    console::set_mode(cli.flags.quiet, cli.flags.json);
    dispatch(cli).unwrap_or_else(|error| {
        console::error(&error);
        error.exit_code()
    })
}

/// A stage whose command line is wrong has failed too, so its folder must not go on saying GO.
fn withdraw_verdicts(arguments: &[OsString]) {
    const PLACES: [&str; 3] = ["--out", "--config", "-c"];
    let names_a_place = |index: &usize| {
        let word = arguments[*index].to_string_lossy();
        let is_value = PLACES.iter().any(|flag| arguments[index - 1] == *flag);
        is_value
            || PLACES
                .iter()
                .any(|flag| word.split('=').next() == Some(flag))
            || word.starts_with("-c")
    };
    let places = (1..arguments.len())
        .filter(names_a_place)
        .map(|index| arguments[index].clone());
    let plain = Cli::try_parse_from(
        ["understudy".into(), "prompts".into()]
            .into_iter()
            .chain(places),
    );
    let lenient = Cli::command()
        .ignore_errors(true)
        .try_get_matches_from(arguments);
    let stage = lenient
        .as_ref()
        .ok()
        .and_then(|matches| matches.subcommand_name());
    if let (Some("run" | "sample" | "prompts" | "replay" | "report"), Ok(Cli { flags, .. })) =
        (stage, plain)
        && let workspace = Workspace::from(flags)
        && workspace.store().folder().exists()
    {
        // The usage error is the one to report.
        let _ = workspace.hold_folder(&[], &Page::ALL, |_| Err::<(), _>(Error::Interrupted));
    }
}

/// Gives the exit code.
fn dispatch(Cli { flags, command }: Cli) -> Result<u8> {
    let (as_json, workspace) = (flags.json, Workspace::from(flags));
    let takes_a_base = matches!(
        command,
        Command::Run(_) | Command::Plan(_) | Command::Replay(_) | Command::Report(_)
    );
    if workspace.base.is_some() && !takes_a_base {
        return Err(Error::input(
            "--base goes only with `run`, `plan`, `replay` and `report`",
        ));
    }
    match command {
        Command::Run(args) => run::main(&workspace, &args),
        Command::Init(args) => init::main(&workspace, &args),
        Command::Check(args) => check::main(&workspace, &args),
        Command::Plan(args) => plan::main(&workspace, &args),
        Command::Sample(args) => sample::main(&workspace, &args),
        Command::Prompts => prompts::main(&workspace),
        Command::Replay(args) => replay::main(&workspace, &args),
        Command::Tune => tune::main(&workspace),
        Command::Demo(args) => demo::main(&workspace, &args),
        Command::Review(args) => review::main(&workspace, &args),
        Command::Report(args) => report::main(&workspace, &args),
        Command::Capacity(args) => capacity::main(&workspace, &args),
        Command::Diff(args) => diff::main(&args),
        Command::Generate(what) => generate::main(&what, Cli::command()),
        Command::Ask(args) => ask::main(&workspace, &args, as_json),
        Command::Serve(args) => serve::main(&workspace, &args),
        Command::Cache(args) => cache::main(&workspace, &args),
    }
}
