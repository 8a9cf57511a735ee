//! The answers of one model behind one endpoint.

use std::sync::Arc;

use rusqlite::{OptionalExtension, params};

use super::database::{Key, now};
use super::writer::Row;
use super::{Cache, FreshProgress};
use crate::records::Reply;
use crate::util::error::{Error, Result};
use crate::util::files::Fingerprint;
use crate::util::system::lock;

/// The model that a [`ModelCache`] holds the answers of.
pub struct Source {
    /// A fingerprint of the settings that choose who answers.
    pub endpoint: String,
    /// The server's own account of its model.
    pub identity: String,
    /// This field and those after it are shown by `understudy cache`, and are in no key.
    pub arm: String,
    pub url: String,
    pub model: String,
    pub version: Option<String>,
}

#[derive(Clone)]
pub struct ModelCache {
    pub(super) cache: Arc<Cache>,
    pub(super) id: i64,
    prefix: Fingerprint,
    /// Answers stored before this time are passed over.
    pub(super) fresh_since: i64,
    /// Answers stored before this time are from earlier replays.
    pub(super) run_since: i64,
}

pub struct Stored {
    pub reply: Reply,
    /// What the server called its model in this reply.
    pub named: Option<String>,
    /// Whether a replay before this one stored it.
    pub is_earlier: bool,
}

impl ModelCache {
    /// Opens it without a trace, to read only.
    pub fn peek(cache: &Arc<Cache>, source: &Source) -> Result<Self> {
        let mut own = Self::of(cache, source);
        own.fresh_since = cache.outdated_before(own.id)?;
        Ok(own)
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
            run_since: cache.opened_at,
        }
    }

    /// With `fresh`, only answers from now on count, or from the start of a fresh run that did not
    /// finish, so that such a run resumes like any other. Without it, or a day later, that run ends here.
    pub fn open(cache: &Arc<Cache>, source: &Source, fresh: bool) -> Result<Self> {
        let mut own = Self::of(cache, source);
        let began = cache.select("SELECT fresh_since FROM shelves WHERE id = ?", &[&own.id])?;
        if !fresh
            || began
                .flatten()
                .map_or(Ok(false), |it| cache.is_abandoned(own.id, it))?
        {
            cache.end_fresh_run(own.id, false)?;
        }
        let upsert = "INSERT INTO shelves VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NULL, ?8, ?9)
            ON CONFLICT (id) DO UPDATE
            SET arm = ?4, used_at = ?8, fresh_since = coalesce(fresh_since, ?9)
            RETURNING coalesce(fresh_since, 0)";
        let time = now();
        let values = params![
            own.id,
            source.endpoint,
            source.identity,
            source.arm,
            source.url,
            source.model,
            source.version,
            time,
            fresh.then_some(time)
        ];
        own.fresh_since = cache.select(upsert, values)?.unwrap_or(0);
        if fresh {
            lock(&cache.refreshing).push(own.id);
            let resumes = cache.outdated_before(own.id)? > 0;
            own.track(|progress| progress.has_answer |= resumes)?;
        }
        Ok(own)
    }

    /// Passes over all that was stored before this command, and leaves it to other commands.
    pub fn without_earlier_answers(mut self) -> Self {
        self.fresh_since = self.cache.opened_at;
        self
    }

    /// An answer that was passed over must not return in place of one that could not be had. It
    /// goes once the model has answered anything, since an outage says nothing against it.
    pub fn remove_outdated(&self, key: &Key) -> Result<()> {
        self.track(|progress| progress.failed.push(*key))
    }

    fn track(&self, change: impl FnOnce(&mut FreshProgress)) -> Result<()> {
        if self.fresh_since == 0 {
            return Ok(());
        }
        let mut models = lock(&self.cache.fresh_progress);
        let progress = models.entry(self.id).or_default();
        change(progress);
        if progress.has_answer && !progress.failed.is_empty() {
            self.remove_before(self.fresh_since, &std::mem::take(&mut progress.failed))?;
        }
        Ok(())
    }

    /// `purpose` keeps apart requests that have one body and must not share an answer.
    pub fn key(&self, purpose: &str, body: &str) -> Key {
        self.prefix.clone().with(purpose).with(body).bytes()
    }

    pub fn get(&self, key: &Key) -> Result<Option<Stored>> {
        let query = "SELECT named, reply, stored_at FROM answers WHERE key = ? AND stored_at >= ?";
        let found = self.cache.with(|database| {
            let mut query = database.prepare_cached(query)?;
            let row = query.query_row((key, self.fresh_since), |row| row.try_into());
            row.optional()
        })?;
        // A row that cannot be read is asked again, and so replaced.
        Ok(
            found.and_then(|(named, reply, stored_at): (_, String, i64)| {
                let reply = serde_json::from_str(&reply).ok()?;
                Some(Stored {
                    reply,
                    named,
                    is_earlier: stored_at < self.run_since,
                })
            }),
        )
    }

    pub async fn put(&self, key: Key, named: Option<&str>, reply: &Reply) -> Result<()> {
        self.track(|progress| progress.has_answer = true)?;
        let row = Row {
            key,
            model: self.id,
            named: named.map(str::to_owned),
            reply: serde_json::to_string(reply)
                .map_err(|error| Error::abandoned(error.to_string()))?,
        };
        match &self.cache.writer {
            Some(writer) => writer.store(row).await,
            None => Ok(()),
        }
    }

    pub fn remove(&self, keys: &[Key]) -> Result<()> {
        self.remove_before(i64::MAX, keys)
    }

    fn remove_before(&self, time: i64, keys: &[Key]) -> Result<()> {
        let delete = "DELETE FROM answers WHERE key = ? AND stored_at < ?";
        self.cache.with(|database| {
            let transaction = database.unchecked_transaction()?;
            for key in keys {
                transaction.prepare_cached(delete)?.execute((key, time))?;
            }
            transaction.commit()
        })
    }

    /// What the server has lately called its model.
    pub fn name(&self) -> Result<Option<String>> {
        let query = "SELECT named FROM shelves WHERE id = ?";
        Ok(self.cache.select(query, &[&self.id])?.flatten())
    }

    pub fn set_name(&self, name: &str) -> Result<()> {
        let update = "UPDATE shelves SET named = ? WHERE id = ?";
        self.cache.execute(update, params![name, self.id])
    }
}
