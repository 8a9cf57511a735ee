//! `early-stop.json` and `history.json`: the looks that were taken at the answers.

use serde::de::DeserializeOwned;

use super::Store;
use crate::output::OutputFile;
use crate::records::{EarlyStop, History};
use crate::util::error::{Error, Result};
use crate::util::files::read_json;

impl Store {
    /// Present if the answers here came from `--early-stop`.
    pub fn early_stop(&self) -> Result<Option<EarlyStop>> {
        self.read_if_there(OutputFile::EarlyStop)
    }

    pub fn history(&self) -> Result<History> {
        Ok(self.read_if_there(OutputFile::History)?.unwrap_or_default())
    }

    fn read_if_there<T: DeserializeOwned>(&self, file: OutputFile) -> Result<Option<T>> {
        let path = self.path(file);
        if !path.exists() {
            return Ok(None);
        }
        read_json(&path).map_err(|error| Error::input(format!("{error}; delete it and run again")))
    }
}
