//! Deciding a limit from a bound, in one look or in several.

use serde::{Deserialize, Serialize};

use super::Fit;

/// An early look takes at least this many cases of a stratum: fewer make a bound needlessly wide.
pub const FEWEST_USEFUL_CASES: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Threshold {
    AtMost(f64),
    AtLeast(f64),
}

/// The one-sided levels at which a limit is cleared or broken.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Levels {
    /// None where this look cannot pass anything.
    pub pass: Option<f64>,
    pub fail: f64,
}

/// The bounds that decided a limit, and what they say.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LimitTest {
    pub low: f64,
    pub high: f64,
    /// None when the limit lies between the bounds.
    pub holds: Option<bool>,
}

/// Which verdicts may end a run before all its cases are answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum StopFor {
    NoGo,
    Both,
}

/// A look at the first part of every stratum, in key order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Look {
    Eighth,
    Quarter,
    Half,
    Whole,
}

impl Look {
    pub const ALL: [Self; 4] = [Self::Eighth, Self::Quarter, Self::Half, Self::Whole];

    /// How many of a stratum's drawn cases this look takes.
    pub fn cases(self, drawn: usize) -> usize {
        let divisor = match self {
            Self::Eighth => 8,
            Self::Quarter => 4,
            Self::Half => 2,
            Self::Whole => 1,
        };
        (drawn / divisor).max(FEWEST_USEFUL_CASES).min(drawn)
    }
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

    #[test]
    fn a_look_takes_at_least_twenty_cases_or_all() {
        assert_eq!(Look::ALL.map(|look| look.cases(250)), [31, 62, 125, 250]);
        assert_eq!(Look::ALL.map(|look| look.cases(65)), [20, 20, 32, 65]);
        assert_eq!(Look::ALL.map(|look| look.cases(5)), [5; 4]);
    }
}
