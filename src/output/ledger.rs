//! The output folder's record of what was written there, and of what is no longer current.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::staged::{Readers, Staged, json};
use crate::util::error::{Error, Result};
use crate::util::files::read_json;

/// It is not hidden, since `cp out/*` and CI artifacts leave hidden files behind.
pub(super) const LEDGER: &str = "understudy-files.json";
const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Ledger {
    format: u32,
    /// By name, the digests of a file's last two versions. This is saved before a file is renamed
    /// into place, so after a crash either may be there.
    pub(super) digests: BTreeMap<String, Vec<String>>,
    /// A replay began to ask these again and did not finish, so their stored answers may be those
    /// of a model that is no longer there.
    pub unfinished: BTreeSet<Respondent>,
}

/// An arm in one role on one task.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Respondent {
    pub task: String,
    pub arm: String,
    pub control: bool,
}

impl Default for Ledger {
    fn default() -> Self {
        Self {
            format: FORMAT,
            digests: BTreeMap::new(),
            unfinished: BTreeSet::new(),
        }
    }
}

impl Ledger {
    /// A folder without one has an empty record.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(LEDGER);
        if path.symlink_metadata().is_err() {
            return Ok(Self::default());
        }
        match read_json::<Self>(&path) {
            Ok(ledger) if ledger.format == FORMAT => Ok(ledger),
            Ok(_) => Err(
                Error::input("a later release wrote this; upgrade understudy").at(path.display()),
            ),
            Err(error) => Err(Error::input(format!(
                "{error}; move it away, and run again"
            ))),
        }
    }

    pub(super) fn save(&self, folder: &Path) -> Result<()> {
        Staged::write(&folder.join(LEDGER), Readers::Owner, |out| json(out, self))?.replace()
    }
}
