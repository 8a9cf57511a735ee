//! One column's values, a batch at a time, as JSON.

use std::vec::IntoIter;

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};
use serde_json::Value;

use crate::ingest::counts::MAX_ROW_BYTES;
use crate::util::files::MOST_VALUES;

const NANOS_IN_DAY: i128 = 86_400_000_000_000;

/// What a column's integers or bytes stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Plain,
    Unsigned,
    Decimal {
        scale: usize,
    },
    Instant {
        nanos_each: i128,
    },
    /// This and the next are given in seconds.
    Span {
        nanos_each: i128,
    },
    Interval,
    Half,
    Date,
    Uuid,
}

pub struct Column {
    reader: ColumnReader,
    meaning: Meaning,
    levels: LevelBuffers,
    position: usize,
    values: IntoIter<Value>,
    /// Bytes become values one at a time, since a whole batch may share one long text.
    texts: IntoIter<ByteArray>,
}

pub const TOO_LARGE: &str = "a row is larger than the limit";

pub fn check_row_size(bytes: usize, values: usize) -> Result<()> {
    match bytes <= MAX_ROW_BYTES && values <= MOST_VALUES {
        true => Ok(()),
        false => Err(ParquetError::NYI(format!(
            "{TOO_LARGE} of {} MB and {} million values; export the log without it",
            MAX_ROW_BYTES >> 20,
            MOST_VALUES / 1_000_000
        ))),
    }
}

#[derive(Default)]
struct LevelBuffers {
    definition: Vec<i16>,
    repetition: Vec<i16>,
}

impl Column {
    /// `duration` is the nanoseconds in its unit, where the file says that it is one.
    pub fn new(descriptor: ColumnDescPtr, reader: ColumnReader, duration: Option<i128>) -> Self {
        Self {
            reader,
            meaning: duration.map_or_else(
                || Meaning::of(&descriptor),
                |nanos_each| Meaning::Span { nanos_each },
            ),
            levels: LevelBuffers::default(),
            position: 0,
            values: IntoIter::default(),
            texts: IntoIter::default(),
        }
    }

    /// Passes over `skip` rows, and decodes the next `rows`.
    pub fn load(&mut self, skip: usize, rows: usize) -> Result<()> {
        use ColumnReader::*;
        let (meaning, levels, span) = (self.meaning, &mut self.levels, (skip, rows));
        let int32 = |value: &i32| meaning.integer((*value).into(), value.cast_unsigned().into());
        let int64 = |value: &i64| meaning.integer((*value).into(), value.cast_unsigned());
        let bytes = |value: &ByteArray| meaning.bytes(value.data());
        let values = match &mut self.reader {
            BoolColumnReader(reader) => levels.read(reader, span, |it| (*it).into()),
            Int32ColumnReader(reader) => levels.read(reader, span, int32),
            Int64ColumnReader(reader) => levels.read(reader, span, int64),
            Int96ColumnReader(reader) => {
                levels.read(reader, span, |it| instant(it.to_nanos().into()))
            }
            FloatColumnReader(reader) => levels.read(reader, span, |it| (*it).into()),
            DoubleColumnReader(reader) => levels.read(reader, span, |it| (*it).into()),
            ByteArrayColumnReader(reader) => {
                self.texts = levels.read(reader, span, ByteArray::clone)?.into_iter();
                Ok(Vec::new())
            }
            FixedLenByteArrayColumnReader(reader) => levels.read(reader, span, |it| bytes(it)),
        };
        self.values = values?.into_iter();
        self.position = 0;
        Ok(())
    }

    pub fn definition(&self) -> Result<i16> {
        let level = self.levels.definition.get(self.position);
        level.copied().ok_or_else(too_short)
    }

    /// Zero, which starts a new row, at the end of the batch.
    pub fn repetition(&self) -> i16 {
        let level = self.levels.repetition.get(self.position);
        level.copied().unwrap_or(0)
    }

    /// Moves past a null or an empty list.
    pub fn pass(&mut self) {
        self.position += 1;
    }

    pub fn take(&mut self) -> Result<Value> {
        self.position += 1;
        match self.texts.next() {
            Some(bytes) => {
                check_row_size(bytes.len(), 1).map(|()| self.meaning.bytes(bytes.data()))
            }
            None => self.values.next().ok_or_else(too_short),
        }
    }
}

fn too_short() -> ParquetError {
    ParquetError::General("a column has fewer values than rows".to_owned())
}

