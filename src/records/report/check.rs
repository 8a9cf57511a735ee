//! What the check of the gates found.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::GateResult;
use crate::records::Format;

/// The result of `understudy check`.
#[derive(Debug, Clone, Serialize)]
pub struct Check {
    pub format: Format<1>,
    pub tasks: IndexMap<String, TaskCheck>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct TaskCheck {
    /// Why even a perfect candidate would get no GO on this sample.
    pub obstacles: Vec<String>,
    pub unchecked: Vec<Unchecked>,
    pub damage: Vec<DamageReport>,
}

/// A part of the answers that no gate looks at.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unchecked {
    pub what: String,
    /// The share of the traffic whose answers have it.
    pub share: f64,
}

/// How the gates fare where one part is wrong in every answer that has it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DamageReport {
    pub what: String,
    pub share: f64,
    /// Whether any gate sees it at all.
    pub noticed: bool,
    /// The worst of the gates.
    pub result: GateResult,
}

impl Check {
    pub fn allows_go(&self) -> bool {
        self.tasks.values().all(|task| task.obstacles.is_empty())
    }
}
