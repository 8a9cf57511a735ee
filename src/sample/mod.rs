//! From log rows to weighted cases.
//!
//! A scan gives a [`Partial`]: counts, and each stratum's smallest keys. Partials merge exactly, and
//! the last one becomes the [`Sample`].

mod admission;
mod allocation;
mod condition_index;
mod copies;
mod draw;
mod drawn_row;
mod fields;
mod finish;
mod partial;
mod queues;
mod scanner;
mod settings;
mod source;
mod stratifier;
mod totals;

pub use admission::{Admission, Admitted, Window};
pub use fields::{Required, SeenFields};
pub use partial::Partial;
pub use settings::{condition_fingerprint, made_from, weighed_by};
pub use source::{log_of, reader};
pub use stratifier::{Memo, Placement, Stratifier, why_unanswered};

use crate::config::Config;
use crate::records::{Case, Manifest};
use crate::util::error::Result;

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
    let mut sample = draw_part(config, options)?.finish(config)?;
    sample.manifest.paths.clone_from(&options.paths);
    Ok(sample)
}

/// The same, up to where it can be merged with the draws from other parts of a log.
pub fn draw_part(config: &Config, options: &Options) -> Result<Partial> {
    Partial::scan(config, &reader(config, &options.paths)?, options.window)
}

#[cfg(test)]
mod tests;
