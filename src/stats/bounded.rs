//! A figure with the two ends of its interval.

use std::ops::{Add, Mul};

/// A figure with its bounds. `high` is infinite where nothing bounds it.
#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Bounded {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Bounded {
    /// Whether it is below a figure from other cases by more than their bounds allow for together.
    pub fn is_clearly_below(self, other: Self) -> bool {
        other.value - self.value > (self.high - self.value).hypot(other.value - other.low)
    }

    /// A weighted sum of independent figures, with Zou and Donner's bounds, which are recovered from theirs.
    pub fn sum_of_independent(terms: impl IntoIterator<Item = (f64, Self)>) -> Self {
        let (mut value, mut below, mut above) = (0.0, 0.0_f64, 0.0_f64);
        for term in terms.into_iter().map(|(weight, it)| it * weight) {
            (value, below, above) = (
                value + term.value,
                below.hypot(term.value - term.low),
                above.hypot(term.high - term.value),
            );
        }
        Self {
            value,
            low: value - below,
            high: value + above,
        }
    }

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
}

impl Add for Bounded {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            low: self.low + other.low,
            value: self.value + other.value,
            high: self.high + other.high,
        }
    }
}

impl Mul<f64> for Bounded {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::between(self.low * factor, self.value * factor, self.high * factor)
    }
}
