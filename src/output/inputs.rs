//! The files that a command reads, and so must not write.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use crate::util::error::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Inputs(HashSet<PathBuf>);

impl Inputs {
    pub fn and(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.0
            .extend(paths.into_iter().map(|path| resolved(path.as_ref())));
        self
    }

    /// For a file that is read and written on purpose.
    pub fn except(mut self, path: &Path) -> Self {
        self.0.remove(&resolved(path));
        self
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.0.contains(&resolved(path))
    }

    pub fn check_spared(&self, path: &Path, advice: &str) -> Result<()> {
        match self.contains(path) {
            true => Err(Error::input(format!(
                "{} is an input, and this command would write to it; {advice}",
                path.display()
            ))),
            false => Ok(()),
        }
    }
}

/// One spelling for every way to reach a file, also for a file that is not there yet.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut whole = PathBuf::new();
    for part in absolute.components() {
        match part {
            Component::ParentDir => drop(whole.pop()),
            name => whole.push(name),
        }
        if whole.is_symlink() {
            whole = whole.canonicalize().unwrap_or(whole);
        }
    }
    // This also settles the letter case where the file system ignores it.
    whole.canonicalize().unwrap_or(whole)
}
