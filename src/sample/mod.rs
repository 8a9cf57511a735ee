//! From log rows to weighted cases.
//!
//! A scan gives a [`Partial`]: counts, and each stratum's smallest keys. Partials merge exactly, and
//! the last one becomes the [`Sample`].

mod candidate;
mod draw;
mod fields;
mod finish;
mod partial;
mod scanner;
mod settings;
mod sorter;
mod totals;

pub use draw::{Draw, Key};
pub use partial::Partial;
pub use settings::made_from;

pub use self::fields::{Evidence, Required};
use crate::config::Config;
use crate::error::Result;
use crate::log::{LogReader, Window};
use crate::records::{Case, Manifest};

#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    /// By task, then stratum, then key.
    pub cases: Vec<Case>,
    pub manifest: Manifest,
}

/// What the command line adds to the config.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Files to read in place of the config's log.
    pub paths: Vec<String>,
    pub window: Window,
}

/// Reads the whole log once, for all of the config's tasks.
pub fn draw(config: &Config, options: &Options) -> Result<Sample> {
    let reader = LogReader::of(config, &options.paths)?;
    Partial::scan(config, &reader, options.window)?.finish(config)
}

#[cfg(test)]
mod tests;
