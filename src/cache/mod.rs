//! Answers kept between runs, in an SQLite file that several runs may share.

mod database;
mod shelf;
mod upkeep;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rusqlite::{Connection, OptionalExtension};

use crate::error::Result;
use crate::files::write_bytes;
use crate::system::lock;
pub use shelf::{Shelf, Source};
pub use upkeep::Listed;

pub type Key = [u8; 32];

pub struct Cache {
    path: PathBuf,
    connection: Mutex<Connection>,
    writer: writer::Writer,
    /// The shelves that this run opened with `fresh`.
    refreshing: Mutex<Vec<i64>>,
}

impl Cache {
    /// Where the cache is unless `--cache` says otherwise.
    pub fn default_path(config_folder: &Path) -> PathBuf {
        config_folder.join(".understudy").join("cache.sqlite")
    }

    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        if let Some(folder) = folder.filter(|folder| !folder.exists()) {
            // Answers may quote production text. Only this file is named, as the folder may get others.
            let name = path.file_name().unwrap_or_default().display();
            write_bytes(&folder.join(".gitignore"), format!(".gitignore\n{name}*\n"))?;
        }
        Ok(Arc::new(Self {
            path: path.to_owned(),
            connection: Mutex::new(database::open(path)?),
            writer: writer::Writer::start(path)?,
            refreshing: Mutex::default(),
        }))
    }

    /// What the server behind an endpoint said of its model when it was last reached.
    pub fn last_identity(&self, endpoint: &str) -> Result<Option<String>> {
        let query = "SELECT identity FROM shelves WHERE endpoint = ? ORDER BY used_at DESC";
        self.with(|database| {
            database
                .query_row(query, [endpoint], |row| row.get(0))
                .optional()
        })
    }

    /// Marks a fresh run as finished, so that the next one starts over.
    pub fn finish_refreshing(&self) -> Result<()> {
        let update = "UPDATE shelves SET fresh_since = NULL WHERE id = ?";
        for id in lock(&self.refreshing).drain(..) {
            self.with(|database| database.execute(update, [id]))?;
        }
        Ok(())
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&lock(&self.connection)).map_err(|error| database::explain(&self.path, &error))
    }
}
