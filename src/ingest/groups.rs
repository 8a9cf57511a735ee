//! Brings together the parts of a call, wherever in the log they were.
//!
//! They wait in a temporary SQLite database, which sorts on disk, so memory does not grow with the
//! log and standard input needs no second pass.

use std::sync::Mutex;

use rusqlite::Connection;

use super::counts::Place;
use crate::util::error::{Error, Result};
use crate::util::system::lock;

pub struct Groups(Mutex<Connection>);

/// What a scan that takes each span by itself has seen, and that belongs to another span.
#[derive(Clone, Copy, Default)]
pub struct Loose {
    pub content: bool,
    pub session: bool,
    pub call_without_session: bool,
}

impl Loose {
    pub fn merged(all: impl Iterator<Item = Self>) -> Self {
        all.fold(Self::default(), |one, other| Self {
            content: one.content || other.content,
            session: one.session || other.session,
            call_without_session: one.call_without_session || other.call_without_session,
        })
    }

    pub fn needs_traces(self) -> bool {
        self.content || self.session && self.call_without_session
    }
}

pub struct CallPart {
    pub place: Place,
    /// Its record's number in the file, and its own in the record.
    pub numbers: (u64, usize),
    /// Its preset and its value.
    pub json: String,
}

impl Groups {
    pub fn new() -> Result<Self> {
        // An empty name makes a private database that is deleted when it is closed.
        let database = Connection::open("").map_err(disk_error)?;
        let setup = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;
                     CREATE TABLE parts (key, file, number, part, line, json)";
        database.execute_batch(setup).map_err(disk_error)?;
        Ok(Self(Mutex::new(database)))
    }

    pub fn add(&self, key: &str, part: &CallPart) -> Result<()> {
        let (Place { file, line }, (record, own)) = (&part.place, part.numbers);
        let values = (key, &**file, record, own, line, &part.json);
        let database = lock(&self.0);
        let insert = database.prepare_cached("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?)");
        insert
            .and_then(|mut insert| insert.execute(values))
            .map_err(disk_error)?;
        Ok(())
    }

    /// Gives `take` each group's parts, in the log's order, until it returns false.
    pub fn for_each(&self, take: impl FnMut(Vec<CallPart>) -> bool) -> Result<()> {
        read_groups(&lock(&self.0), take).map_err(disk_error)
    }
}

fn read_groups(
    database: &Connection,
    mut take: impl FnMut(Vec<CallPart>) -> bool,
) -> rusqlite::Result<()> {
    // With an index, the sort moves only the keys.
    database.execute_batch("CREATE INDEX in_order ON parts (key, file, number, part)")?;
    let mut query = database.prepare("SELECT * FROM parts ORDER BY key, file, number, part")?;
    let mut rows = query.query([])?;
    let (mut current, mut group) = (String::new(), Vec::new());
    while let Some(row) = rows.next()? {
        let (key, file, record, own, line, json): (String, _, _, _, _, _) = row.try_into()?;
        if key != current && !group.is_empty() && !take(std::mem::take(&mut group)) {
            return Ok(());
        }
        current = key;
        let (place, numbers) = (Place { file, line }, (record, own));
        group.push(CallPart {
            place,
            numbers,
            json,
        });
    }
    if !group.is_empty() {
        take(group);
    }
    Ok(())
}

fn disk_error(error: rusqlite::Error) -> Error {
    Error::abandoned(format!(
        "cannot keep the parts of the log's calls in a temporary file: {error}; point TMPDIR at a \
         disk with as much room as the log takes"
    ))
}
