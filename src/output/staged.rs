//! A file is written beside its place and then renamed, so it appears whole or not at all.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use digest_io::HashWriter;
use serde::Serialize;
use sha2::Sha256;
use tempfile::TempPath;

use crate::util::error::{Error, Result};
use crate::util::text::json_escaping;

pub(super) const PARTIAL: &str = ".partial-";
const RANDOM_LETTERS: usize = 6;

/// Who may read a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// For whatever may hold production text.
    Owner,
    /// As far as the umask allows.
    Anyone,
}

impl Readers {
    pub(super) fn mode(self) -> u32 {
        match self {
            Self::Owner => 0o600,
            Self::Anyone => 0o666,
        }
    }
}

/// On the disk, and not yet in its place. It is deleted when dropped.
pub(super) struct Staged {
    temporary: TempPath,
    path: PathBuf,
    pub digest: String,
}

impl Staged {
    pub fn write(
        path: &Path,
        readers: Readers,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self> {
        let write = || {
            std::fs::create_dir_all(folder_of(path))?;
            let temporary = tempfile::Builder::new()
                .prefix(PARTIAL)
                .rand_bytes(RANDOM_LETTERS)
                .permissions(Permissions::from_mode(readers.mode()))
                .tempfile_in(folder_of(path))?;
            let mut out = BufWriter::with_capacity(1 << 18, HashWriter::new(temporary.as_file()));
            fill(&mut out)?;
            let digest = digest(out.into_inner()?);
            temporary.as_file().sync_all()?;
            Ok(Self {
                temporary: temporary.into_temp_path(),
                path: path.to_owned(),
                digest,
            })
        };
        write().map_err(|error| cannot_write(path, error))
    }

    pub fn replace(self) -> Result<()> {
        let renamed = self.temporary.persist(&self.path);
        renamed.map_err(|error| cannot_write(&self.path, error.error))
    }

    /// Fails if anything has its name.
    pub fn create(self) -> Result<()> {
        let renamed = self.temporary.persist_noclobber(&self.path);
        renamed.map_err(|error| cannot_write(&self.path, error.error))
    }
}

/// Whether a killed command left a file of this name.
pub(super) fn is_partial(name: &str) -> bool {
    name.strip_prefix(PARTIAL).is_some_and(|rest| {
        rest.len() == RANDOM_LETTERS && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

pub(super) fn digest_of(path: &Path) -> io::Result<String> {
    let mut hashing = HashWriter::new(io::sink());
    io::copy(&mut File::open(path)?, &mut hashing)?;
    Ok(digest(hashing))
}

fn digest(written: HashWriter<Sha256, impl Write>) -> String {
    hex::encode(&written.finalize()[..16])
}

pub(super) fn folder_of(path: &Path) -> &Path {
    let parent = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

pub(super) fn cannot_write(path: &Path, error: io::Error) -> Error {
    let message = format!("cannot write {}: {error}", path.display());
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Error::abandoned(format!(
            "{message}; free some space and run the same command"
        )),
        _ => Error::input(message),
    }
}

pub(super) fn json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    out.write_all(b"\n")
}

pub fn json_lines<T: Serialize>(
    out: &mut dyn Write,
    records: impl IntoIterator<Item = T>,
) -> io::Result<()> {
    records.into_iter().try_for_each(|record| {
        let mut line = serde_json::to_string(&record)?;
        // Python's `splitlines`, for one, breaks a line at these.
        if !line.is_ascii() {
            line = json_escaping(&line, |it| matches!(it, '\u{85}' | '\u{2028}' | '\u{2029}'));
        }
        writeln!(out, "{line}")
    })
}
