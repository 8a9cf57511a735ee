//! From answers to outcomes: valid, invalid with a reason, or failed.

mod answer;
mod control;
mod disputes;
pub mod flaws;
mod grading;
mod input;
mod logged;
pub mod matchers;
mod outcomes;
mod probability;

pub use answer::{Assessed, Logged, assess};
pub use control::{control_cases, random_part};
pub use disputes::Dispute;
pub use grading::{Grades, Submission};
pub use input::{input, messages};
pub use logged::{logged_answer, logged_reply};
pub use outcomes::{NOT_ASKED, Outcome, TaskOutcomes, assess_for, at_case};

#[cfg(test)]
mod tests;
