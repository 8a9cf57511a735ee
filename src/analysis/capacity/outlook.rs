//! The best, the expected and the worst case, each of which is simulated.

use crate::stats::Bounded;

/// Which assumptions a simulation runs on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    Best,
    Expected,
    Worst,
}

impl Outlook {
    /// The value that a figure has in this case, where more is worse.
    pub fn of(self, figure: Bounded) -> f64 {
        match self {
            Self::Best => figure.low,
            Self::Expected => figure.value,
            Self::Worst => figure.high,
        }
    }
}
