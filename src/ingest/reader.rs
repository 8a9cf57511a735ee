//! What a scan reads, and who receives its rows.

use std::sync::Arc;

use encoding_rs::Encoding;

use super::counts::ReadCounts;
use super::input::Input;
use super::join::JoinTable;
use super::presets::Preset;
use super::row::LogRow;
use super::selection::Selection;
use super::text_stream::BLOCK_BYTES;
use crate::util::error::Result;
use crate::util::system::cores;

/// Receives one thread's share of the rows, in no set order.
pub trait Visitor: Send {
    /// The fields to parse. It is asked again for each block.
    fn wanted(&self) -> Arc<Selection>;

    /// An error stops the scan, and gains the row's file and line.
    fn visit(&mut self, row: &LogRow, counts: &mut ReadCounts) -> Result<()>;
}

/// What to read, and how.
#[derive(Debug, Clone)]
pub struct LogReader {
    pub inputs: Vec<Input>,
    pub presets: Vec<Preset>,
    /// Where the rows are a list inside each record, the path to it.
    pub records: Vec<String>,
    /// Where the config names one. A byte order mark overrules it.
    pub encoding: Option<&'static Encoding>,
    /// Whether a trace's calls wait for each other on disk. Most logs of traces do not need it, and a
    /// scan without it says when it was needed.
    pub by_trace: bool,
    /// The top-level fields that the config reads, by which a table's columns are found and spelt.
    pub field_names: Vec<String>,
    pub joins: Arc<[JoinTable]>,
    pub threads: usize,
    pub block_bytes: usize,
    /// For a first look at a log: each thread stops after about this many records, of any kind.
    pub max_records: Option<u64>,
}

impl LogReader {
    pub fn new(inputs: Vec<Input>) -> Self {
        Self {
            inputs,
            presets: Vec::new(),
            records: Vec::new(),
            encoding: None,
            by_trace: true,
            field_names: Vec::new(),
            joins: Arc::default(),
            threads: cores(),
            block_bytes: BLOCK_BYTES,
            max_records: None,
        }
    }

    /// Reads only the first records, on one thread and so in order.
    pub fn first_look(inputs: &[Input], max_records: u64) -> Self {
        Self {
            threads: 1,
            max_records: Some(max_records),
            ..Self::new(inputs.to_vec())
        }
    }

    /// Whether a row may be a list, as `[request, response]` is, and not only an object.
    pub(super) fn allows_lists(&self) -> bool {
        !self.presets.is_empty() || self.max_records.is_some()
    }
}

impl Visitor for JoinTable {
    fn wanted(&self) -> Arc<Selection> {
        Arc::new(Selection::WHOLE)
    }

    fn visit(&mut self, row: &LogRow, _: &mut ReadCounts) -> Result<()> {
        self.insert(row.row())
    }
}
