//! The fields of a home-made log, and what the first rows hold in each.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use crate::config::spelling;
use crate::expr::{embedded_json, label_of, walk};
use crate::ingest::loose_name;
use crate::util::secrets::words;

const MAX_DEPTH: usize = 3;
const MAX_FIELDS: usize = 500;

pub struct Field {
    pub path: Vec<String>,
    /// Its values in the first rows, apart from those that are null or empty.
    pub values: Vec<Value>,
    /// The share of the rows that have one.
    pub share: f64,
    /// The rows have it as text, even where `values` has the JSON in that text.
    pub is_text: bool,
}

/// Every field of the first rows, the outermost first.
pub struct Fields(Vec<Field>);

impl Fields {
    pub fn of(rows: &[Value]) -> Self {
        let mut found = IndexMap::new();
        for row in rows {
            collect(row, &mut Vec::new(), &mut found);
        }
        let mut fields = Vec::new();
        for (path, values) in found {
            let mut written = rows.iter().filter_map(|row| walk(row, &path));
            fields.push(Field {
                share: values.len() as f64 / rows.len() as f64,
                is_text: written.any(|value| value.is_string()),
                path: path.clone(),
                values,
            });
        }
        fields.sort_by_key(|field| field.path.len());
        Self(fields)
    }

    /// The field that `fits` and has the earliest of `names`, which are in loose spelling. Of
    /// several, the outermost.
    pub fn named(&self, names: &str, fits: impl Fn(&Field) -> bool) -> Option<&Field> {
        names.split(' ').find_map(|name| {
            let mut fields = self.0.iter();
            fields.find(|field| field.name() == name && fits(field))
        })
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Field> {
        self.0.iter()
    }

    pub fn at(&self, path: &[String]) -> Option<&Field> {
        self.0.iter().find(|field| field.path == path)
    }
}

fn collect(value: &Value, path: &mut Vec<String>, found: &mut IndexMap<Vec<String>, Vec<Value>>) {
    let held = value.as_str().and_then(embedded_json);
    let value = held.as_ref().unwrap_or(value);
    let has_room = found.len() < MAX_FIELDS || found.contains_key(path);
    if !path.is_empty() && has_room && !value.is_null() && value != "" {
        found.entry(path.clone()).or_default().push(value.clone());
    }
    if let (Some(fields), true) = (value.as_object(), path.len() < MAX_DEPTH) {
        for (key, field) in fields {
            path.push(key.clone());
            collect(field, path, found);
            path.pop();
        }
    }
}

impl Field {
    pub fn name(&self) -> String {
        loose_name(self.path.last().map_or("", String::as_str))
    }

    pub fn words(&self) -> Vec<String> {
        words(self.path.last().map_or("", String::as_str))
            .split_whitespace()
            .map(str::to_owned)
            .collect()
    }

    pub fn expression(&self) -> String {
        spelling::field("row", &self.path)
    }

    /// Whether nine in ten of its values pass.
    pub fn mostly(&self, test: impl Fn(&Value) -> bool) -> bool {
        10 * self.values.iter().filter(|value| test(value)).count() >= 9 * self.values.len()
    }

    pub fn is_scalar(&self) -> bool {
        self.mostly(|value| !value.is_object() && !value.is_array())
    }

    pub fn distinct(&self) -> usize {
        self.values
            .iter()
            .map(label_of)
            .collect::<HashSet<_>>()
            .len()
    }

    pub fn mean_length(&self) -> usize {
        let lengths = self
            .values
            .iter()
            .filter_map(|value| value.as_str().map(str::len));
        lengths.sum::<usize>() / self.values.len()
    }

    /// Whether one of the two is the other, or holds it.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.path.starts_with(&other.path) || other.path.starts_with(&self.path)
    }
}
