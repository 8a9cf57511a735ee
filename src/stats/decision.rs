//! Deciding a limit from a bound, in one look or in several.

use serde::{Deserialize, Serialize};

use super::{Fit, Look};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Threshold {
    AtMost(f64),
    AtLeast(f64),
}

/// The one-sided levels at which a limit is cleared or broken.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Levels {
    /// There is no level for passing where this look cannot pass anything.
    pub pass: Option<f64>,
    pub fail: f64,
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

impl Levels {
    pub fn single_look(level: f64) -> Self {
        Self {
            pass: Some(level),
            fail: level,
        }
    }

    /// Spends a tenth of the error on each early look and the rest on the last. Stopping for NO-GO
    /// alone cannot add a wrong GO, so then the last look passes at the plain level.
    pub fn spent(level: f64, look: Look, stop_for: StopFor) -> Self {
        let share = if look == Look::Whole { 0.7 } else { 0.1 };
        let spent = 1.0 - share * (1.0 - level);
        let pass = match (stop_for, look) {
            (StopFor::Both, _) => Some(spent),
            (StopFor::NoGo, Look::Whole) => Some(level),
            (StopFor::NoGo, _) => None,
        };
        Self { pass, fail: spent }
    }
}

/// The part of the error that is left for a look after so many misses. All looks together spend
/// under twice the error of one.
pub fn error_share(earlier_looks: usize) -> f64 {
    // Beyond this, a level could not be told from 1.
    const MOST_HALVINGS: usize = 30;
    0.5f64.powi(earlier_looks.min(MOST_HALVINGS) as i32)
}

impl Fit {
    pub fn decide(&self, threshold: Threshold, levels: Levels) -> LimitTest {
        let may_pass = levels.pass.is_some() && self.value().is_some();
        let pass = levels.pass.unwrap_or(levels.fail);
        let (low, high, passes, fails) = match threshold {
            Threshold::AtMost(limit) => {
                let (low, high) = (self.low(levels.fail), self.high(pass));
                (low, high, high <= limit, low > limit)
            }
            Threshold::AtLeast(limit) => {
                let (low, high) = (self.low(pass), self.high(levels.fail));
                (low, high, low >= limit, high < limit)
            }
        };
        let holds = if fails {
            Some(false)
        } else {
            (passes && may_pass).then_some(true)
        };
        LimitTest { low, high, holds }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_looks_spend_the_whole_error_and_no_more() {
        let levels = Look::ALL.map(|look| Levels::spent(0.95, look, StopFor::Both));
        let spent: f64 = levels.iter().map(|at| 1.0 - at.pass.unwrap()).sum();
        assert!((spent - 0.05).abs() < 1e-12);

        let passes = Look::ALL.map(|look| Levels::spent(0.95, look, StopFor::NoGo).pass);
        assert_eq!(passes, [None, None, None, Some(0.95)]);
    }
}
