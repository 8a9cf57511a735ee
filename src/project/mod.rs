//! The stages as library calls, the output folder that they share, and what in it is current.

mod base;
mod capacity;
mod current;
mod follow_up;
mod open;
mod replay;
mod stages;
mod steps;
mod store;
mod workspace;

pub use capacity::forecast;
pub use open::Project;
pub use stages::{RunOptions, SampleSource, Stages};
pub use store::{CaseLine, CaseOutcome, FinishedRun, LabelFile, Store};
pub use workspace::Workspace;
