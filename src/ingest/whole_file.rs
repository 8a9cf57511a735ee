//! A log file as a reader, whose truncation during the scan is an error and never a shorter log.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// A file that was emptied and has filled up again no longer starts with these.
const FIRST_BYTES: usize = 4096;

pub struct WholeFile {
    file: File,
    /// Its size when it was listed. A pipe has none.
    listed_size: Option<u64>,
    position: u64,
    first: Vec<u8>,
}

impl WholeFile {
    pub fn open(path: &Path, listed_size: Option<u64>) -> io::Result<Self> {
        Ok(Self {
            file: File::open(path)?,
            listed_size,
            position: 0,
            first: Vec::new(),
        })
    }

    fn is_intact(&self, listed_size: u64) -> io::Result<bool> {
        let mut first = vec![0; self.first.len()];
        Ok(self.position >= listed_size
            && self.file.metadata()?.len() >= self.position
            && self.file.read_exact_at(&mut first, 0).is_ok()
            && first == self.first)
    }
}

impl Read for WholeFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.position += count as u64;
        let room = FIRST_BYTES - self.first.len();
        self.first.extend_from_slice(&buffer[..count.min(room)]);
        match self
            .listed_size
            .filter(|_| count == 0 && !buffer.is_empty())
        {
            Some(size) if !self.is_intact(size)? => Err(io::Error::other(
                "the file was cut short or rotated while it was read, so rows are missing; run \
                 again, or read a copy",
            )),
            _ => Ok(count),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_may_grow_but_not_shrink_or_start_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        for (later, is_whole) in [
            ("old 1\nold 2\nold 3\n", true),
            ("old 1\n", false),
            ("", false),
            ("new 1\nnew 2\nnew 3\n", false),
        ] {
            std::fs::write(&path, "old 1\nold 2\n").unwrap();
            let mut file = WholeFile::open(&path, Some(12)).unwrap();
            file.read_exact(&mut [0; 6]).unwrap();
            std::fs::write(&path, later).unwrap();
            assert_eq!(
                file.read_to_end(&mut Vec::new()).is_ok(),
                is_whole,
                "{later}"
            );
        }
    }
}
