//! Intervals and tests. Numbers only.
//!
//! One procedure bounds every weighted rate and paired change: add an adverse *adverse case* case to
//! each stratum in turn (`adverse case`), fit beta curves to the moments of the estimate (`curve`), and
//! take the furthest quantile (`fit`). `docs/statistics.md` has the formulas.

mod adverse_case;
mod auroc;
mod curve;
mod decision;
mod design;
mod exact;
mod fit;
mod kappa;
mod power;
mod tally;

#[cfg(test)]
mod tests;

pub use auroc::{ConfidenceCase, auroc};
pub use decision::{Levels, Look, StopFor, Threshold};
pub use design::{Design, StratumFacts, Unit};
pub use exact::{clopper_pearson, holm, mcnemar_p};
pub use fit::{Fit, Observation, Reach, Scale};
pub use kappa::{LabelPair, kappa};
pub use power::SampleSize;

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
