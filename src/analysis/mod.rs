//! The weighted estimator, and the figures that describe a candidate. Nothing here decides anything.

pub mod capacity;
mod comparison;
mod confidence;
mod confusion;
mod disagreements;
mod estimator;
mod features;
mod figures;
mod findings;
mod labels;
mod moves;
mod noise;
mod paired;
mod paths;
mod pipeline;
mod ranking;
mod reading;
mod slices;
mod usage;

pub use comparison::{Comparison, GateOutcome};
pub use confusion::OTHER;
pub use estimator::{Counts, Estimator, Measured};
pub use paired::change_support;
pub use ranking::{order_overall, rank_task};
pub use reading::{Queue, Stop};
pub use usage::summarize_usage;
