//! JSON Lines files that one stage writes and the next reads.

use std::fs::File;
use std::fs::OpenOptions;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::io::{BufRead, BufReader};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serialize;

use super::{repair_surrogates, write_atomically};
use crate::error::{Error, Result};

/// Reads every line that is not blank with `parse`, whose error gains the file and line.
pub fn read_json_lines<T>(
    path: &Path,
    mut parse: impl FnMut(&str) -> Result<T, String>,
) -> Result<Vec<T>> {
    let file = File::open(path)
        .map_err(|error| Error::input(format!("cannot read {}: {error}", path.display())))?;
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);
    let mut records = Vec::new();
    for (index, line) in BufReader::with_capacity(1 << 16, decoded)
        .lines()
        .enumerate()
    {
        let located = |cause| Error::input(format!("{}:{}: {cause}", path.display(), index + 1));
        let line = line.map_err(|error| located(error.to_string()))?;
        if !line.trim().is_empty() {
            records.push(parse(&repair_surrogates(&line)).map_err(located)?);
        }
    }
    Ok(records)
}

pub fn write_json_lines<T: Serialize>(
    path: &Path,
    records: impl IntoIterator<Item = T>,
) -> Result<()> {
    write_atomically(path, |out| {
        for record in records {
            serde_json::to_writer(&mut *out, &record)?;
            out.write_all(b"\n")?;
        }
        Ok(())
    })
}

/// Opens a file to add lines to. A last line that a crash cut short is ended first.
pub fn append_to(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
    let mut file = options.read(true).append(true).create(true).open(path)?;
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() && file.read(&mut last)? == 1 && last != [b'\n'] {
        file.write_all(b"\n")?;
    }
    Ok(file)
}
