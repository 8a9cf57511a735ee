//! Cuts a stream of text into blocks of whole records, which any thread can then parse.

use std::io::{self, Read};

use std::sync::Arc;

use super::block::{Block, Cut, Record};
use super::charset::{BOM, Charset};
use super::counts::MAX_ROW_BYTES;
use super::counts::{Place, ReadCounts};
use super::json::{self, Framing};
use super::table::Table;
use super::unpack::{Reader, read_error};
use crate::util::error::{Error, Result};

/// Small enough to stay in a core's cache between being read and being parsed.
pub const BLOCK_BYTES: usize = 1 << 18;

#[derive(Debug, Clone)]
pub enum Syntax {
    Json(Framing),
    Table(Arc<Table>),
}

pub struct TextStream {
    pub name: Arc<str>,
    pub syntax: Syntax,
    pub charset: Charset,
    reader: Reader,
    block_bytes: usize,
    /// Read, and not yet in a block.
    carried: Vec<u8>,
    line: u64,
    records: u64,
    ended: bool,
}

impl TextStream {
    /// Tells the format from the start of the text. `names` are the columns that the config reads.
    pub fn start(
        name: Arc<str>,
        mut reader: Reader,
        names: &[String],
        block_bytes: usize,
        counts: &mut ReadCounts,
    ) -> Result<Self> {
        let mut head = Vec::new();
        let mut start = reader.by_ref().take(BLOCK_BYTES as u64);
        let whole = start.read_to_end(&mut head).map_err(read_error)? < BLOCK_BYTES;
        let charset = Charset::of(&head);
        if head.starts_with(BOM) {
            head.drain(..BOM.len());
        }
        if ends_lines_with_returns(&head) {
            replace_returns(&mut head);
            reader = Box::new(ReturnsAsNewlines(reader));
        }
        let mut line = 1;
        let syntax = match json::sniff(&head) {
            Some(framing) => Syntax::Json(framing),
            None => {
                let found = Table::sniff(&head, whole, charset, names)?;
                if found.has_title {
                    let line = 1 + count_lines(&head[..found.header.start]);
                    let file = name.clone();
                    let what = "this line is read as the header, and those above it as a title";
                    counts.note(&Place { file, line }, what);
                }
                line += count_lines(&head[..found.header.end]);
                head.drain(..found.header.end);
                Syntax::Table(Arc::new(found.table))
            }
        };
        Ok(Self {
            name,
            syntax,
            charset,
            reader: Box::new(io::Cursor::new(head).chain(reader)),
            block_bytes,
            carried: Vec::new(),
            line,
            records: 0,
            ended: false,
        })
    }

    /// Fills `block` with the next records; with none, at the end.
    pub fn next_block(&mut self, block: &mut Block) -> Result<()> {
        block.records.clear();
        if block.bytes.len() > 8 * self.block_bytes.max(self.carried.len()) {
            block.bytes = Vec::new();
        }
        let (mut filled, mut used) = (self.carried.len(), 0);
        block.bytes.resize(block.bytes.len().max(filled), 0);
        block.bytes[..filled].copy_from_slice(&self.carried);
        while block.records.is_empty() && !self.ended {
            block.bytes.copy_within(used..filled, 0);
            filled -= used;
            if filled > MAX_ROW_BYTES {
                return Err(self.error(&format!(
                    "this row is longer than the limit of {} MB; is a quote, a bracket or a line \
                     break missing?",
                    MAX_ROW_BYTES >> 20
                )));
            }
            // Growing by half keeps the work on one long row linear.
            let size = (filled + self.block_bytes.max(filled / 2)).min(MAX_ROW_BYTES + 1);
            block
                .bytes
                .reserve_exact(size.saturating_sub(block.bytes.len()));
            block.bytes.resize(block.bytes.len().max(size), 0);
            filled += self.fill(&mut block.bytes[filled..size])?;
            self.ended = filled < size;
            used = self.split(&block.bytes[..filled], &mut block.records)?;
        }
        self.carried = block.bytes[used..filled].to_vec();
        Ok(())
    }

    fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.reader.read(&mut buffer[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(read_error(error).at(&self.name)),
            }
        }
        Ok(filled)
    }

    /// Returns how many bytes the records, and what lies between them, took.
    fn split(&mut self, bytes: &[u8], records: &mut Vec<Record>) -> Result<usize> {
        let mut at = 0;
        while at < bytes.len() {
            let rest = &bytes[at..];
            let cut = match &mut self.syntax {
                Syntax::Json(framing) => framing.cut(rest, self.ended),
                Syntax::Table(table) => Ok(table.cut(rest, self.ended)),
            };
            let length = match cut.map_err(|cause| self.error(cause))? {
                Cut::Unfinished => break,
                Cut::Skip(length) => length,
                Cut::Record(length) => {
                    self.records += 1;
                    records.push(Record {
                        range: at..at + length,
                        line: self.line,
                        number: self.records,
                        open_ended: self.ended && self.is_open_ended(rest, length),
                    });
                    length
                }
            };
            self.line += match self.syntax {
                Syntax::Json(Framing::Lines) => u64::from(rest[..length].ends_with(b"\n")),
                _ => count_lines(&rest[..length]),
            };
            at += length;
        }
        if self.ended && matches!(self.syntax, Syntax::Json(Framing::InArray)) {
            return Err(self.error(json::ARRAY_CUT_SHORT));
        }
        Ok(at)
    }

    fn is_open_ended(&self, rest: &[u8], length: usize) -> bool {
        let spans_lines = matches!(self.syntax, Syntax::Json(Framing::Documents));
        length == rest.len() && (spans_lines || !rest.ends_with(b"\n"))
    }

    fn error(&self, cause: &str) -> Error {
        Error::input(format!("{}:{}: {cause}", self.name, self.line))
    }
}

fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// As Excel for Mac does. Its cells may still hold line feeds.
fn ends_lines_with_returns(head: &[u8]) -> bool {
    let first_break = memchr::memchr2(b'\r', b'\n', head).unwrap_or(head.len());
    let after_returns = head[first_break..].iter().find(|byte| **byte != b'\r');
    after_returns.is_some_and(|byte| *byte != b'\n')
}

struct ReturnsAsNewlines(Reader);

impl Read for ReturnsAsNewlines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        replace_returns(&mut buffer[..count]);
        Ok(count)
    }
}

fn replace_returns(bytes: &mut [u8]) {
    for byte in bytes.iter_mut().filter(|byte| **byte == b'\r') {
        *byte = b'\n';
    }
}
