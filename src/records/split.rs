//! `--split`: two halves of a log that share no row.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    /// The half to try prompts on
    Tune,
    /// The half to judge the chosen one on
    Holdout,
}

impl Split {
    /// The half of the row with this id, or of its whole cluster. The seed has no say, so that
    /// changing it cannot bring tuned-on rows into the holdout.
    pub fn of(id_or_cluster: &str) -> Self {
        let digest = Sha256::digest(format!("split:{id_or_cluster}"));
        if digest[0] < 128 {
            Self::Tune
        } else {
            Self::Holdout
        }
    }
}
