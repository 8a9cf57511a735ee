//! What the stages store, and so where they meet. Each format carries a version.

mod answer;
pub mod audit;
pub mod capacity;
mod case;
mod excerpt;
mod manifest;
mod pipeline;
mod race;
pub mod report;
mod request;
mod version;

pub use answer::{Answer, Ending, Reply, ToolCall, Usage};
pub use case::{Case, draw_key};
pub use excerpt::clip;
pub use manifest::{Manifest, StratumCounts, TaskCounts};
pub use pipeline::{Hop, LOGGED, Stage, Step, Trace};
pub use race::{GREEDY, Judged, Path, Race, RaceRule};
pub use request::Request;
pub use version::Format;

/// The decision of an invalid answer.
pub const INVALID: &str = "(invalid)";
