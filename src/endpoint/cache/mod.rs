//! Answers kept between runs, in an SQLite file that several runs may share.

mod database;
mod model;
mod runs;
mod upkeep;
mod writer;

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, ToSql};

use crate::output::prepare_database;
use crate::util::error::{Error, Result};
use crate::util::system::lock;
pub use database::Key;
pub use model::{ModelCache, Source};
pub use upkeep::Listed;

const FOLDER: &str = ".understudy";

pub struct Cache {
    path: PathBuf,
    connection: Mutex<Connection>,
    /// None where the file can only be read.
    writer: Option<writer::Writer>,
    /// The models that this run opened with `fresh`.
    refreshing: Mutex<Vec<i64>>,
    /// Those that it replays on, and those whose earlier answers it has checked.
    running: Mutex<Vec<i64>>,
    spot_checked: Mutex<Vec<i64>>,
    fresh_progress: Mutex<HashMap<i64, FreshProgress>>,
    opened_at: i64,
    _lock: Option<File>,
}

/// What a command that passes over older answers has had from one model.
#[derive(Default)]
struct FreshProgress {
    has_answer: bool,
    /// The requests that failed, and whose older answers are still stored.
    failed: Vec<Key>,
}

impl Cache {
    /// Where the cache is unless `--cache` says otherwise.
    pub fn default_path(config_folder: &Path) -> PathBuf {
        config_folder.join(FOLDER).join("cache.sqlite")
    }

    /// Waits while the cache is being pruned.
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let lock = Self::lock_file(path)?;
        // A file system without locks is still usable by one command at a time.
        let _ = lock.lock_shared();
        Self::open_under(lock, path)
    }

    /// For a command that stores nothing. Beside a file that it may not write, it leaves no other.
    pub fn open_to_read(path: &Path) -> Result<Arc<Self>> {
        match database::is_read_only(path) {
            true => Ok(Self::over(
                database::open_read_only(path)?,
                None,
                None,
                path,
            )),
            false => Self::open(path),
        }
    }

    /// For pruning, which would leave a running command's answers stored under no model.
    pub fn open_alone(path: &Path) -> Result<Arc<Self>> {
        let lock = Self::lock_file(path)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::input(format!(
                "another command is using {}; prune it when that has ended",
                path.display()
            )));
        }
        Self::open_under(lock, path)
    }

    fn lock_file(path: &Path) -> Result<File> {
        if database::is_read_only(path) {
            return Err(Error::input(format!(
                "the cache {} cannot be written; pass --offline, or name another file with --cache",
                path.display()
            )));
        }
        let in_own_folder = path.parent().is_some_and(|folder| folder.ends_with(FOLDER));
        prepare_database(path, in_own_folder, || database::check(path))
    }

    fn open_under(lock: File, path: &Path) -> Result<Arc<Self>> {
        Ok(Self::over(
            database::open(path)?,
            Some(writer::Writer::start(path)?),
            Some(lock),
            path,
        ))
    }

    fn over(
        connection: Connection,
        writer: Option<writer::Writer>,
        lock: Option<File>,
        path: &Path,
    ) -> Arc<Self> {
        Arc::new(Self {
            path: path.to_owned(),
            connection: Mutex::new(connection),
            writer,
            refreshing: Mutex::default(),
            running: Mutex::default(),
            spot_checked: Mutex::default(),
            fresh_progress: Mutex::default(),
            opened_at: database::now(),
            _lock: lock,
        })
    }

    /// What the server behind an endpoint said of its model when it was last reached.
    pub fn last_identity(&self, endpoint: &str) -> Result<Option<String>> {
        let query = "SELECT identity FROM shelves WHERE endpoint = ? ORDER BY used_at DESC";
        self.select(query, &[&endpoint])
    }

    /// Marks a replay as finished, so that the next one does not resume it.
    pub fn finish_replay(&self, asked_all: bool) -> Result<()> {
        self.close_runs()?;
        let models = std::mem::take(&mut *lock(&self.refreshing));
        (models.into_iter()).try_for_each(|id| self.end_fresh_run(id, asked_all))
    }

    /// When a fresh run began that has not ended, or else 0. One that has had no answer, as with a
    /// mistyped key, has learnt nothing against the older ones.
    fn outdated_before(&self, model: i64) -> Result<i64> {
        let query = "SELECT coalesce(max(fresh_since), 0) FROM shelves
                     WHERE id = ?1 AND fresh_since IS NOT NULL
                     AND EXISTS (SELECT 1 FROM answers WHERE shelf = ?1 AND stored_at >= fresh_since)";
        Ok(self.select(query, &[&model])?.unwrap_or(0))
    }

    /// Which answers a fresh run had still to replace is not known, so all that are older go.
    fn end_fresh_run(&self, model: i64, asked_all: bool) -> Result<()> {
        let delete = "DELETE FROM answers WHERE shelf = ? AND stored_at < ?";
        let update = "UPDATE shelves SET fresh_since = NULL WHERE id = ?";
        let since = match asked_all {
            true => 0,
            false => self.outdated_before(model)?,
        };
        if since > 0 {
            self.execute(delete, &[&model, &since])?;
        }
        self.execute(update, &[&model])
    }

    /// The first column of the query's first row.
    fn select<T: FromSql>(&self, query: &str, values: &[&dyn ToSql]) -> Result<Option<T>> {
        self.with(|database| {
            database
                .query_row(query, values, |row| row.get(0))
                .optional()
        })
    }

    fn execute(&self, statement: &str, values: &[&dyn ToSql]) -> Result<()> {
        self.with(|database| database.execute(statement, values).map(drop))
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&lock(&self.connection)).map_err(|error| database::explain(&self.path, &error))
    }
}
