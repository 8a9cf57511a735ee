//! The looks at which a run may stop early.

use serde::{Deserialize, Serialize};

/// An early look takes at least this many cases of a stratum: fewer make a bound needlessly wide.
pub const FEWEST_USEFUL_CASES: usize = 20;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_takes_at_least_twenty_cases_or_all() {
        assert_eq!(Look::ALL.map(|look| look.cases(250)), [31, 62, 125, 250]);
        assert_eq!(Look::ALL.map(|look| look.cases(65)), [20, 20, 32, 65]);
        assert_eq!(Look::ALL.map(|look| look.cases(5)), [5; 4]);
    }
}
