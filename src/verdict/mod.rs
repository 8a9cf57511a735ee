//! Decides gates of every kind, finds the reasons to withhold GO, and makes every [`Verdict`].

mod capacity;
mod check;
mod combine;
mod control;
mod further;
mod gate;
mod history;
mod judge;
mod labels;
pub mod lint;
mod lost;
mod pinned;
mod production;
mod queue;
mod ranking;
mod reasons;
mod review;
mod sample_size;
mod search;
mod sequence;
mod steps;
mod support;
mod traffic;
mod withhold;

pub use capacity::{decide_capacity, of_capacity};
pub use combine::Verdict;
pub use further::{differences_hold, further_asks};
pub use gate::GateEvaluator;
pub use history::{count_earlier_looks, second_looks};
pub use judge::{CandidateJudgement, Evidence, Judgement, TaskJudgement, check_tasks, judge};
pub use labels::{ReviewPlace, Standing, count_labels, review_order, standing};
pub use pinned::PINNED_GATE;
pub use reasons::Withheld;
pub use sample_size::prospects;
pub use search::{of_search, of_tuning, setting_result};
pub use steps::{Next, Pace, next_step};
