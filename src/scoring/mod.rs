//! From each answer to one small [`Score`].
//!
//! [`TaskAnswers`] gives one case at a time as [`CaseAnswers`], parsed and marked. [`TaskScores`]
//! is what is left once every expression has been evaluated, and all figures come from it alone.
//! [`Texts`] looks a text up again for whoever shows it.

mod answer;
mod case_answers;
mod check;
mod check_scores;
mod contract;
mod control;
mod damage;
mod fence;
mod form;
mod gain;
mod grades;
mod input;
mod invalid;
mod logged;
mod marks;
pub mod matchers;
mod observe;
mod pinned;
mod probability;
mod reader;
mod reruns;
mod score;
mod scorer;
mod served;
mod standard;
mod task_answers;
mod task_scores;
mod texts;
mod unknown;
mod wanted;

pub use answer::{Logged, ParsedAnswer, parse_answer};
pub use case_answers::CaseAnswers;
pub use check_scores::{CheckScores, DamageScores, Observations};
pub use contract::{Contract, Habits};
pub use damage::Damage;
pub use fence::{fenced_json, json_in};
pub use gain::Gain;
pub use grades::{Grades, Submission};
pub use input::UNKNOWN_INPUT;
pub use invalid::Invalid;
pub use logged::{MODEL_NAMES, logged_answer, logged_reply, logged_temperature};
pub use marks::accepted_by;
pub use observe::{difference, observed};
pub use pinned::PinnedScores;
pub use reader::{OUR_FAULTS, ReplyReader, at_case};
pub use score::{Missing, Outcome, Pair, Score, Symbol, Symbols};
pub use scorer::{NOTES, Scorer, label_key};
pub use standard::Standard;
pub use task_answers::TaskAnswers;
pub use task_scores::TaskScores;
pub use texts::{CaseTexts, Texts};
pub use unknown::Unknown;

#[cfg(test)]
mod tests;
