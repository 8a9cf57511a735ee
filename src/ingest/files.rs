//! From a file, a folder or a glob to the files that it names.
//!
//! A folder that cannot be read is an error, since passing over it would give a verdict on a part
//! of the log.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::util::error::{Error, Result};

const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

enum Segment<'a> {
    Literal(Component<'a>),
    Wildcard(Pattern),
    /// `**`
    AnyFolders,
    /// A final `/`, which only a folder matches.
    Slash,
}

#[derive(Default)]
struct Search {
    files: Vec<PathBuf>,
    /// Each folder with the number of segments left there, so that links cannot lead in circles.
    visited: HashSet<(PathBuf, usize)>,
}

/// In the order of their names. A folder gives all that is under it.
pub fn matching(pattern: &str, folder: &Path) -> Result<Vec<PathBuf>> {
    let literal = folder.join(pattern);
    let mut search = Search::default();
    if literal.exists() {
        search.take(&literal)?;
    } else {
        let segments: Result<Vec<Segment>, _> =
            Path::new(pattern).components().map(segment).collect();
        let mut segments = segments
            .map_err(|error| Error::input(format!("`{pattern}` is not a glob: {}", error.msg)))?;
        segments.extend(pattern.ends_with('/').then_some(Segment::Slash));
        search.follow(folder, &segments)?;
    }
    Ok(search.files)
}

fn segment(part: Component<'_>) -> Result<Segment<'_>, glob::PatternError> {
    Ok(match &*part.as_os_str().to_string_lossy() {
        "**" => Segment::AnyFolders,
        name if name.contains(['*', '?', '[']) => Segment::Wildcard(Pattern::new(name)?),
        _ => Segment::Literal(part),
    })
}

impl Search {
    fn follow(&mut self, path: &Path, segments: &[Segment]) -> Result<()> {
        match segments {
            [] | [Segment::AnyFolders] | [Segment::Slash, ..] => self.take(path),
            [Segment::Literal(name), rest @ ..] => {
                let next = path.join(name);
                match next.symlink_metadata() {
                    Ok(_) => self.follow_into(&next, rest),
                    Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                    Err(error) => Err(unreadable(&next, error)),
                }
            }
            [Segment::Wildcard(pattern), rest @ ..] => {
                let mut children = self.children(path, segments.len())?.into_iter();
                children.try_for_each(|(name, child)| match pattern.matches_with(&name, OPTIONS) {
                    true => self.follow_into(&child, rest),
                    false => Ok(()),
                })
            }
            [Segment::AnyFolders, rest @ ..] => {
                let children = self.children(path, segments.len())?;
                if !children.is_empty() {
                    self.follow(path, rest)?;
                }
                for (name, child) in children {
                    if !name.starts_with('.') && may_be_a_folder(&child)? {
                        self.follow(&child, segments)?;
                    }
                }
                Ok(())
            }
        }
    }

    /// A link that leads nowhere is an error here: it may be a day on a disk that is not mounted.
    fn follow_into(&mut self, path: &Path, rest: &[Segment]) -> Result<()> {
        let found = path.metadata().map_err(|error| unreadable(path, error))?;
        match found.is_dir() || rest.is_empty() {
            true => self.follow(path, rest),
            false => Ok(()),
        }
    }

    fn take(&mut self, path: &Path) -> Result<()> {
        if !path.is_dir() {
            self.files.push(path.to_owned());
            return Ok(());
        }
        for (name, child) in self.children(path, 0)? {
            // Spark and Hadoop leave `_SUCCESS` and `.part-0.crc` beside their output.
            if !name.starts_with(['.', '_']) {
                self.take(&child)?;
            }
        }
        Ok(())
    }

    /// A folder's entries with their names as text. There are none on a second visit.
    fn children(&mut self, folder: &Path, segments_left: usize) -> Result<Vec<(String, PathBuf)>> {
        let mut list = || {
            if !self.visited.insert((folder.canonicalize()?, segments_left)) {
                return Ok(Vec::new());
            }
            let named = |entry: std::fs::DirEntry| {
                (
                    entry.file_name().to_string_lossy().into_owned(),
                    entry.path(),
                )
            };
            folder.read_dir()?.map(|entry| entry.map(named)).collect()
        };
        let listed: io::Result<Vec<_>> = list();
        let mut children = listed.map_err(|error| unreadable(folder, error))?;
        children.sort_by(|a, b| a.1.cmp(&b.1));
        Ok(children)
    }
}

/// `**` meets every entry, so there a link that leads nowhere is no sign of a missing log.
fn may_be_a_folder(path: &Path) -> Result<bool> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(unreadable(path, error)),
        found => Ok(found.is_ok_and(|found| found.is_dir())),
    }
}

fn unreadable(path: &Path, error: io::Error) -> Error {
    Error::input(format!(
        "cannot read {}: {error}; a part of the log may be there, so make it readable, or leave it \
         out of the paths",
        path.display()
    ))
}
