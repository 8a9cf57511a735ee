//! Intervals and tests. Numbers only.
//!
//! One procedure bounds every weighted rate and paired change: add an adverse *phantom* case to
//! each stratum in turn (`phantom`), fit beta curves to the moments of the estimate (`curve`), and
//! take the furthest quantile (`fit`). `docs/statistics.md` has the formulas.

mod curve;
mod design;
mod exact;
mod fit;
mod phantom;
mod tally;

#[cfg(test)]
mod tests;

pub use design::{Design, StratumFacts, Unit};
pub use exact::{clopper_pearson, holm, mcnemar_p};
pub use fit::{Fit, Observation, Reach, Scale};
