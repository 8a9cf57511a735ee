//! From answers to outcomes: valid, invalid with a reason, or failed.

mod answer;
mod control;
mod disputes;
mod grading;
mod outcomes;
mod probability;
mod reply;

pub use answer::{Assessed, Logged, assess};
pub use control::{control_cases, random_part};
pub use grading::{Grades, Submission, json_in};
pub use outcomes::{NOT_ASKED, Outcome, TaskOutcomes, at_case};
pub use reply::{logged_answer, logged_reply, reply_from_value};

#[cfg(test)]
mod tests;
