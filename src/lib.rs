//! Can this model, prompt or pipeline replace the one in production?
//!
//! The interface is the `understudy` command and its files; [`main_with`] runs it in process.

mod analysis;
mod chat;
mod cli;
mod config;
mod endpoint;
mod expr;
mod ingest;
mod output;
mod project;
mod prompts;
mod records;
mod replay;
mod report;
mod sample;
mod scoring;
mod stats;
mod tools;
mod util;
mod verdict;

/// Runs a command line, whose first item is the program's name, and returns its exit code.
pub fn main_with(arguments: impl IntoIterator<Item = impl Into<std::ffi::OsString>>) -> u8 {
    cli::main(arguments.into_iter().map(Into::into))
}
