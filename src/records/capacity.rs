//! `capacity.json`: what each arm would do to the production queue and the bill.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Tokens a second.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Speed {
    pub prefill: f64,
    pub decode: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Gauge {
    /// Seconds from arrival to answer. A cancelled request counts as taking the whole deadline.
    P95,
    /// The share of requests that are rejected or cancelled.
    Overflow,
    BusiestHourOverflow,
    CostPerDay,
    CostPerThousand,
}
