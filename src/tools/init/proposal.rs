//! What `init` would write and say.

use std::path::PathBuf;

use crate::sample::Sample;

pub struct Proposal {
    /// The config comes last. None of them exists yet.
    pub files: Vec<(PathBuf, String)>,
    /// A prompt gate's frozen sample, with its folder.
    pub sample: Option<(PathBuf, Sample)>,
    /// What was found, for the terminal.
    pub summary: String,
    pub warnings: Vec<String>,
}
