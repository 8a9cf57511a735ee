//! Listing and pruning.

use std::time::Duration;

use super::database::now;
use super::{Cache, runs};
use crate::util::error::Result;

/// One model's line in `understudy cache`.
pub struct Listed {
    id: i64,
    pub arm: String,
    pub url: String,
    pub model: String,
    /// The weights, the revision or the name in the replies: whichever is known.
    pub version: Option<String>,
    pub last_used: jiff::Timestamp,
    pub answers: i64,
    pub bytes: i64,
}

impl Listed {
    pub fn unused_for(&self) -> Duration {
        let microseconds = now() - self.last_used.as_microsecond();
        Duration::from_micros(microseconds.max(0).unsigned_abs())
    }
}

impl Cache {
    /// The models that have answers, the last used first.
    pub fn list(&self) -> Result<Vec<Listed>> {
        let query = "
            SELECT id, arm, url, model, coalesce(version, named), used_at, answers, bytes FROM shelves
            JOIN (SELECT shelf, count(*) AS answers, sum(octet_length(reply)) AS bytes
                  FROM answers GROUP BY shelf) ON shelf = id
            ORDER BY used_at DESC";
        self.with(|database| {
            let mut statement = database.prepare(query)?;
            let rows = statement.query_map([], |row| {
                Ok(Listed {
                    id: row.get(0)?,
                    arm: row.get(1)?,
                    url: row.get(2)?,
                    model: row.get(3)?,
                    version: row.get(4)?,
                    last_used: jiff::Timestamp::from_microsecond(row.get(5)?).unwrap_or_default(),
                    answers: row.get(6)?,
                    bytes: row.get(7)?,
                })
            })?;
            rows.collect()
        })
    }

    /// Deletes the models' answers, and gives their space back.
    pub fn prune(&self, models: &[Listed]) -> Result<()> {
        self.with(|database| {
            let transaction = database.unchecked_transaction()?;
            for model in models {
                transaction.execute("DELETE FROM shelves WHERE id = ?", [model.id])?;
            }
            transaction.execute(
                "DELETE FROM answers WHERE shelf NOT IN (SELECT id FROM shelves)",
                [],
            )?;
            transaction.execute(runs::TABLE, [])?;
            transaction.execute(
                "DELETE FROM runs WHERE shelf NOT IN (SELECT id FROM shelves)",
                [],
            )?;
            transaction.commit()?;
            database.execute_batch("VACUUM")
        })
    }
}
