//! What the stages store, and so where they meet. Each format carries a version.

mod answer;
mod answer_line;
pub mod capacity;
mod case;
mod chat;
pub mod difference;
mod grade;
mod label;
mod looks;
mod manifest;
mod pipeline;
pub mod plan;
mod race;
pub mod report;
mod request;
mod split;
pub mod tuning;
mod version;

pub use answer::{Reply, StopReason, ToolCall, Usage};
pub use answer_line::{Answer, Attempt};
pub use case::{Case, REST, decision_of_stratum, draw_key};
pub use chat::{as_text, content_text, is_a_conversation, message_text, text_parts};
pub use grade::{Grade, GradeResult, Graded};
pub use label::{Label, Labels, Ruling};
pub use looks::{EarlyStop, History, PastVerdict};
pub use manifest::{Manifest, StratumCounts, TaskCounts};
pub use pipeline::{Hop, LOGGED, Stage, Step, Trace};
pub use race::{GREEDY, Judged, Path, Race, RaceRule};
pub use request::Request;
pub use split::Split;
pub use version::Format;

/// The decision of an invalid answer.
pub const INVALID: &str = "(invalid)";
