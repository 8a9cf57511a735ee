//! What the report's page and the review's page share: their look, and how they show two answers.

use serde::Serialize;

use crate::scoring::ParsedAnswer;
use crate::util::text::clip;

pub const STYLE: &str = include_str!("base.css");
pub const SCRIPT: &str = include_str!("answers.js");

/// An answer as a page shows it.
#[derive(Debug, Clone, Serialize)]
pub struct Shown {
    pub decision: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invalid: Option<String>,
    pub text: String,
}

impl Shown {
    /// JSON is laid out alike for every arm, so that spacing neither shows as a difference nor tells who wrote it.
    pub fn of(answer: &ParsedAnswer, longest: usize) -> Self {
        let json = answer.answer.as_ref();
        let json = json.filter(|json| json.is_object() && answer.reply.tool_calls.is_empty());
        let text = json.map_or_else(|| answer.shown(), |json| format!("{json:#}"));
        Self {
            decision: clip(&answer.decision, longest.min(200)),
            invalid: answer.invalid.clone(),
            text: clip(&text, longest),
        }
    }
}
