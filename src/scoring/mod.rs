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

pub use answer::{Logged, ParsedAnswer, parse_answer};
pub use control::{control_cases, random_part};
pub use disputes::Dispute;
pub use grading::{Grades, Submission};
pub use input::{input, messages};
pub use logged::{logged_answer, logged_reply};
pub use outcomes::{NOT_ASKED, Outcome, TaskOutcomes, at_case, parse_for_case};

#[cfg(test)]
mod tests;
