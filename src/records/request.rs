//! A line of `requests.jsonl`.

use serde::{Deserialize, Serialize};

use super::Format;
use crate::util::files::Spooled;

/// What one arm is asked for one case.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub format: Format<1>,
    pub task: String,
    pub id: String,
    pub arm: String,
    /// Fingerprint of the row and the prompt settings.
    pub made_from: String,
    /// A chat completion request, as it goes on the wire.
    pub body: Spooled,
}
