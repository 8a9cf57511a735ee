//! The checks that need models, other servers or outside data. `.ci/run` sets them up.

mod delivery;
mod exports;
mod graders;
mod llama;
mod main_job;
mod pages;
mod pipelines;
mod providers;
mod replay;
mod sources;
mod statistics;
// Shared with the main suite, which uses the parts that this one does not.
#[allow(dead_code, unused_imports)]
#[path = "../cli/support/mod.rs"]
mod support;

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("the extra suite needs {name}"))
}
