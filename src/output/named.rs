//! Files outside the output folder: those that the user names, the labels and the cache.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::append::{append_to, open_or_create};
use super::staged::{PARTIAL, Staged, cannot_write, folder_of};
use super::{Inputs, NamedKind, Readers, git};
use crate::util::error::{Error, Result};

const ADVICE: &str = "name another file";

/// A place that holds nothing, or else an earlier file of the same kind.
pub struct NamedFile {
    path: PathBuf,
    kind: NamedKind,
}

impl NamedFile {
    pub fn reserve(path: &Path, kind: NamedKind, inputs: &Inputs) -> Result<Self> {
        inputs.check_spared(path, ADVICE)?;
        let file = Self {
            path: path.to_owned(),
            kind,
        };
        file.check_is_ours()?;
        let is_device = path.exists() && !path.is_file();
        if file.readers() == Readers::Owner && !is_device && git::is_in_work_tree(folder_of(path)) {
            let patterns = [git::pattern_for(path), format!("{PARTIAL}*")];
            git::ignore(folder_of(path), &patterns)?;
        }
        Ok(file)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn replace(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let staged = Staged::write(&self.path, self.readers(), fill)?;
        self.check_is_ours()?;
        staged.replace()
    }

    pub fn append(&self) -> io::Result<File> {
        append_to(&self.path, self.readers())
    }

    fn readers(&self) -> Readers {
        match self.kind {
            NamedKind::ManPage => Readers::Anyone,
            NamedKind::Results | NamedKind::LabelExport | NamedKind::ServerLog => Readers::Owner,
        }
    }

    fn check_is_ours(&self) -> Result<()> {
        // Appending follows a link, and may go to a pipe. A rename would replace either.
        let is_appended = self.kind == NamedKind::ServerLog;
        let found = match is_appended {
            true => self.path.metadata(),
            false => self.path.symlink_metadata(),
        };
        let is_ours = found.ok().is_none_or(|found| match found.is_file() {
            true => found.len() == 0 || self.kind.resembles(&self.path),
            false => is_appended,
        });
        is_ours.then_some(()).ok_or_else(|| {
            Error::input(format!(
                "{} is not an earlier output of this command; move it, or {ADVICE}",
                self.path.display()
            ))
        })
    }
}

/// Writes a file that is then the user's to edit. It fails if anything has that name.
pub fn create_new(path: &Path, readers: Readers, bytes: &[u8]) -> Result<()> {
    Staged::write(path, readers, |out| out.write_all(bytes))?.create()
}

/// Makes a database's file private and keeps it from git, and gives a file beside it to lock.
///
/// `is_ours` looks at a file that is there already. `in_own_folder` says that no one else uses its folder.
pub fn prepare_database(
    path: &Path,
    in_own_folder: bool,
    is_ours: impl FnOnce() -> Result<()>,
) -> Result<File> {
    if path.metadata().is_ok_and(|found| found.len() > 0) {
        is_ours()?;
    }
    let folder = folder_of(path);
    let name = git::pattern_for(path);
    let mut patterns = vec![name.clone(), format!("{name}-*")];
    if in_own_folder || !folder.exists() {
        patterns.push(git::IGNORE.to_owned());
    }
    if patterns.len() > 2 || git::is_in_work_tree(folder) {
        git::ignore(folder, &patterns)?;
    }
    let prepare = || {
        // Opening and closing a database that this process has open would drop SQLite's locks.
        if !path.exists() {
            open_or_create(path, Readers::Owner)?;
        }
        // SQLite gives its side files the database's mode. A group that may write was let in on purpose.
        let mut mode = path.metadata()?.permissions().mode() & 0o777;
        if mode & 0o020 == 0 && path.is_file() {
            mode &= 0o700;
            // Only its owner can change this, and another user's file is theirs to share.
            let _ = std::fs::set_permissions(path, Permissions::from_mode(mode));
        }
        let mut lock = path.canonicalize()?.into_os_string();
        lock.push("-lock");
        File::open(&lock).or_else(|_| open_or_create(lock.as_ref(), Readers::Anyone))
    };
    prepare().map_err(|error| cannot_write(path, error))
}
