//! JSON Lines files that one stage writes and the next reads.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::repair_surrogates;
use crate::util::error::{Error, Result};

/// Twice the limit of a log's row, since a preset repeats parts of it.
const LONGEST_LINE: usize = 256 << 20;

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
    let (mut records, mut reader) = (Vec::new(), BufReader::with_capacity(1 << 16, decoded));
    for number in 1_u64.. {
        let (located, mut line) = (
            |cause| Error::input(format!("{}:{number}: {cause}", path.display())),
            String::new(),
        );
        match reader
            .by_ref()
            .take(LONGEST_LINE as u64)
            .read_line(&mut line)
            .map_err(|error| located(error.to_string()))?
        {
            0 => break,
            LONGEST_LINE => {
                return Err(located(format!(
                    "this line is longer than the limit of {} MB",
                    LONGEST_LINE >> 20
                )));
            }
            _ => {}
        }
        if line.starts_with(LFS_POINTER.0) {
            return Err(located(format!("this is {}", LFS_POINTER.1)));
        }
        if !line.trim().is_empty() {
            records.push(parse(&repair_surrogates(line.trim_end())).map_err(located)?);
        }
    }
    Ok(records)
}

/// How it starts, and what to say of it. Logs and frozen samples are large, and so are often kept there.
pub const LFS_POINTER: (&str, &str) = (
    "version https://git-lfs",
    "a Git LFS pointer; fetch its content with `git lfs pull`, or check out with `lfs: true`",
);
