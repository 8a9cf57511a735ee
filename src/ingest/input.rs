//! From the paths in a config to the files that they name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::files;
use crate::output::is_our_output;
use crate::util::error::{Error, Result};
use crate::util::system::Program;
use crate::util::text::unused_name;

/// The path that stands for standard input.
pub const STDIN: &str = "-";
pub const STDIN_NAME: &str = "stdin";
pub const COMMAND_NAME: &str = "command";

/// One stream of rows.
#[derive(Debug, Clone)]
pub struct Input {
    /// For messages and default ids: a file's path from the config.
    pub name: Arc<str>,
    pub origin: Origin,
}

#[derive(Debug, Clone)]
pub enum Origin {
    /// With its size when it was listed, unless it is a pipe.
    File(PathBuf, Option<u64>),
    Stdin,
    /// With the time that it may go without printing.
    Command(Program, Duration),
}

impl Input {
    pub fn file(path: &Path) -> Self {
        Self {
            name: path.display().to_string().into(),
            origin: Origin::File(
                path.to_owned(),
                path.metadata()
                    .ok()
                    .filter(|it| it.is_file())
                    .map(|it| it.len()),
            ),
        }
    }

    pub fn command(program: &Program, timeout: Duration) -> Self {
        Self {
            name: COMMAND_NAME.into(),
            origin: Origin::Command(program.clone(), timeout),
        }
    }

    /// A log's files. Our own output is among them only where a path names that very file.
    pub fn find(patterns: &[String], folder: &Path) -> Result<Vec<Self>> {
        Self::find_all_but(patterns, folder, is_our_output)
    }

    /// Expands files, globs, folders and `-`, relative to `folder`. A file named twice is read once.
    pub fn find_all_but(
        patterns: &[String],
        folder: &Path,
        is_passed_over: impl Fn(&Path) -> bool,
    ) -> Result<Vec<Self>> {
        let mut inputs = Vec::new();
        let (mut seen, mut names) = (HashSet::new(), HashSet::new());
        for pattern in patterns {
            if pattern == STDIN {
                if seen.insert(PathBuf::from(STDIN)) {
                    inputs.push(Self {
                        name: STDIN_NAME.into(),
                        origin: Origin::Stdin,
                    });
                }
                continue;
            }
            let literal = folder.join(pattern);
            let mut paths = files::matching(pattern, folder)?;
            let matched = paths.len();
            paths.retain(|path| *path == literal || !is_passed_over(path));
            if paths.is_empty() {
                let place = std::path::absolute(&literal).unwrap_or(literal);
                let place = place.display();
                let ours = ", and found only understudy's own output";
                let ours = if matched > 0 { ours } else { "" };
                let message = format!("no log file matches `{pattern}` (looked for {place}{ours})");
                return Err(Error::input(message));
            }
            for path in paths {
                if seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                    // Two names that are not UTF-8 may read alike, and their rows would share ids.
                    let name = unused_name(&name_from(folder, &path), |name| names.contains(name));
                    names.insert(name.clone());
                    let found = path.metadata().ok().filter(|found| found.is_file());
                    inputs.push(Self {
                        name: name.into(),
                        origin: Origin::File(path, found.map(|found| found.len())),
                    });
                }
            }
        }
        Ok(inputs)
    }

    /// Bytes to read, where that is known beforehand.
    pub fn size(&self) -> Option<u64> {
        match self.origin {
            Origin::File(_, size) => size,
            Origin::Stdin | Origin::Command(..) => None,
        }
    }
}

fn name_from(folder: &Path, path: &Path) -> String {
    let relative = path.strip_prefix(folder).unwrap_or(path);
    let relative = relative.strip_prefix(".").unwrap_or(relative);
    relative
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
