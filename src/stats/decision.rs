//! Deciding a limit from a bound, in one look or in several.

use serde::{Deserialize, Serialize};

use super::Fit;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Threshold {
    AtMost(f64),
    AtLeast(f64),
}

/// The bounds that decided a limit, and what they say.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LimitTest {
    pub low: f64,
    pub high: f64,
    /// This is unknown when the limit lies between the bounds.
    pub holds: Option<bool>,
}

/// Which verdicts may end a run before all its cases are answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum StopFor {
    NoGo,
    Both,
}

/// The part of the error that is left for a look after so many misses. All looks together spend
/// under twice the error of one.
pub fn error_share(earlier_looks: usize) -> f64 {
    // Beyond this, a level could not be told from 1.
    const MOST_HALVINGS: usize = 30;
    0.5f64.powi(earlier_looks.min(MOST_HALVINGS) as i32)
}

impl Fit {
    /// By the one-sided bounds at `level`.
    pub fn decide(&self, threshold: Threshold, level: f64) -> LimitTest {
        let (low, high) = self.bounds(level);
        let (passes, fails) = match threshold {
            Threshold::AtMost(limit) => (high <= limit, low > limit),
            Threshold::AtLeast(limit) => (low >= limit, high < limit),
        };
        let holds = if fails {
            Some(false)
        } else {
            (passes && self.value().is_some()).then_some(true)
        };
        LimitTest { low, high, holds }
    }
}
