//! What the stages store, and so where they meet. Each format carries a version.

mod answer_line;
pub mod capacity;
mod case;
pub mod difference;
mod grade;
mod index;
mod label;
mod looks;
mod manifest;
mod note;
mod pipeline;
pub mod plan;
mod race;
mod reply;
pub mod report;
mod request;
mod split;
pub mod tuning;
mod version;

pub use crate::chat::{StopReason, ToolCall, Usage};
pub use answer_line::{Answer, Attempt, StoredReply};
pub use case::{Case, REST, clock, decision_of_stratum, draw_key};
pub use grade::{Grade, GradeResult, Graded, Preference};
pub use index::{ByCase, ByTask};
pub use label::{Label, Labels, Ruling};
pub use looks::{EarlyStop, History, LogExtent, PastVerdict};
pub use manifest::{JoinCounts, Manifest, StratumCounts, TaskCounts, loss};
pub use note::{Note, RefusedField};
pub use pipeline::LOGGED;
pub use race::GREEDY;
pub use reply::{Hop, Judged, Path, Race, RaceRule, Reply, Stage, Step, Trace};
pub use request::Request;
pub use split::Split;
pub use version::Format;

/// The decision of an invalid answer.
pub const INVALID: &str = "(invalid)";
