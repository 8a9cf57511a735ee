//! Can this model, prompt or pipeline replace the one in production?
//!
//! The interface is the `understudy` command and its files; [`main_with`] runs it in process.

// What every stage stands on.
mod config;
mod console;
mod error;
mod expr;
mod files;
mod output;
mod records;
mod secrets;
mod stats;
mod store;
mod system;
mod text;

// From the log to cases, and from those to requests.
mod log;
mod prompts;
mod sample;

// From requests to answers.
mod arms;
mod cache;
mod client;
mod grade;
mod replay;

// From answers to a verdict and its reports.
mod assess;
mod capacity;
mod estimate;
mod matchers;
mod report;
mod vet;

// The command line, and the work of the commands that are no stage.
mod ask;
mod commands;
mod demo;
mod diff;
mod init;
mod plan;
mod review;
mod serve;
mod tune;

/// Runs a command line, whose first item is the program's name, and returns its exit code.
pub fn main_with(arguments: impl IntoIterator<Item = impl Into<std::ffi::OsString>>) -> u8 {
    commands::main(arguments.into_iter().map(Into::into))
}
