//! A figure with the two ends of its interval.

/// A figure with its bounds.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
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
}
