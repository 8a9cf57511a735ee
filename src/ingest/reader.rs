//! What a scan reads, and who receives its rows.

use std::sync::Arc;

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
    pub preset: Option<Preset>,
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
            preset: None,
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
        self.preset.is_some() || self.max_records.is_some()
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
