//! CSV and TSV.

mod dialect;
mod header;

use serde_json::Value;

use self::dialect::{Dialect, Split};
pub use self::header::loose_name;
use super::block::Cut;
use super::charset::BOM;
use super::refill::Refill;
use super::selection::Selection;
use crate::expr::Cells;

const BAD_QUOTE: &str = "its quotes do not pair up; a cell that holds a delimiter or a line break \
    goes in quotes, with each `\"` inside it written twice";

/// How one file's rows are laid out.
#[derive(Debug)]
pub struct Table {
    dialect: Dialect,
    /// Empty for a column that has no name, which is left out of the rows.
    columns: Vec<String>,
    /// The header as the file has it, to know it again where files were joined by `cat`.
    header_line: Vec<u8>,
    pub cells: Cells,
}

impl Table {
    /// `ended` says that nothing follows `bytes`, which are not empty.
    pub fn cut(&self, bytes: &[u8], ended: bool) -> Cut {
        let length = match self.dialect.split(bytes, ended, |_| {}) {
            Split::Row(length) | Split::BadQuote(length) => length,
            Split::Unfinished => return Cut::Unfinished,
        };
        let line = bytes[..length].trim_ascii_end();
        let is_filler = |byte: &u8| {
            *byte == self.dialect.delimiter || matches!(byte, b' ' | b'\t' | b'"' | 0x1a)
        };
        if line.iter().all(is_filler) || line.strip_prefix(BOM).unwrap_or(line) == self.header_line
        {
            Cut::Skip(length)
        } else {
            Cut::Record(length)
        }
    }

    /// Puts one record's wanted cells in `row`. A row of another width is refused, and never shifted.
    pub fn parse(&self, record: &str, wanted: &Selection, row: &mut Value) -> Result<(), String> {
        let mut fields = Refill::new(row);
        let mut width = 0;
        let split = self.dialect.split(record.as_bytes(), true, |cell| {
            if let Some(name) = self.columns.get(width)
                && !name.is_empty()
                && wanted.get(name).is_some()
            {
                fields.write_text(name, &cell.text(record));
            }
            width += 1;
        });
        if !matches!(split, Split::Row(_)) {
            return Err(BAD_QUOTE.to_owned());
        }
        let columns = self.columns.len();
        if width > columns {
            return Err(format!(
                "it has {width} cells under {columns} columns; quote each cell that holds {:?}",
                char::from(self.dialect.delimiter)
            ));
        }
        if self.columns[width..].iter().any(|name| !name.is_empty()) {
            return Err(format!("it has {width} cells under {columns} columns"));
        }
        Ok(())
    }
}
