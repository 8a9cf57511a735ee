//! From each answer to one small [`Score`], with no I/O.
//!
//! [`TaskAnswers`] parses a task's replies and marks them, and still holds their text. [`TaskScores`]
//! is what is left once every expression has been evaluated, and all figures come from it alone.
//! [`Texts`] looks a text up again for whoever shows it.

mod answer;
mod control;
mod input;
mod invalid;
mod logged;
mod marks;
pub mod matchers;
mod observe;
mod probability;
mod score;
mod scorer;
mod task_answers;
mod task_scores;
mod texts;

pub use answer::{Logged, ParsedAnswer, parse_answer};
pub use input::{input, messages};
pub use invalid::Invalid;
pub use logged::{logged_answer, logged_reply};
pub use marks::{Grades, Submission};
pub use observe::{difference, observed};
pub use score::{Missing, Outcome, Score, Symbol, Symbols};
pub use scorer::{Scorer, label_key};
pub use task_answers::{TaskAnswers, at_case, parse_for_case};
pub use task_scores::TaskScores;
pub use texts::Texts;

#[cfg(test)]
mod tests;
