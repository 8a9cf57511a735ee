//! Where a log keeps each part of a call.

use indexmap::IndexMap;

use crate::ingest::{DateOrder, Preset};

/// Every `String` here is an expression over the row.
#[derive(Default)]
pub struct Layout {
    pub presets: Vec<Preset>,
    pub records: Vec<String>,
    pub id: Option<String>,
    pub time: Option<Time>,
    pub probability: Option<String>,
    pub thread: Option<String>,
    /// Names the kind of call.
    pub kind: Option<String>,
    pub model: Option<String>,
    pub logged: String,
    pub prompt: PromptForm,
    /// ProposedTask keys such as `prompt_tokens`, with their expressions.
    pub facts: Vec<(&'static str, String)>,
}

pub enum Time {
    Clear(String, Option<DateOrder>),
    /// No date shows whether its day or its month comes first.
    Ambiguous(String),
}

pub enum PromptForm {
    /// `system` is its field for instructions, where its API has one.
    Request {
        request: String,
        system: Option<String>,
    },
    /// Messages, with `parameters` in fields beside them: each one's name and expression.
    Messages {
        messages: String,
        parameters: IndexMap<&'static str, String>,
    },
    Text {
        system: Option<String>,
        user: String,
        /// Follows `user` in its expression.
        more: Option<String>,
        is_json: bool,
    },
}

impl Default for PromptForm {
    fn default() -> Self {
        Self::Request {
            request: "row.request".to_owned(),
            system: None,
        }
    }
}

impl PromptForm {
    /// The field that holds the conversation, or the user's text.
    pub fn expression(&self) -> &str {
        match self {
            Self::Request { request: field, .. }
            | Self::Messages {
                messages: field, ..
            }
            | Self::Text { user: field, .. } => field,
        }
    }
}
