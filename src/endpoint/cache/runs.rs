//! What the cache knows of the replays on each model: whether one is under way, and its spot checks.

use super::database::now;
use super::{Cache, ModelCache};
use crate::util::error::Result;
use crate::util::system::lock;

/// A replay that has stored nothing for this long is not resumed: the model may have changed since.
const A_DAY: i64 = 24 * 3600 * 1_000_000;

/// It holds no answers, so a cache without it is whole, and gains it when it is next written to.
pub(super) const TABLE: &str = "CREATE TABLE IF NOT EXISTS runs (
    shelf INTEGER PRIMARY KEY,
    open_since INTEGER,
    spot_checks INTEGER NOT NULL DEFAULT 0,
    noise REAL
)";

impl Cache {
    /// Whether a replay that began at this time has been idle for over a day.
    pub(super) fn is_abandoned(&self, model: i64, began: i64) -> Result<bool> {
        let cutoff = now() - A_DAY;
        let query = "SELECT 1 FROM answers WHERE shelf = ? AND stored_at >= ?";
        Ok(began < cutoff && self.select::<i64>(query, &[&model, &cutoff])?.is_none())
    }

    pub(super) fn close_runs(&self) -> Result<()> {
        let update = "UPDATE runs SET open_since = NULL WHERE shelf = ?";
        let models = std::mem::take(&mut *lock(&self.running));
        models
            .iter()
            .try_for_each(|model| self.execute(update, &[model]))
    }
}

impl ModelCache {
    /// Begins a replay, or resumes one that was cut off. What is stored from its start on is its own.
    pub fn for_a_replay(mut self) -> Result<Self> {
        let (cache, id) = (&self.cache, self.id);
        cache.execute(TABLE, &[])?;
        let open = cache.select("SELECT open_since FROM runs WHERE shelf = ?", &[&id])?;
        self.run_since = match open.flatten() {
            Some(began) if !cache.is_abandoned(id, began)? => began,
            _ => cache.opened_at,
        };
        let upsert = "INSERT INTO runs (shelf, open_since) VALUES (?1, ?2)
            ON CONFLICT (shelf) DO UPDATE SET open_since = ?2";
        cache.execute(upsert, &[&id, &self.run_since])?;
        lock(&cache.running).push(id);
        Ok(self)
    }

    /// Whether it holds answers of earlier replays, which this command has not checked yet.
    /// With `again`, another arm's check does not count.
    pub fn needs_a_spot_check(&self, again: bool) -> Result<bool> {
        let query = "SELECT 1 FROM answers WHERE shelf = ? AND stored_at >= ? AND stored_at < ?";
        let earlier = || {
            self.cache
                .select::<i64>(query, &[&self.id, &self.fresh_since, &self.run_since])
        };
        Ok((again || !lock(&self.cache.spot_checked).contains(&self.id)) && earlier()?.is_some())
    }

    pub fn pass_spot_check(&self) {
        lock(&self.cache.spot_checked).push(self.id);
    }

    /// Counts a spot check, and gives its number.
    pub fn next_spot_check(&self) -> Result<usize> {
        let update =
            "UPDATE runs SET spot_checks = spot_checks + 1 WHERE shelf = ? RETURNING spot_checks";
        Ok(self.cache.select::<u32>(update, &[&self.id])?.unwrap_or(0) as usize)
    }

    /// How often the model that gave these answers was seen to differ from itself.
    pub fn noise(&self) -> Result<Option<f64>> {
        let query = "SELECT noise FROM runs WHERE shelf = ?";
        Ok(self.cache.select(query, &[&self.id])?.flatten())
    }

    pub fn set_noise(&self, noise: Option<f64>) -> Result<()> {
        self.cache.execute(
            "UPDATE runs SET noise = ? WHERE shelf = ?",
            &[&noise, &self.id],
        )
    }

    /// For answers that may be another model's. Left in place, they would hide among the new ones.
    pub fn remove_earlier_answers(&self) -> Result<()> {
        let delete = "DELETE FROM answers WHERE shelf = ? AND stored_at < ?";
        self.cache.execute(delete, &[&self.id, &self.run_since])?;
        self.set_noise(None)
    }
}
