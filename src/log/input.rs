//! From the paths in a config to the files that they name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::system::Program;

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
    File(PathBuf),
    Stdin,
    Command(Program),
}

impl Input {
    pub fn command(program: &Program) -> Self {
        Self {
            name: COMMAND_NAME.into(),
            origin: Origin::Command(program.clone()),
        }
    }

    /// Expands files, globs, folders and `-`, relative to `folder`. A file named twice is read once.
    pub fn find(patterns: &[String], folder: &Path) -> Result<Vec<Self>> {
        let mut inputs = Vec::new();
        let mut seen = HashSet::new();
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
            for path in files_matching(pattern, folder)? {
                if seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                    inputs.push(Self {
                        name: name_from(folder, &path).into(),
                        origin: Origin::File(path),
                    });
                }
            }
        }
        Ok(inputs)
    }

    /// Bytes to read, where that is known beforehand.
    pub fn size(&self) -> Option<u64> {
        let Origin::File(path) = &self.origin else {
            return None;
        };
        let metadata = path.metadata().ok()?;
        metadata.is_file().then_some(metadata.len())
    }
}

fn name_from(folder: &Path, path: &Path) -> String {
    let relative = path.strip_prefix(folder).unwrap_or(path);
    let relative = relative.strip_prefix(".").unwrap_or(relative);
    relative
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

fn files_matching(pattern: &str, folder: &Path) -> Result<Vec<PathBuf>> {
    let literal = folder.join(pattern);
    let mut files = Vec::new();
    if literal.exists() {
        add_files(&literal, &mut files, &mut HashSet::new())?;
    } else {
        let escaped = glob::Pattern::escape(&folder.to_string_lossy());
        let options = glob::MatchOptions {
            require_literal_leading_dot: true,
            ..glob::MatchOptions::new()
        };
        let matches = glob::glob_with(
            &Path::new(&escaped).join(pattern).to_string_lossy(),
            options,
        )
        .map_err(|error| Error::input(format!("`{pattern}` is not a glob: {}", error.msg)))?;
        for path in matches {
            let path = path.map_err(|error| Error::input(error.to_string()))?;
            add_files(&path, &mut files, &mut HashSet::new())?;
        }
    }
    if files.is_empty() {
        return Err(Error::input(format!(
            "no log file matches `{pattern}` (looked for {})",
            std::path::absolute(&literal).unwrap_or(literal).display()
        )));
    }
    Ok(files)
}

fn add_files(path: &Path, files: &mut Vec<PathBuf>, visited: &mut HashSet<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    let unreadable = |error| Error::input(format!("cannot read {}: {error}", path.display()));
    if !visited.insert(path.canonicalize().map_err(unreadable)?) {
        return Ok(());
    }
    let mut children = Vec::new();
    for entry in path.read_dir().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        // Spark and Hadoop leave `_SUCCESS` and `.part-0.crc` beside their output.
        if !entry.file_name().to_string_lossy().starts_with(['.', '_']) {
            children.push(entry.path());
        }
    }
    children.sort();
    children
        .iter()
        .try_for_each(|child| add_files(child, files, visited))
}
