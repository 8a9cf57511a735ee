//! The thread that stores answers, so that a lock or a slow disk never delays a reply's reading.

use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender};
use rusqlite::{Connection, TransactionBehavior, params};
use tokio::sync::oneshot;

use super::database::{self, Key, explain, now};
use crate::util::error::{Error, Result};

pub struct Row {
    pub key: Key,
    pub model: i64,
    pub named: Option<String>,
    pub reply: String,
}

/// A row to store, and where to report that it is committed.
type Pending = (Row, oneshot::Sender<Result<()>>);

pub struct Writer {
    rows: Option<Sender<Pending>>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn start(path: &Path) -> Result<Self> {
        let connection = database::open(path)?;
        let (rows, queue) = crossbeam_channel::unbounded();
        let path = path.to_owned();
        Ok(Self {
            rows: Some(rows),
            thread: Some(std::thread::spawn(move || {
                write_all(connection, queue, path)
            })),
        })
    }

    /// Returns once the row is committed. It is stored even if the future is dropped.
    pub async fn store(&self, row: Row) -> Result<()> {
        let (done, outcome) = oneshot::channel();
        if let Some(rows) = &self.rows {
            // If the thread is gone, `done` is dropped, which the next line reports.
            let _ = rows.send((row, done));
        }
        let stopped = |_| Err(Error::abandoned("the cache's writer has stopped"));
        outcome.await.unwrap_or_else(stopped)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.rows = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// Rows that arrive during one commit share the next.
fn write_all(mut connection: Connection, queue: Receiver<Pending>, path: PathBuf) {
    while let Ok(first) = queue.recv() {
        let batch: Vec<Pending> = std::iter::once(first).chain(queue.try_iter()).collect();
        let outcome = commit(&mut connection, &batch).map_err(|error| explain(&path, &error));
        for (_, done) in batch {
            let _ = done.send(outcome.clone());
        }
    }
}

fn commit(connection: &mut Connection, batch: &[Pending]) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut insert =
        transaction.prepare_cached("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?)")?;
    for (row, _) in batch {
        insert.execute(params![row.key, row.model, row.named, now(), row.reply])?;
    }
    drop(insert);
    transaction.commit()
}
