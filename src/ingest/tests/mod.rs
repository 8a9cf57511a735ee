//! The readers on their own: against independent parsers, on damaged input, and layout by layout.

mod fuzz;
mod nested;
mod presets;
mod properties;
mod shapes;

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::*;

#[derive(Debug, PartialEq)]
struct Seen {
    wanted: Value,
    whole: Value,
    left_out: Option<&'static str>,
}

struct Collector {
    wanted: Arc<Selection>,
    rows: Vec<Seen>,
}

impl Visitor for Collector {
    fn wanted(&self) -> Arc<Selection> {
        self.wanted.clone()
    }

    fn visit(&mut self, row: &LogRow, _: &mut ReadCounts) -> Result<()> {
        self.rows.push(Seen {
            wanted: row.fields.clone(),
            whole: row.store().value()?,
            left_out: row.left_out,
        });
        Ok(())
    }
}

/// One thread's scan of `bytes`, so that the rows come in order.
fn read(
    bytes: impl AsRef<[u8]>,
    wanted: &Selection,
    adjust: impl FnOnce(&mut LogReader),
) -> Result<(Vec<Seen>, ReadCounts)> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("log"), bytes).unwrap();
    let mut reader = LogReader::new(Input::find(&["log".to_owned()], Path::new(folder.path()))?);
    reader.threads = 1;
    adjust(&mut reader);
    let mut scanned = reader.scan(|| Collector {
        wanted: Arc::new(wanted.clone()),
        rows: Vec::new(),
    })?;
    Ok((scanned.visitors.remove(0).rows, scanned.counts))
}

fn selecting(paths: &[&str]) -> Selection {
    let mut selection = Selection::default();
    for path in paths {
        selection.add(&path.split('.').collect::<Vec<_>>());
    }
    selection
}

fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}
