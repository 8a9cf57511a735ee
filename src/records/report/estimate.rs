//! The figure that most others are made of.

use serde::{Deserialize, Serialize};

/// A weighted rate or change, its two-sided interval, and the raw counts behind it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// None where no case was answered.
    pub value: Option<f64>,
    pub low: f64,
    pub high: f64,
    /// For a change: cases gained less cases lost.
    pub hits: i64,
    /// Answered cases.
    pub cases: u64,
    /// Cases without an answer. The interval allows for whatever they would have said.
    pub missing: u64,
    pub standard_error: Option<f64>,
}
