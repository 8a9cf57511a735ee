//! The rows of a second file, held by key, and added to the log's rows as those are read.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::expr::{Cells, Expr, Row, Scope};
use crate::util::error::{Error, Result};

#[derive(Debug, Clone)]
pub struct JoinTable {
    pub name: String,
    pub on: Expr,
    pub key: Expr,
    /// As JSON text, which takes a fraction of a parsed row's memory.
    pub rows: HashMap<Box<str>, Box<str>>,
    /// The cores of the keys that have more around them.
    pub cores: HashSet<Box<str>>,
}

impl JoinTable {
    /// Gives a row of the log its match or none, and says whether it has one.
    pub fn add_to(&self, fields: &mut Value, cells: Cells) -> Result<bool> {
        let key = key_of(&self.on, Row { fields, cells })?;
        let found = key.as_deref().and_then(|key| self.rows.get(key));
        let is_near = |key: &str| {
            self.cores.contains(key) || core_of(key).is_some_and(|it| self.rows.contains_key(it))
        };
        if found.is_none() && key.as_deref().is_some_and(is_near) {
            return Err(self.on.error(format!(
                "the file of `{}` has this row's key in another form, with more or less before or after it; make `on` and `key` agree, as with `| replace('req-', '')`",
                self.name
            )));
        }
        let row = found.and_then(|json| serde_json::from_str(json).ok());
        if let Some(fields) = fields.as_object_mut() {
            fields.insert(self.name.clone(), row.unwrap_or_default());
        }
        Ok(found.is_some())
    }

    /// Takes in a row of the second file.
    pub(super) fn insert(&mut self, row: Row<'_>) -> Result<()> {
        let source = self.key.source();
        let Some(key) = key_of(&self.key, row)? else {
            return Err(Error::input(format!(
                "the row has no `{source}`; fix it, or the join's `key`"
            )));
        };
        let own = typed(row);
        self.cores.extend(core_of(&key).map(Box::from));
        let earlier = self.rows.insert(key.into(), own.to_string().into());
        match earlier
            .is_none_or(|json| serde_json::from_str(&json).is_ok_and(|it: Value| it == own))
        {
            true => Ok(()),
            false => Err(Error::input(format!(
                "an earlier row has the same `{source}` and other content; keep the one that holds"
            ))),
        }
    }
}

/// Two systems spell one id differently: a UUID in capitals, or `7.0` from a data frame.
fn key_of(expr: &Expr, row: Row<'_>) -> Result<Option<String>> {
    let key = expr.label(&Scope::of_row(row))?.unwrap_or_default();
    let whole = key
        .trim()
        .strip_suffix(".0")
        .filter(|it| it.bytes().all(|digit| digit.is_ascii_digit()));
    Ok(Some(whole.unwrap_or(key.trim()).to_lowercase()).filter(|key| !key.is_empty()))
}

/// The part of a key such as `req-r1234` that another system might use alone. A short one could match by chance.
fn core_of(key: &str) -> Option<&str> {
    let parts = key.split(|it: char| !it.is_alphanumeric());
    let mut with_digits = parts.filter(|it| it.contains(|it: char| it.is_ascii_digit()));
    with_digits
        .next()
        .filter(|it| (4..key.len()).contains(&it.len()) && with_digits.next().is_none())
}

/// A table's numbers and booleans are text, which the row that they join may not read as such.
fn typed(row: Row<'_>) -> Value {
    let mut fields = row.fields.clone();
    let cells = fields.as_object_mut().filter(|_| !row.cells.is_typed());
    for cell in cells.into_iter().flat_map(|it| it.values_mut()) {
        let Some(text) = cell.as_str() else { continue };
        // A code such as `007` is no number.
        let is_code = text.starts_with('+')
            || text.starts_with('0') && text[1..].starts_with(|it: char| it.is_ascii_digit());
        let number = row
            .cells
            .number(text)
            .filter(|_| !is_code && !text.contains(['e', 'E']));
        if let Some(value) = number
            .map(Value::Number)
            .or(Cells::boolean(text).map(Value::Bool))
        {
            *cell = value;
        }
    }
    fields
}
