//! What `plan` finds. It is only printed, and never stored.

use indexmap::IndexMap;
use serde::Serialize;

use super::Format;

#[derive(Debug, Clone, Serialize)]
pub struct Plan {
    pub format: Format<1>,
    pub costs: Vec<ArmCost>,
    pub gates: Vec<GatePlan>,
    /// What no larger sample would fix. It is known once no request is left to send.
    pub obstacles: Vec<Obstacle>,
    /// One for each task that needs more cases.
    pub proposals: Vec<Proposal>,
    /// Whether there are answers already, so that more cases would be a second look.
    pub is_top_up: bool,
    /// Then the costs are those of the whole budget.
    pub is_sequential: bool,
}

/// What is left to ask of one endpoint.
#[derive(Debug, Clone, Serialize)]
pub struct ArmCost {
    pub arm: String,
    pub control: bool,
    pub stored: u64,
    pub to_ask: Effort,
    /// Whether the number of requests depends on answers that are still to come.
    pub is_open_ended: bool,
}

/// Time and money are none where nothing tells them.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Effort {
    pub requests: u64,
    pub prompt_tokens: f64,
    pub completion_tokens: f64,
    pub seconds: Option<f64>,
    pub cost: Option<f64>,
}

impl Effort {
    pub const NONE: Self = Self {
        requests: 0,
        prompt_tokens: 0.0,
        completion_tokens: 0.0,
        seconds: Some(0.0),
        cost: Some(0.0),
    };

    /// Scaled down to so many requests.
    pub fn at_most(self, requests: u64) -> Self {
        let share = (requests as f64 / self.requests.max(1) as f64).min(1.0);
        Self {
            requests: self.requests.min(requests),
            prompt_tokens: share * self.prompt_tokens,
            completion_tokens: share * self.completion_tokens,
            seconds: self.seconds.map(|it| share * it),
            cost: self.cost.map(|it| share * it),
        }
    }

    /// With `count` times `each` added.
    pub fn plus(self, count: u64, each: Self) -> Self {
        let add = |own: Option<f64>, each: Option<f64>| match count {
            0 => own,
            _ => Some(own? + count as f64 * each?),
        };
        Self {
            requests: self.requests + count * each.requests,
            prompt_tokens: self.prompt_tokens + count as f64 * each.prompt_tokens,
            completion_tokens: self.completion_tokens + count as f64 * each.completion_tokens,
            seconds: add(self.seconds, each.seconds),
            cost: add(self.cost, each.cost),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct GatePlan {
    pub task: String,
    pub arm: String,
    pub gate: String,
    /// The candidate has no answer yet, so this is its best case.
    pub assumes_no_fault: bool,
    pub prospect: Prospect,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Prospect {
    Passed,
    Failed,
    /// Another gate has made the candidate NO-GO.
    Moot,
    /// `take` has the strata that must grow for it. A `count` gate has no `power`.
    Settles {
        passes: bool,
        power: Option<f64>,
        take: IndexMap<String, u64>,
    },
    /// In the sequential mode: the cases that the gate would read in all, and those that it may read.
    Reads {
        passes: bool,
        cases: u64,
        available: u64,
        is_whole_log: bool,
    },
    /// So many cases need a label.
    Waits {
        cases: u64,
    },
    /// With the power that every row of the log would give.
    LogTooSmall {
        power: Option<f64>,
    },
    AtTheLimit,
    NoCase,
}

/// The one size at which all of a task's open gates would probably be settled.
#[derive(Debug, Clone, Serialize)]
pub struct Proposal {
    pub task: String,
    pub more_cases: u64,
    /// Without the control's reruns.
    pub effort: Effort,
    /// Lines for the config.
    pub toml: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Obstacle {
    pub task: String,
    pub arm: String,
    /// Reasons that rule out GO whatever the gates say.
    pub withheld: Vec<String>,
    /// Answers that no run would bring, by cause.
    pub missing: IndexMap<String, u64>,
}
