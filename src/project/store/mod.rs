//! The stages' files in the output folder: reading them, and whether they are still current.

mod answers;
mod finished;
mod labels;
mod looks;
mod requests;
mod sample;
mod unfinished;
mod upgrade;

use std::path::{Path, PathBuf};

use crate::output::OutputFile;
use crate::util::error::{Error, Result};
pub use finished::{CaseLine, CaseOutcome, FinishedRun};
pub use labels::LabelFile;
pub use unfinished::ReplayInProgress;

pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, file: OutputFile) -> PathBuf {
        self.folder.join(file.name())
    }

    /// The path of a file that an earlier stage must have left.
    fn left_by(&self, stage: &str, file: OutputFile) -> Result<PathBuf> {
        let path = self.path(file);
        match path.exists() {
            true => Ok(path),
            false => Err(Error::input(format!(
                "there is no {}; run `understudy {stage}` first",
                path.display()
            ))),
        }
    }

    fn outdated(&self, file: OutputFile, cause: impl std::fmt::Display, stage: &str) -> Error {
        Error::input(format!(
            "{}: {cause}; run `understudy {stage}` again",
            self.path(file).display()
        ))
    }
}
