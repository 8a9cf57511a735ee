//! Can this model, prompt or pipeline replace the one in production?
//!
//! The interface is the `understudy` command and its files; [`main_with`] runs it in process.

mod arms;
mod assess;
mod cache;
mod capacity;
mod client;
mod commands;
mod config;
mod console;
mod demo;
mod diff;
mod direct;
mod error;
mod estimate;
mod expr;
mod files;
mod grade;
mod init;
mod log;
mod matchers;
mod plan;
mod prompts;
mod records;
mod replay;
mod report;
mod review;
mod sample;
mod serve;
#[cfg(test)]
mod simulation;
mod stats;
mod store;
mod system;
mod text;
mod tune;
mod vet;
mod web;

/// Runs a command line, whose first item is the program's name, and returns its exit code.
pub fn main_with(arguments: impl IntoIterator<Item = impl Into<std::ffi::OsString>>) -> u8 {
    commands::main(arguments.into_iter().map(Into::into))
}
