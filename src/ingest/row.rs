//! A row during a scan, and what is kept of one that may be drawn.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::counts::Place;
use super::input::{COMMAND_NAME, STDIN_NAME};
use super::parquet::RowGroup;
use super::presets::{self, Preset};
use super::selection::Selection;
use super::table::Table;
use crate::expr::{Cells, Row};
use crate::util::error::{Error, Result};
use crate::util::files::{Spooled, is_large_json, parse_folded};
use crate::util::system::{cores, map_in_parallel};

pub struct LogRow<'a> {
    /// At least the wanted fields.
    pub fields: &'a Value,

    pub place: &'a Place,
    /// Its record's number in the file, from 1, and its own where a preset makes several rows of one.
    pub numbers: (u64, usize),
    /// Why it cannot be replayed, where a preset knows.
    pub left_out: Option<&'static str>,
    /// The model that answered, where a preset knows it to be another than `row.model`.
    pub served_by: Option<&'a str>,
    pub(super) whole: Whole<'a>,
}

/// Where the rest of a row is to be had.
#[derive(Clone, Copy)]
pub(super) enum Whole<'a> {
    InFields,
    Json(&'a str),
    /// The record that a preset makes the row of.
    Record(Preset, &'a str),
    Table(&'a Arc<Table>, &'a str),
    Parquet(&'a RowGroup, usize),
}

/// A whole row in its cheapest form.
#[derive(Debug, Clone)]
pub enum StoredRow {
    Json(Spooled),
    Record(Preset, Spooled),
    Table(Arc<Table>, Spooled),
    /// Not read yet: see [`StoredRow::load`].
    Parquet(RowGroup, usize),
}

impl Whole<'_> {
    pub(super) fn cells(self) -> Cells {
        match self {
            Self::Table(table, _) => table.cells,
            _ => Cells::Typed,
        }
    }
}

pub(super) fn default_id(place: &Place, numbers: (u64, usize)) -> String {
    match numbers {
        (record, 0) => format!("{}:{record}", place.file),
        (record, part) => format!("{}:{record}.{part}", place.file),
    }
}

impl LogRow<'_> {
    pub fn row(&self) -> Row<'_> {
        Row {
            fields: self.fields,
            cells: self.whole.cells(),
        }
    }

    /// The id of a row that has none of its own.
    pub fn default_id(&self) -> String {
        default_id(self.place, self.numbers)
    }

    /// Whether it came from standard input or a command, and so from no file of its own name.
    pub fn is_from_stream(&self) -> bool {
        [STDIN_NAME, COMMAND_NAME].contains(&&*self.place.file)
    }

    pub fn store(&self) -> StoredRow {
        match self.whole {
            Whole::InFields => StoredRow::of(self.fields),
            Whole::Json(text) => StoredRow::Json(Spooled::new(text.to_owned())),
            Whole::Record(preset, text) => StoredRow::Record(preset, Spooled::new(text.to_owned())),
            Whole::Table(table, text) => {
                StoredRow::Table(table.clone(), Spooled::new(text.to_owned()))
            }
            Whole::Parquet(group, index) => StoredRow::Parquet(group.clone(), index),
        }
    }
}

impl StoredRow {
    pub fn is_loaded(&self) -> bool {
        !matches!(self, Self::Parquet(..))
    }

    pub fn of(fields: &Value) -> Self {
        Self::Json(Spooled::new(fields.to_string()))
    }

    /// Long lists of numbers come folded.
    pub fn value(&self) -> Result<Value> {
        let unreadable = |error| Error::input(format!("a drawn row cannot be read: {error}"));
        let mut row = Value::Null;
        match self {
            Self::Json(json) => row = parse_folded(&json.text()?).map_err(unreadable)?,
            Self::Record(preset, json) => {
                let json = json.text()?;
                let mut record = parse_folded(&json).map_err(unreadable)?;
                if is_large_json(&json) {
                    preset
                        .fields(false)
                        .unwrap_or(Selection::WHOLE)
                        .unfold(&mut record)
                        .map_err(unreadable)?;
                }
                row = presets::row_of(*preset, record);
            }
            Self::Table(table, text) => table
                .parse(&text.text()?, &Selection::WHOLE, &mut row)
                .map_err(Error::input)?,
            Self::Parquet(group, index) => group.fetch([*index], |_, fetched| row = fetched)?,
        }
        Ok(row)
    }

    /// Reads the Parquet rows among `rows`, in one pass over each row group that has any.
    pub fn load<'a>(rows: impl Iterator<Item = &'a mut Self>) -> Result<()> {
        type Wanted<'a> = BTreeMap<usize, Vec<&'a mut StoredRow>>;
        let mut groups: BTreeMap<_, (RowGroup, Wanted)> = BTreeMap::new();
        for row in rows {
            if let Self::Parquet(group, index) = row {
                let (_, wanted) = groups
                    .entry((group.file.name.clone(), group.index))
                    .or_insert_with(|| (group.clone(), Wanted::new()));
                wanted.entry(*index).or_default().push(row);
            }
        }
        let fetch = |(group, mut wanted): (RowGroup, Wanted)| {
            group.fetch(Vec::from_iter(wanted.keys().copied()), |index, value| {
                let stored = Self::of(&value);
                wanted
                    .remove(&index)
                    .into_iter()
                    .flatten()
                    .for_each(|row| *row = stored.clone());
            })
        };
        let results = map_in_parallel(groups.into_values(), cores(), fetch);
        results.into_iter().collect()
    }
}
