//! A line of `requests.jsonl`.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Format;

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
    pub body: Box<RawValue>,
}

impl Request {
    /// One request for each task and id, which shows what the case asked.
    pub fn by_case(requests: &[Self]) -> HashMap<(&str, &str), &Self> {
        let earliest_last = requests.iter().rev();
        earliest_last
            .map(|request| ((request.task.as_str(), request.id.as_str()), request))
            .collect()
    }
}
