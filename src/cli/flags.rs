//! The flags that every command takes.

use std::path::PathBuf;

use crate::project::Workspace;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Flags {
    /// The config; paths in it are relative to it
    #[arg(
        short,
        long,
        global = true,
        value_name = "FILE",
        default_value = "understudy.toml"
    )]
    pub config: PathBuf,
    /// Where the stages' files go [default: reports/<the config's stem>/]
    #[arg(long, global = true, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// The stored answers [default: under .understudy/ beside the config]
    #[arg(long, global = true, value_name = "FILE")]
    pub cache: Option<PathBuf>,
    /// Only this task; may be repeated
    #[arg(long = "task", global = true, value_name = "NAME")]
    pub tasks: Vec<String>,
    /// Only this arm; may be repeated
    #[arg(long = "arm", global = true, value_name = "NAME")]
    pub arms: Vec<String>,
    /// Take the cases from a frozen sample.jsonl; no log is needed
    #[arg(long, global = true, value_name = "FILE")]
    pub sample: Option<PathBuf>,
    /// Compare each candidate with itself at this git revision, in run, plan, replay and report
    #[arg(long, global = true, value_name = "REF")]
    pub base: Option<String>,
    /// Print only warnings and errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl From<Flags> for Workspace {
    fn from(flags: Flags) -> Self {
        let Flags {
            config,
            out,
            cache,
            tasks,
            arms,
            sample,
            base,
            ..
        } = flags;
        Self {
            config,
            out,
            cache,
            tasks,
            arms,
            sample,
            base,
        }
    }
}
