//! What a Parquet file's schema does not say: which integers are durations, and the columns in its path.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parquet::file::metadata::ParquetMetaData;
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// Hive, Spark and DuckDB write a partition's columns as folders, such as `task=triage`.
pub fn partition_columns(path: &str) -> Vec<(String, Value)> {
    let folders = path
        .rsplit('/')
        .skip(1)
        .filter_map(|folder| folder.split_once('='));
    let column = |(name, value): (&str, &str)| {
        let text = percent_decode_str(value).decode_utf8_lossy();
        let value = match text.parse::<i64>() {
            _ if text == "__HIVE_DEFAULT_PARTITION__" => Value::Null,
            Ok(number) if number.to_string() == text => number.into(),
            _ => text.into(),
        };
        (name.to_owned(), value)
    };
    folders.map(column).collect()
}

/// The nanoseconds in the unit of each top-level duration. Arrow's writers store those as plain
/// integers, and their type in a schema of their own: `Message` in Arrow's `Message.fbs`.
pub fn durations(metadata: &ParquetMetaData) -> Option<HashMap<String, i128>> {
    const DURATION: u8 = 18;
    let mut pairs = metadata.file_metadata().key_value_metadata()?.iter();
    let encoded = pairs
        .find(|pair| pair.key == "ARROW:schema")?
        .value
        .as_ref()?;
    let bytes = STANDARD.decode(encoded).ok()?;
    // A marker and a length come first.
    let buffer = FlatBuffer(bytes.get(8..)?);
    let schema = buffer.follow(buffer.field(buffer.follow(0)?, 2)?)?;
    let fields = buffer.follow(buffer.field(schema, 1)?)?;
    let duration = |index: usize| {
        let field = buffer.follow(fields + 4 + 4 * index)?;
        buffer
            .0
            .get(buffer.field(field, 2)?)
            .filter(|kind| **kind == DURATION)?;
        let name = buffer.follow(buffer.field(field, 0)?)?;
        let name = buffer
            .0
            .get(name + 4..name + 4 + buffer.number::<4>(name)?)?;
        let unit = buffer
            .field(buffer.follow(buffer.field(field, 3)?)?, 0)
            .map_or(Some(1), |at| buffer.number::<2>(at))?;
        Some((
            String::from_utf8_lossy(name).into_owned(),
            *[1_000_000_000, 1_000_000, 1_000, 1].get(unit)?,
        ))
    };
    Some(
        (0..buffer.number::<4>(fields)?.min(bytes.len()))
            .filter_map(duration)
            .collect(),
    )
}

struct FlatBuffer<'a>(&'a [u8]);

impl FlatBuffer<'_> {
    fn number<const BYTES: usize>(&self, at: usize) -> Option<usize> {
        let bytes = self.0.get(at..)?.first_chunk::<BYTES>()?;
        Some(
            bytes
                .iter()
                .rev()
                .fold(0, |all, byte| all << 8 | usize::from(*byte)),
        )
    }

    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(self.number::<4>(at)?)
    }

    /// Where a table's field is, unless it has its default.
    fn field(&self, table: usize, index: usize) -> Option<usize> {
        let back = (self.number::<4>(table)? as u32).cast_signed();
        let layout = table.checked_add_signed(-(back as isize))?;
        let entry = Some(4 + 2 * index).filter(|entry| Some(*entry) < self.number::<2>(layout))?;
        self.number::<2>(layout + entry)
            .filter(|offset| *offset > 0)
            .map(|offset| table + offset)
    }
}
