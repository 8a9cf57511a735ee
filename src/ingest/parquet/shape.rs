//! Puts nested rows together from their columns' definition and repetition levels.
//!
//! The Parquet crate's own row reader can neither skip rows nor read every type.

use std::ops::Range;

use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::Type;
use serde_json::{Map, Value};

use super::column::Column;
use crate::ingest::json::MAX_DEPTH;
use crate::ingest::refill::Refill;
use crate::ingest::selection::Selection;

/// A field of the schema, cut down to what is wanted of it.
pub struct Shape {
    kind: Nesting,
    repetition: Repetition,
    levels: Levels,
    /// Its leaves, among the columns that are read.
    columns: Range<usize>,
}

enum Nesting {
    Leaf,
    Object(Vec<(String, Shape)>),
    /// A group that only wraps another field, as the layers of a list do.
    Wrapper(Box<Shape>),
    /// Wraps a repeated group of a key and a value.
    Map(Box<Shape>),
}

#[derive(Clone, Copy, Default)]
struct Levels {
    /// The least definition level at which the field is there.
    definition: i16,
    /// The repetition level at which it repeats.
    repetition: i16,
    depth: usize,
}

#[derive(Default)]
struct Planner {
    /// The wanted leaves, by their number among all of the schema's.
    wanted: Vec<usize>,
    leaves_met: usize,
}

impl Shape {
    /// The shape of a row, and the numbers of the columns that it needs.
    pub fn of(root: &Type, wanted: &Selection) -> Result<(Self, Vec<usize>)> {
        let mut planner = Planner::default();
        let levels = Levels::default();
        let shape = Self {
            kind: Nesting::Object(planner.fields(root, Some(wanted), levels)?),
            repetition: Repetition::REQUIRED,
            levels,
            columns: 0..planner.wanted.len(),
        };
        Ok((shape, planner.wanted))
    }

    /// For the shape of a whole row.
    pub fn assemble_row(&self, columns: &mut [Column], row: &mut Value) -> Result<()> {
        let mut row = Refill::new(row);
        if let Nesting::Object(fields) = &self.kind {
            for (name, field) in fields {
                let value = field.assemble(columns)?;
                row.write(name, |old| *old = value);
            }
        }
        Ok(())
    }

    fn assemble(&self, columns: &mut [Column]) -> Result<Value> {
        if self.repetition == Repetition::REQUIRED {
            return self.assemble_one(columns);
        }
        let first = self.columns.start;
        let present = columns[first].definition()? >= self.levels.definition;
        if !present {
            columns[self.columns.clone()]
                .iter_mut()
                .for_each(Column::pass);
        }
        match (self.repetition, present) {
            (Repetition::REPEATED, false) => Ok(Value::Array(Vec::new())),
            (Repetition::REPEATED, true) => {
                let mut items = vec![self.assemble_one(columns)?];
                while columns[first].repetition() >= self.levels.repetition {
                    items.push(self.assemble_one(columns)?);
                }
                Ok(Value::Array(items))
            }
            (_, false) => Ok(Value::Null),
            (_, true) => self.assemble_one(columns),
        }
    }

    fn assemble_one(&self, columns: &mut [Column]) -> Result<Value> {
        match &self.kind {
            Nesting::Leaf => columns[self.columns.start].take(),
            Nesting::Wrapper(inner) => inner.assemble(columns),
            Nesting::Map(pairs) => pairs.assemble(columns).map(pairs_as_object),
            Nesting::Object(fields) => {
                let mut object = Map::with_capacity(fields.len());
                for (name, field) in fields {
                    object.insert(name.clone(), field.assemble(columns)?);
                }
                // A struct has every key that any row has, with a null where this row had none.
                object.retain(|_, value| !value.is_null());
                Ok(Value::Object(object))
            }
        }
    }
}

