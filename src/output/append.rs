//! Files that grow by lines, and so are written in place.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::staged::{Readers, folder_of};

/// Opens a file to add lines to. A last line that a crash cut short is ended first.
pub fn append_to(path: &Path, readers: Readers) -> io::Result<File> {
    let mut file = open_or_create(path, readers)?;
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() && file.read(&mut last)? == 1 && last != [b'\n'] {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

pub(super) fn open_or_create(path: &Path, readers: Readers) -> io::Result<File> {
    std::fs::create_dir_all(folder_of(path))?;
    let mut options = File::options();
    options.read(true).append(true).create(true);
    options.mode(readers.mode()).open(path)
}
