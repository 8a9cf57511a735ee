//! The output folder: what each stage leaves there, and whether it is still current.

mod answers;
mod finished;
mod labels;
mod looks;
mod requests;
mod sample;

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files::write_bytes;
pub use finished::{CaseLine, FinishedRun};
pub use labels::LabelFile;

/// The files that hold or quote production text.
const PRIVATE: &str = "\
# These hold or quote production text.
sample.jsonl
requests.jsonl
answers.jsonl
results.jsonl
cases.csv
report.*
tune.*
summary.md
charts/
messages.log
";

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

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Makes the folder, so that one that cannot be written is found before any work is done.
    pub fn prepare(&self) -> Result<()> {
        let ignore = self.path(".gitignore");
        if ignore.exists() {
            Ok(())
        } else {
            write_bytes(&ignore, PRIVATE)
        }
    }

    /// The path of a file that an earlier stage must have left.
    fn left_by(&self, stage: &str, name: &str) -> Result<PathBuf> {
        let path = self.path(name);
        match path.exists() {
            true => Ok(path),
            false => Err(Error::input(format!(
                "there is no {}; run `understudy {stage}` first",
                path.display()
            ))),
        }
    }

    fn outdated(&self, name: &str, cause: impl std::fmt::Display, stage: &str) -> Error {
        Error::input(format!(
            "{}: {cause}; run `understudy {stage}` again",
            self.path(name).display()
        ))
    }
}
