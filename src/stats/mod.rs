//! Intervals and tests. Numbers only.
//!
//! One procedure bounds every weighted rate and paired change: add an adverse case to each stratum
//! in turn (`adverse_case`), fit beta curves to the moments of the estimate (`curve`), and take the
//! furthest quantile (`fit`). `docs/statistics.md` has the formulas.

mod adverse_case;
mod auroc;
mod bet;
mod bounded;
mod curve;
mod decision;
mod design;
mod exact;
mod fit;
mod kappa;
mod observation;
mod power;
mod retest;
mod scan;
mod surface;
mod tally;

#[cfg(test)]
mod tests;

pub use auroc::{ConfidenceCase, auroc};
pub use bet::{FIRST_STEP, SequentialTest};
pub use bounded::Bounded;
pub use decision::{StopFor, Threshold, error_share};
pub use design::{Design, FEWEST_USEFUL_CASES, StratumFacts, Unit};
pub use exact::{clopper_pearson, holm, mcnemar_p};
pub use fit::Fit;
pub use kappa::{LabelPair, kappa};
pub use observation::{Observation, Scale, Support};
pub use power::SampleSize;
pub use retest::{Retest, retest};
pub use scan::{CaseSet, Scan};
