//! The answers of one model behind one endpoint.

use std::sync::Arc;

use rusqlite::{OptionalExtension, params};

use super::database::now;
use super::writer::Row;
use super::{Cache, Key};
use crate::records::Reply;
use crate::util::error::{Error, Result};
use crate::util::files::Fingerprint;
use crate::util::system::lock;

/// Whose answers a shelf holds.
pub struct Source {
    /// A fingerprint of the settings that choose who answers.
    pub endpoint: String,
    /// The server's own account of its model.
    pub identity: String,
    /// The rest is only for the listing.
    pub arm: String,
    pub url: String,
    pub model: String,
    pub version: Option<String>,
}

pub struct ModelCache {
    cache: Arc<Cache>,
    id: i64,
    prefix: Fingerprint,
    /// Answers stored before this time are passed over.
    fresh_since: i64,
}

pub struct Stored {
    pub reply: Reply,
    /// What the server called its model in this reply.
    pub named: Option<String>,
}

impl ModelCache {
    /// Opens it without a trace, to read only.
    pub fn peek(cache: &Arc<Cache>, source: &Source) -> Result<Self> {
        let mut shelf = Self::of(cache, source);
        shelf.fresh_since = cache.outdated_before(shelf.id)?;
        Ok(shelf)
    }

    fn of(cache: &Arc<Cache>, source: &Source) -> Self {
        let prefix = Fingerprint::new()
            .with(&source.endpoint)
            .with(&source.identity);
        let [a, b, c, d, e, f, g, h, ..] = prefix.clone().bytes();
        Self {
            cache: cache.clone(),
            id: i64::from_le_bytes([a, b, c, d, e, f, g, h]),
            prefix,
            fresh_since: 0,
        }
    }

    /// With `fresh`, only answers from now on count, or from the start of a fresh run that did not
    /// finish, so that such a run resumes like any other. Without it, that run is ended here.
    pub fn open(cache: &Arc<Cache>, source: &Source, fresh: bool) -> Result<Self> {
        let mut shelf = Self::of(cache, source);
        if !fresh {
            cache.end_fresh_run(shelf.id, false)?;
        }
        let Source {
            endpoint,
            identity,
            arm,
            url,
            model,
            version,
        } = source;
        let time = now();
        let since: Option<i64> = cache.with(|database| {
            database.query_row(
                "INSERT INTO shelves VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NULL, ?8, ?9)
                 ON CONFLICT (id) DO UPDATE SET arm = ?4, used_at = ?8,
                     fresh_since = coalesce(fresh_since, ?9)
                 RETURNING fresh_since",
                params![
                    shelf.id,
                    endpoint,
                    identity,
                    arm,
                    url,
                    model,
                    version,
                    time,
                    fresh.then_some(time)
                ],
                |row| row.get(0),
            )
        })?;
        shelf.fresh_since = since.unwrap_or(0);
        if fresh {
            lock(&cache.refreshing).push(shelf.id);
        }
        Ok(shelf)
    }

    /// Passes over all that was stored before this command, and leaves it to other commands.
    pub fn without_earlier_answers(mut self) -> Self {
        self.fresh_since = self.cache.opened_at;
        self
    }

    /// An answer that was passed over must not return in place of one that could not be had.
    pub fn remove_outdated(&self, key: &Key) -> Result<()> {
        if self.fresh_since == 0 {
            return Ok(());
        }
        let delete = "DELETE FROM answers WHERE key = ? AND stored_at < ?";
        self.cache
            .with(|database| database.execute(delete, params![key, self.fresh_since]))
            .map(drop)
    }

    /// `purpose` keeps apart requests that have one body and must not share an answer.
    pub fn key(&self, purpose: &str, body: &str) -> Key {
        self.prefix.clone().with(purpose).with(body).bytes()
    }

    pub fn get(&self, key: &Key) -> Result<Option<Stored>> {
        let found: Option<(Option<String>, String)> = self.cache.with(|database| {
            database
                .prepare_cached(
                    "SELECT named, reply FROM answers WHERE key = ? AND stored_at >= ?",
                )?
                .query_row(params![key, self.fresh_since], |row| {
                    Ok((row.get(0)?, row.get(1)?))
                })
                .optional()
        })?;
        // A row that cannot be read is asked again, and so replaced.
        Ok(found.and_then(|(named, reply)| {
            let reply = serde_json::from_str(&reply).ok()?;
            Some(Stored { reply, named })
        }))
    }

    pub async fn put(&self, key: Key, named: Option<&str>, reply: &Reply) -> Result<()> {
        let row = Row {
            key,
            shelf: self.id,
            named: named.map(str::to_owned),
            reply: serde_json::to_string(reply)
                .map_err(|error| Error::abandoned(error.to_string()))?,
        };
        self.cache.writer.store(row).await
    }

    pub fn remove(&self, keys: &[Key]) -> Result<()> {
        self.cache.with(|database| {
            let transaction = database.unchecked_transaction()?;
            for key in keys {
                transaction
                    .prepare_cached("DELETE FROM answers WHERE key = ?")?
                    .execute([key])?;
            }
            transaction.commit()
        })
    }

    /// What the server has lately called its model.
    pub fn name(&self) -> Result<Option<String>> {
        let query = "SELECT named FROM shelves WHERE id = ?";
        let found = self.cache.with(|database| {
            database
                .query_row(query, [self.id], |row| row.get(0))
                .optional()
        })?;
        Ok(found.flatten())
    }

    pub fn set_name(&self, name: &str) -> Result<()> {
        let update = "UPDATE shelves SET named = ? WHERE id = ?";
        self.cache
            .with(|database| database.execute(update, params![name, self.id]).map(drop))
    }
}
