//! Parquet: a scan reads only the wanted columns, and the drawn rows are fetched afterwards.

mod column;
mod hints;
mod shape;

use std::collections::HashMap;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::column::reader::get_column_reader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::serialized_reader::SerializedPageReader;
use serde_json::Value;
use tempfile::TempPath;

use self::column::{Column, TOO_LARGE, check_row_size};
use self::shape::Shape;
use super::selection::Selection;
use crate::util::error::{Error, Result};

/// The most rows, and about the most bytes, that are decoded at a time.
const BATCH_ROWS: usize = 128;
const BATCH_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub enum Location {
    InPlace(PathBuf),
    Spooled(TempPath),
}

/// Holds no open file, since a sample may have rows in thousands of them.
#[derive(Debug)]
pub struct ParquetFile {
    pub name: Arc<str>,
    location: Location,
    metadata: ParquetMetaData,
    durations: HashMap<String, i128>,
    partition: Vec<(String, Value)>,
}

/// A run of rows that is stored together, and that one thread reads.
#[derive(Debug, Clone)]
pub struct RowGroup {
    pub file: Arc<ParquetFile>,
    pub index: usize,
    /// Rows of the file that come before it.
    pub offset: u64,
}

impl Location {
    fn path(&self) -> &Path {
        match self {
            Self::InPlace(path) => path,
            Self::Spooled(path) => path,
        }
    }
}

pub fn row_groups(name: Arc<str>, location: Location) -> Result<Vec<RowGroup>> {
    let metadata =
        guarded(|| ParquetMetaDataReader::new().parse_and_finish(&File::open(location.path())?))?;
    let file = Arc::new(ParquetFile {
        durations: hints::durations(&metadata).unwrap_or_default(),
        partition: hints::partition_columns(&name),
        name,
        location,
        metadata,
    });
    let mut groups = Vec::new();
    let mut offset = 0_u64;
    for index in 0..file.metadata.num_row_groups() {
        let file = file.clone();
        let group = RowGroup {
            file,
            index,
            offset,
        };
        offset = offset.saturating_add(group.rows() as u64);
        groups.push(group);
    }
    Ok(groups)
}

impl RowGroup {
    fn rows(&self) -> usize {
        usize::try_from(self.file.metadata.row_group(self.index).num_rows()).unwrap_or(0)
    }

    /// Bytes on disk that no other reader has shown on the progress bar.
    pub fn unread_bytes(&self) -> u64 {
        let size = self.file.metadata.row_group(self.index).compressed_size();
        match self.file.location {
            Location::InPlace(_) => u64::try_from(size).unwrap_or(0),
            Location::Spooled(_) => 0,
        }
    }

    /// Calls `visit` with each row's index in the group and its wanted fields.
    pub fn scan(
        &self,
        wanted: &Selection,
        mut visit: impl FnMut(usize, &mut Value) -> Result<()>,
    ) -> Result<()> {
        let (shape, mut columns) = self.guarded(|| self.open(wanted))?;
        let mut row = Value::Null;
        let batch = (BATCH_BYTES / self.bytes_per_row().max(1)).clamp(1, BATCH_ROWS);
        for start in (0..self.rows()).step_by(batch) {
            let count = batch.min(self.rows() - start);
            self.guarded(|| columns.iter_mut().try_for_each(|it| it.load(0, count)))?;
            for index in start..start + count {
                self.guarded(|| shape.assemble_row(&mut columns, &mut row))?;
                self.add_partition(&mut row);
                visit(index, &mut row)?;
            }
        }
        Ok(())
    }

    /// Calls `visit` with the whole rows at `indices`, which rise.
    pub fn fetch(
        &self,
        indices: impl IntoIterator<Item = usize>,
        mut visit: impl FnMut(usize, Value),
    ) -> Result<()> {
        self.guarded(|| {
            let (shape, mut columns) = self.open(&Selection::WHOLE)?;
            let mut next = 0;
            for index in indices {
                columns
                    .iter_mut()
                    .try_for_each(|it| it.load(index - next, 1))?;
                let mut row = Value::Null;
                shape.assemble_row(&mut columns, &mut row)?;
                self.add_partition(&mut row);
                visit(index, row);
                next = index + 1;
            }
            Ok(())
        })
    }

    /// A mean over all columns, wanted or not. A value that many rows share counts once.
    fn bytes_per_row(&self) -> usize {
        self.per_row(ColumnChunkMetaData::uncompressed_size)
    }

    fn per_row(&self, amount: fn(&ColumnChunkMetaData) -> i64) -> usize {
        let columns = self.file.metadata.row_group(self.index).columns().iter();
        columns
            .map(|it| usize::try_from(amount(it)).unwrap_or(0))
            .fold(0, usize::saturating_add)
            / self.rows().max(1)
    }

    fn add_partition(&self, row: &mut Value) {
        for (name, value) in &self.file.partition {
            row.as_object_mut()
                .map(|fields| fields.entry(name).or_insert_with(|| value.clone()));
        }
    }

    fn open(&self, wanted: &Selection) -> Result<(Shape, Vec<Column>), ParquetError> {
        check_row_size(
            self.bytes_per_row(),
            self.per_row(ColumnChunkMetaData::num_values),
        )?;
        let group = self.file.metadata.row_group(self.index);
        let file = Arc::new(File::open(self.file.location.path())?);
        let (shape, leaves) = Shape::of(group.schema_descr().root_schema(), wanted)?;
        let mut columns = Vec::new();
        for leaf in leaves {
            let chunk = group.column(leaf);
            let pages = SerializedPageReader::new(file.clone(), chunk, self.rows(), None)?;
            let reader = get_column_reader(chunk.column_descr_ptr(), Box::new(pages));
            let duration = self
                .file
                .durations
                .get(&chunk.column_path().string())
                .copied();
            columns.push(Column::new(chunk.column_descr_ptr(), reader, duration));
        }
        Ok((shape, columns))
    }

    fn guarded<T>(&self, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
        guarded(read).map_err(|error| error.at(&self.file.name))
    }
}

/// The Parquet crate panics on some damaged files.
fn guarded<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let cause = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(ParquetError::NYI(cause)))
            if cause.contains("VARIANT") || cause.starts_with(TOO_LARGE) =>
        {
            return Err(Error::input(cause));
        }
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it is damaged".to_owned(),
    };
    Err(Error::input(format!(
        "cannot read this Parquet file ({cause}); export it again, with Snappy, gzip, zstd or LZ4"
    )))
}
