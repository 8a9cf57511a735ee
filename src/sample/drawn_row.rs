//! A row that is drawn so far, and the choice between copies of one id.

use serde_json::Value;

use crate::expr::{Cells, embedded_json, label_of};
use crate::ingest::StoredRow;
use crate::util::error::Result;
use crate::util::files::Fingerprint;

#[derive(Debug, Clone)]
pub struct DrawnRow {
    pub id: String,
    pub probability: f64,
    pub cluster: Option<String>,
    pub time: Option<f64>,
    pub cells: Cells,
    /// What an earlier map step has taken out of the row.
    pub removed: Vec<String>,
    pub row: StoredRow,
}

/// The copies of one id between which no choice is made yet. There is one, except while rows are
/// still to be fetched from Parquet.
#[derive(Debug, Clone)]
pub struct Copies {
    pub best: DrawnRow,
    rivals: Vec<DrawnRow>,
    /// Some copy has other content, so the id may not be one.
    pub differ: bool,
}

impl Copies {
    pub fn of(best: DrawnRow) -> Self {
        Self {
            best,
            rivals: Vec::new(),
            differ: false,
        }
    }

    pub fn join(&mut self, other: Self) {
        self.differ |= other.differ;
        self.rivals.push(other.best);
        self.rivals.extend(other.rivals);
        let newest = self.rivals.last();
        if self.best.row.is_loaded() && newest.is_some_and(|rival| rival.row.is_loaded()) {
            self.choose();
        }
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut StoredRow> {
        let all = std::iter::once(&mut self.best).chain(&mut self.rivals);
        all.map(|copy| &mut copy.row)
    }

    /// Keeps the loaded copy with the smallest content hash, and those not loaded yet.
    pub fn choose(&mut self) {
        if self.rivals.is_empty() {
            return;
        }
        let mut least = self.best.rank();
        for rival in self.rivals.extract_if(.., |rival| rival.row.is_loaded()) {
            let rank = rival.rank();
            self.differ |= rank.0 != least.0;
            if rank < least {
                (self.best, least) = (rival, rank);
            }
        }
    }
}

impl DrawnRow {
    /// The content hash, which is the same in every file format; then the exact text, for ties.
    pub fn rank(&self) -> ([u8; 32], String) {
        // A row that cannot be read is reported if it is drawn.
        let row = self.value().unwrap_or_default();
        let content = Fingerprint::new().with(content_of(&row, self.cells));
        (content.bytes(), row.to_string())
    }

    pub fn value(&self) -> Result<Value> {
        let value = self.row.value();
        value.map_err(|error| error.during(format_args!("the row {:?}", self.id)))
    }
}

/// Leaves out what formats disagree on: key order, types, empty against absent, JSON held as text.
fn content_of(value: &Value, cells: Cells) -> String {
    match value {
        Value::String(text) => match (embedded_json(text), cells.number(text)) {
            (Some(inner), _) => content_of(&inner, Cells::Typed),
            (_, Some(number)) => content_of(&Value::Number(number), cells),
            _ => Cells::boolean(text).map_or_else(|| text.clone(), |flag| flag.to_string()),
        },
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(|item| content_of(item, cells)).collect();
            format!("[{}]", items.join(","))
        }
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, field)| (key, content_of(field, cells)));
            let mut fields: Vec<String> = fields
                .filter(|(_, content)| !content.is_empty())
                .map(|(key, content)| format!("{key}:{content}"))
                .collect();
            fields.sort();
            format!("{{{}}}", fields.join(","))
        }
        scalar => label_of(scalar).unwrap_or_default(),
    }
}
