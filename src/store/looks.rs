//! `early-stop.json` and `history.json`: the looks that were taken at the answers.

use std::io::ErrorKind;

use serde::de::DeserializeOwned;

use super::Store;
use crate::error::{Error, Result};
use crate::files::{read_json, write_json};
use crate::records::{EarlyStop, History};

const EARLY_STOP: &str = "early-stop.json";
const HISTORY: &str = "history.json";

impl Store {
    /// Present if the answers here came from `--early-stop`.
    pub fn early_stop(&self) -> Result<Option<EarlyStop>> {
        self.read_if_there(EARLY_STOP)
    }

    /// Call this after writing the answers.
    pub fn write_early_stop(&self, early_stop: &EarlyStop) -> Result<()> {
        write_json(&self.path(EARLY_STOP), early_stop)
    }

    pub(super) fn forget_early_stop(&self) -> Result<()> {
        let path = self.path(EARLY_STOP);
        match std::fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::input(format!(
                "cannot delete {}: {error}",
                path.display()
            ))),
            _ => Ok(()),
        }
    }

    pub fn history(&self) -> Result<History> {
        Ok(self.read_if_there(HISTORY)?.unwrap_or_default())
    }

    pub fn write_history(&self, history: &History) -> Result<()> {
        write_json(&self.path(HISTORY), history)
    }

    fn read_if_there<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.path(name);
        if !path.exists() {
            return Ok(None);
        }
        read_json(&path).map_err(|error| Error::input(format!("{error}; delete it and run again")))
    }
}
