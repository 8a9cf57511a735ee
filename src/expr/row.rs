//! A log row as expressions see it.

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

/// A row's fields, and how to read the text in them.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    pub fields: &'a Value,
    pub cells: Cells,
}

/// Whether a row came from a table, where every value is text.
///
/// A cell keeps its text in ids and prompts, and is a number or a boolean in a condition.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cells {
    /// Values carry their own types, as in JSON.
    #[default]
    Typed,
    /// Text, with numbers written as `1.5`.
    Text,
    /// Text, with numbers written as `1,5`.
    DecimalComma,
}

impl Cells {
    pub fn is_typed(&self) -> bool {
        *self == Self::Typed
    }

    pub fn number(self, text: &str) -> Option<Number> {
        let text = text.trim();
        let text = text.strip_prefix('+').unwrap_or(text);
        if let Ok(whole) = text.parse::<i128>() {
            return Number::from_i128(whole);
        }
        let parsed = match self {
            Self::DecimalComma if may_group_thousands(text) => return None,
            Self::DecimalComma => text.replace(',', ".").parse(),
            _ => text.parse(),
        };
        Number::from_f64(parsed.ok()?)
    }

    pub fn boolean(text: &str) -> Option<bool> {
        text.trim().to_ascii_lowercase().parse().ok()
    }
}

/// Beside decimal commas, `1.234` is as likely a thousand as one.
fn may_group_thousands(text: &str) -> bool {
    let parts = text.trim_start_matches('-').split_once('.');
    parts.is_some_and(|(first, rest)| first.len() <= 3 && first != "0" && rest.len() == 3)
}

impl Row<'_> {
    pub const EMPTY: Self = Self {
        fields: &Value::Null,
        cells: Cells::Typed,
    };
}

/// A row that owns its fields.
#[derive(Debug, Clone, Default)]
pub struct RowBuf {
    pub fields: Value,
    pub cells: Cells,
}

impl RowBuf {
    pub fn row(&self) -> Row<'_> {
        Row {
            fields: &self.fields,
            cells: self.cells,
        }
    }
}
