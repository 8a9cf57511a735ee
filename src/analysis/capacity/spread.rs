//! A figure with the two ends of its range.

use std::ops::{Add, Mul};

use crate::records::capacity::Range;

/// Which assumptions a simulation runs on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    Best,
    Expected,
    Worst,
}

/// An expected value with its best and worst case. `high` is infinite where nothing bounds it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spread {
    pub low: f64,
    pub value: f64,
    pub high: f64,
}

impl Spread {
    pub fn exact(value: f64) -> Self {
        Self::between(value, value, value)
    }

    /// The range that holds the value and both other figures, whichever way round they lie.
    pub fn between(one: f64, value: f64, other: f64) -> Self {
        Self {
            low: value.min(one).min(other),
            value,
            high: value.max(one).max(other),
        }
    }

    pub fn covering(self, other: Self) -> Self {
        Self::between(
            self.low.min(other.low),
            self.value,
            self.high.max(other.high),
        )
    }

    /// Allows for being out by a share either way.
    pub fn with_margin(self, margin: f64) -> Self {
        let factor = 1.0 + margin;
        Self::between(self.low / factor, self.value, self.high * factor)
    }

    pub fn at(self, outlook: Outlook) -> f64 {
        match outlook {
            Outlook::Best => self.low,
            Outlook::Expected => self.value,
            Outlook::Worst => self.high,
        }
    }

    pub fn range(self) -> Range {
        Range {
            low: self.low,
            high: self.high.is_finite().then_some(self.high),
        }
    }
}

impl Add for Spread {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            low: self.low + other.low,
            value: self.value + other.value,
            high: self.high + other.high,
        }
    }
}

impl Mul<f64> for Spread {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::between(self.low * factor, self.value * factor, self.high * factor)
    }
}