fn pairs_as_object(pairs: Value) -> Value {
    let Value::Array(pairs) = pairs else {
        return pairs;
    };
    let mut object = Map::new();
    for pair in pairs {
        let Value::Object(pair) = pair else { continue };
        let mut parts = pair.into_values();
        let key = match parts.next().unwrap_or_default() {
            Value::String(text) => text,
            other => other.to_string(),
        };
        object.insert(key, parts.next().unwrap_or_default());
    }
    Value::Object(object)
}

impl Planner {
    fn fields(
        &mut self,
        group: &Type,
        wanted: Option<&Selection>,
        levels: Levels,
    ) -> Result<Vec<(String, Shape)>> {
        let mut fields = Vec::new();
        for field in group.get_fields() {
            let wanted = wanted.and_then(|wanted| wanted.get(field.name()));
            if let Some(shape) = self.field(field, wanted, levels)? {
                fields.push((field.name().to_owned(), shape));
            }
        }
        Ok(fields)
    }

    /// Walks unwanted fields too, to number their leaves.
    fn field(
        &mut self,
        field: &Type,
        wanted: Option<&Selection>,
        outer: Levels,
    ) -> Result<Option<Shape>> {
        if outer.depth >= MAX_DEPTH {
            let cause = format!("its schema nests deeper than the limit of {MAX_DEPTH}");
            return Err(ParquetError::General(cause));
        }
        let repetition = field.get_basic_info().repetition();
        let levels = Levels {
            definition: outer.definition + i16::from(repetition != Repetition::REQUIRED),
            repetition: outer.repetition + i16::from(repetition == Repetition::REPEATED),
            depth: outer.depth + 1,
        };
        if matches!(
            field.get_basic_info().logical_type_ref(),
            Some(LogicalType::Variant { .. })
        ) && wanted.is_some()
        {
            let cause = format!(
                "the column `{}` is a VARIANT, which is not read; cast it to JSON",
                field.name()
            );
            return Err(ParquetError::NYI(cause));
        }
        let start = self.wanted.len();
        let kind = if field.is_primitive() {
            self.wanted.extend(wanted.map(|_| self.leaves_met));
            self.leaves_met += 1;
            Nesting::Leaf
        } else {
            self.group(field, wanted, levels)?
        };
        let columns = start..self.wanted.len();
        Ok((!columns.is_empty()).then_some(Shape {
            kind,
            repetition,
            levels,
            columns,
        }))
    }

    fn group(
        &mut self,
        group: &Type,
        wanted: Option<&Selection>,
        levels: Levels,
    ) -> Result<Nesting> {
        use ConvertedType::{LIST, MAP, MAP_KEY_VALUE};
        let info = group.get_basic_info();
        let (logical, converted) = (info.logical_type_ref(), info.converted_type());
        let is_list = matches!(logical, Some(LogicalType::List)) || converted == LIST;
        let is_map =
            matches!(logical, Some(LogicalType::Map)) || matches!(converted, MAP | MAP_KEY_VALUE);
        let whole = Selection::WHOLE;
        let read_whole = is_list || is_map || info.repetition() == Repetition::REPEATED;
        let wanted = wanted.map(|wanted| if read_whole { &whole } else { wanted });
        let mut fields = self.fields(group, wanted, levels)?;
        let wraps = matches!(&fields[..], [(_, only)] if only.repetition == Repetition::REPEATED);
        let Some((name, mut inner)) = fields.pop_if(|_| wraps && (is_list || is_map)) else {
            return Ok(Nesting::Object(fields));
        };
        if is_map {
            return Ok(Nesting::Map(Box::new(inner)));
        }
        // A list's middle layer wraps its element, except in two spellings of older writers.
        let is_element = name == "array" || name == format!("{}_tuple", group.name());
        if let Nesting::Object(parts) = &mut inner.kind
            && parts.len() == 1
            && let Some((_, element)) = parts.pop_if(|_| !is_element)
        {
            inner.kind = Nesting::Wrapper(Box::new(element));
        }
        Ok(Nesting::Wrapper(Box::new(inner)))
    }
}
