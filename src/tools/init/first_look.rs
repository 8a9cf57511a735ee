//! Finds a log's layout from its first rows: a known one, transcripts, or fields of its own.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::fields::Fields;
use super::guess::{Named, has_answers_apart};
use super::layout::Layout;
use crate::chat::{Message, Role};
use crate::expr::Cells;
use crate::ingest::{self, Input, LogReader, LogRow, Preset, ReadCounts, Selection, Visitor};
use crate::util::error::{Error, Result};

const FIRST_ROWS: usize = 1000;
const FIRST_BYTES: usize = 8 << 20;

#[derive(Default)]
struct FirstRows {
    rows: Vec<Value>,
    bytes: usize,
    cells: Cells,
}

impl Visitor for FirstRows {
    fn wanted(&self) -> Arc<Selection> {
        match self.bytes < FIRST_BYTES {
            true => Arc::new(Selection::WHOLE),
            false => Arc::default(),
        }
    }

    fn visit(&mut self, row: &LogRow, _: &mut ReadCounts) -> Result<()> {
        if self.bytes < FIRST_BYTES && self.rows.len() < FIRST_ROWS {
            self.bytes += row.fields.to_string().len();
            self.rows.push(row.fields.clone());
            self.cells = row.row().cells;
        }
        Ok(())
    }
}

impl Layout {
    pub fn find(inputs: &[Input], named: &Named) -> Result<Self> {
        let first = first_rows(inputs, &[])?;
        let is_one_object = first.rows.len() <= inputs.len()
            && first
                .rows
                .iter()
                .all(|it| ingest::recognise(it).is_none() && ingest::turns_in(it).is_none());
        match longest_list(&first.rows[0], 3).filter(|_| is_one_object) {
            Some((_, records)) => Ok(Self {
                records: records.clone(),
                ..Self::of(&first_rows(inputs, &records)?, named)?
            }),
            None => Self::of(&first, named),
        }
    }

    fn of(first: &FirstRows, named: &Named) -> Result<Self> {
        let mut votes: IndexMap<Preset, usize> = IndexMap::new();
        for preset in first.rows.iter().filter_map(ingest::recognise) {
            *votes.entry(preset).or_default() += 1;
        }
        votes.sort_by(|_, one, _, other| other.cmp(one));
        let fields = Fields::of(&first.rows);
        let presets = match named.answer.is_some() || named.prompt.is_some() {
            false if 2 * votes.values().sum::<usize>() > first.rows.len() => {
                votes.into_keys().collect()
            }
            false if are_transcripts(&first.rows, &fields) => vec![Preset::Conversation],
            _ => return Self::guess(&fields, first.cells, named),
        };
        Ok(Self {
            presets,
            thread: Some("row.session".to_owned()),
            model: Some("row.model".to_owned()),
            logged: "row.response".to_owned(),
            ..Self::default()
        })
    }
}

fn first_rows(inputs: &[Input], records: &[String]) -> Result<FirstRows> {
    let reader = LogReader {
        records: records.to_vec(),
        ..LogReader::first_look(inputs, FIRST_ROWS as u64)
    };
    let mut scanned = reader.scan(FirstRows::default)?;
    scanned
        .visitors
        .pop()
        .filter(|first| !first.rows.is_empty())
        .ok_or_else(|| {
            let causes = scanned.counts.warnings().join("\n");
            Error::input(format!("the log has no row that can be read\n{causes}").trim())
        })
}

/// The length and the path of the longest list of objects.
fn longest_list(value: &Value, depth: usize) -> Option<(usize, Vec<String>)> {
    match value {
        Value::Array(items) if items.len() > 1 && items.iter().all(Value::is_object) => {
            Some((items.len(), Vec::new()))
        }
        Value::Object(fields) if depth > 0 => {
            let within = |(key, field): (&String, &Value)| {
                let (length, path) = longest_list(field, depth - 1)?;
                Some((length, [vec![key.clone()], path].concat()))
            };
            fields
                .iter()
                .filter(|it| !it.0.contains('.'))
                .filter_map(within)
                .max_by_key(|it| it.0)
        }
        _ => None,
    }
}

/// Whether production's answers are the assistant's turns, and not in a field beside them.
fn are_transcripts(rows: &[Value], fields: &Fields) -> bool {
    let is_assistant = |turn: &Message| turn.role() == Some(Role::Assistant);
    let all = Vec::from_iter(
        rows.iter()
            .filter_map(ingest::turns_in)
            .filter(|turns| turns.iter().any(is_assistant)),
    );
    let last = Vec::from_iter(
        all.iter()
            .filter_map(|turns| turns.last())
            .filter(|it| is_assistant(it)),
    );
    // A last turn that is always the same is a prefill.
    let ends_in_an_answer = 2 * last.len() > all.len() && last.iter().any(|it| *it != last[0]);
    2 * all.len() > rows.len() && !has_answers_apart(fields, ends_in_an_answer)
}
