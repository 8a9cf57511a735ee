//! Decides gates of every kind, finds the reasons to withhold GO, and makes every [`Verdict`].

mod capacity;
mod check;
mod combine;
mod control;
mod early_stop;
mod further;
mod gate;
mod history;
mod judge;
pub mod lint;
mod lost;
mod pinned;
mod production;
mod ranking;
mod reasons;
mod review;
mod sample_size;
mod search;
mod support;
mod traffic;
mod withhold;

pub use capacity::{decide_capacity, of_capacity};
pub use combine::Verdict;
pub use early_stop::{Order, order, worst_gate_at};
pub use further::{differences_hold, further_asks};
pub use gate::GateEvaluator;
pub use history::{count_earlier_looks, second_looks};
pub use judge::{CandidateJudgement, Evidence, Judgement, TaskJudgement, check_tasks, judge};
pub use pinned::PINNED_GATE;
pub use reasons::Withheld;
pub use sample_size::prospects;
pub use search::{of_search, of_tuning, setting_result};
