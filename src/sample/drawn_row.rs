//! A row that is drawn so far, and the choice between copies of one id.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::draw::Drawn;

use crate::expr::{Cells, embedded_json, label_of};
use crate::ingest::StoredRow;
use crate::util::error::Result;
use crate::util::files::{Fingerprint, Spooled};

/// It stands for all copies of its id, and is stored in a partial draw.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DrawnRow {
    pub id: String,
    pub copies: u64,
    /// Some copy has other content, so the id may not be one.
    pub copies_differ: bool,
    pub probability: f64,
    /// Only a queue's rows need to say it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stratum: Option<String>,
    pub cluster: Option<String>,
    pub time: Option<f64>,
    pub cells: Cells,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served_by: Option<String>,
    /// What an earlier map step has taken out of the row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
    #[serde(serialize_with = "write_row", deserialize_with = "read_row")]
    pub row: StoredRow,
    /// The copies that wait for the choice until their rows are fetched from Parquet.
    #[serde(skip)]
    pub rivals: Vec<DrawnRow>,
}

fn write_row<S: Serializer>(row: &StoredRow, out: S) -> Result<S::Ok, S::Error> {
    row.value()
        .map_err(serde::ser::Error::custom)?
        .serialize(out)
}

fn read_row<'de, D: Deserializer<'de>>(json: D) -> Result<StoredRow, D::Error> {
    Spooled::deserialize(json).map(StoredRow::Json)
}

impl Drawn for DrawnRow {
    fn copies(&self) -> u64 {
        self.copies
    }

    fn join(&mut self, mut other: Self) {
        self.copies += other.copies;
        self.copies_differ |= other.copies_differ;
        let is_loaded = self.row.is_loaded() && other.row.is_loaded();
        self.rivals.append(&mut other.rivals);
        self.rivals.push(other);
        if is_loaded {
            self.choose();
        }
    }
}

impl DrawnRow {
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut StoredRow> {
        let rivals = self.rivals.iter_mut().map(|rival| &mut rival.row);
        std::iter::once(&mut self.row).chain(rivals)
    }

    /// Keeps the loaded copy with the smallest content hash, and those not loaded yet.
    pub fn choose(&mut self) {
        if self.rivals.is_empty() {
            return;
        }
        let (mut rivals, mut least) = (std::mem::take(&mut self.rivals), self.rank());
        for mut rival in rivals.extract_if(.., |rival| rival.row.is_loaded()) {
            let rank = rival.rank();
            self.copies_differ |= rank.0 != least.0;
            if rank < least {
                (rival.copies, rival.copies_differ) = (self.copies, self.copies_differ);
                (*self, least) = (rival, rank);
            }
        }
        self.rivals = rivals;
    }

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
