//! Whole records of a text log, as one thread takes them at a time.

use std::ops::Range;

/// What a format's splitter found at the start of some bytes.
#[derive(Debug, PartialEq, Eq)]
pub enum Cut {
    /// A record of this length.
    Record(usize),
    /// This many bytes that hold no row: blank lines, punctuation, a repeated header.
    Skip(usize),
    /// The bytes end inside a record.
    Unfinished,
}

pub struct Record {
    pub range: Range<usize>,
    pub line: u64,
    /// Its number among the file's records, from 1.
    pub number: u64,
    /// The file ends in it, with no line break: its writer may not be done.
    pub open_ended: bool,
}

/// A thread's buffer, used again for each block.
#[derive(Default)]
pub struct Block {
    /// Longer than what it holds, so that it need not be cleared for each read.
    pub bytes: Vec<u8>,
    pub records: Vec<Record>,
}