impl LevelBuffers {
    /// Passes over `skip` rows, keeps the levels of the next `rows`, and gives their values.
    fn read<T: DataType, V>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        (skip, rows): (usize, usize),
        convert: impl Fn(&T::T) -> V,
    ) -> Result<Vec<V>> {
        self.definition.clear();
        self.repetition.clear();
        let mut values = Vec::with_capacity(rows);
        let (definition, repetition) = (Some(&mut self.definition), Some(&mut self.repetition));
        let skipped = reader.skip_records(skip)?;
        let (read, ..) = reader.read_records(rows, definition, repetition, &mut values)?;
        if (skipped, read) != (skip, rows) {
            return Err(too_short());
        }
        Ok(values.iter().map(convert).collect())
    }
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Self {
        let instant = |nanos_each| Self::Instant { nanos_each };
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (Some(LogicalType::Float16), _) => Self::Half,
            (_, ConvertedType::INTERVAL) => Self::Interval,
            (Some(LogicalType::Timestamp(time)), _) => match time.unit {
                TimeUnit::MILLIS => instant(1_000_000),
                TimeUnit::MICROS => instant(1_000),
                TimeUnit::NANOS => instant(1),
            },
            (_, ConvertedType::TIMESTAMP_MILLIS) => instant(1_000_000),
            (_, ConvertedType::TIMESTAMP_MICROS) => instant(1_000),
            (_, ConvertedType::DATE) => Self::Date,
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Self::Unsigned,
            (_, ConvertedType::DECIMAL) => Self::Decimal {
                scale: column.type_scale().clamp(0, 76).cast_unsigned() as usize,
            },
            _ => Self::Plain,
        }
    }

    fn integer(self, signed: i128, unsigned: u64) -> Value {
        match self {
            Self::Unsigned => Value::from(unsigned),
            Self::Decimal { scale } => {
                decimal(signed < 0, &signed.unsigned_abs().to_string(), scale)
            }
            Self::Span { nanos_each } => ((signed * nanos_each) as f64 / 1e9).into(),
            Self::Instant { nanos_each } => instant(signed * nanos_each),
            Self::Date => civil(signed * NANOS_IN_DAY)
                .map(|it| it.date().to_string())
                .into(),
            _ => Value::from(signed as i64),
        }
    }

    /// Bytes that are not text are given in hexadecimal.
    fn bytes(self, bytes: &[u8]) -> Value {
        match (self, bytes) {
            (Self::Decimal { scale }, [first, ..]) => {
                decimal(*first >= 0x80, &magnitude(bytes), scale)
            }
            (Self::Half, &[low, high]) => half(u16::from_le_bytes([low, high])).into(),
            (Self::Interval, _) => {
                let counts = bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|it| f64::from(u32::from_le_bytes(*it)));
                let seconds = counts.zip([30.0 * 86_400.0, 86_400.0, 1e-3]);
                seconds
                    .map(|(count, each)| count * each)
                    .sum::<f64>()
                    .into()
            }
            (Self::Uuid, _) if bytes.len() == 16 => {
                let parts = [0..4, 4..6, 6..8, 8..10, 10..16];
                parts.map(|part| hex::encode(&bytes[part])).join("-").into()
            }
            _ => match simdutf8::basic::from_utf8(bytes) {
                Ok(text) => text.into(),
                Err(_) => hex::encode(bytes).into(),
            },
        }
    }
}

/// A `Timestamp` ends a day before 9999-12-31, which tables use for "never".
fn civil(nanos: i128) -> Option<DateTime> {
    let since = SignedDuration::try_from_nanos_i128(nanos)?;
    DateTime::from(date(1970, 1, 1)).checked_add(since).ok()
}

fn instant(nanos: i128) -> Value {
    civil(nanos).map(|time| format!("{time}Z")).into()
}

fn half(bits: u16) -> Option<f64> {
    let (exponent, fraction) = (i32::from(bits >> 10 & 0x1f), f64::from(bits & 0x3ff));
    let size = match exponent {
        0 => fraction * 2_f64.powi(-24),
        31 => return None,
        _ => (1024.0 + fraction) * 2_f64.powi(exponent - 25),
    };
    Some(if bits >> 15 == 1 { -size } else { size })
}

/// The digits of a big-endian integer in two's complement, without its sign.
fn magnitude(bytes: &[u8]) -> String {
    let is_negative = bytes[0] >= 0x80;
    let mut digits = vec![0_u32];
    let mut add = |factor: u32, mut carry: u32| {
        for digit in &mut digits {
            (*digit, carry) = (
                (*digit * factor + carry) % 10,
                (*digit * factor + carry) / 10,
            );
        }
        while carry > 0 {
            digits.push(carry % 10);
            carry /= 10;
        }
    };
    bytes
        .iter()
        .for_each(|byte| add(256, u32::from(if is_negative { !byte } else { *byte })));
    add(1, is_negative.into());
    digits.iter().rev().map(u32::to_string).collect()
}

fn decimal(is_negative: bool, digits: &str, scale: usize) -> Value {
    let sign = if is_negative { "-" } else { "" };
    let digits = format!("{digits:0>width$}", width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let point = if scale == 0 { "" } else { "." };
    let number = format!("{sign}{whole}{point}{fraction}").parse();
    number.map_or(Value::Null, Value::Number)
}
