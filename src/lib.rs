//! Can this model, prompt or pipeline replace the one in production?

mod arms;
mod assess;
mod cache;
mod client;
mod config;
mod error;
mod expr;
mod files;
mod log;
mod records;
mod replay;
mod sample;
#[cfg(test)]
mod simulation;
mod stats;
