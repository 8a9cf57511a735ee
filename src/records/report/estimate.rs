//! The figure that most others are made of.

use serde::{Deserialize, Serialize};

use crate::stats::Bounded;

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

impl Estimate {
    pub fn bounded(&self) -> Option<Bounded> {
        self.value.map(|value| Bounded {
            value,
            low: self.low,
            high: self.high,
        })
    }

    /// For a rate: the share of the other cases.
    pub fn complement(self) -> Self {
        Self {
            value: self.value.map(|it| 1.0 - it),
            low: 1.0 - self.high,
            high: 1.0 - self.low,
            hits: self.cases as i64 - self.hits,
            ..self
        }
    }
}
