//! What the command line says of a replay.

use std::path::PathBuf;

use crate::config::Config;
use crate::util::error::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub cache: PathBuf,
    /// The only arms to ask. Empty means all.
    pub only: Vec<String>,
    pub fresh: bool,
    pub offline: bool,
    pub reproducible: bool,
    /// For a look at what is stored: no progress is shown, and finding nothing is no error.
    pub quiet: bool,
    pub max_requests: Option<u64>,
    pub max_cost: Option<f64>,
}

impl Options {
    pub fn asks(&self, arm: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|name| name == arm)
    }

    /// A limit on cost would not hold with an endpoint that has no price.
    pub(super) fn check_prices(&self, config: &Config) -> Result<()> {
        let tasks = config.tasks.values();
        let asked = tasks
            .flat_map(|task| config.asked_for(task))
            .filter(|arm| self.asks(&arm.name));
        let mut leaves = asked.flat_map(|arm| config.leaves(arm));
        match leaves.find(|arm| {
            arm.endpoint()
                .is_some_and(|endpoint| endpoint.price.is_none())
        }) {
            Some(arm) if self.max_cost.is_some() => Err(Error::input(format!(
                "{}: --max-cost needs a `price` on the arm `{}`; for a free one write \
                 `price = {{ input = 0, output = 0 }}`",
                arm.place, arm.name
            ))),
            _ => Ok(()),
        }
    }
}
