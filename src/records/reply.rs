//! An arm's reply as it is stored, with the replies inside it where the arm is a pipeline.
//!
//! These types hold each other, so they share a file. `pipeline.rs` and `race.rs` make them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Note;
use crate::chat::{Completion, StopReason, ToolCall, Unusable, Usage, read_logged};
use crate::expr::embedded_json;

/// A reply before it is scored: a [`Completion`], and how it was come by.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// The content as it came, with any reasoning that is in tags.
    pub text: String,
    /// Reasoning that came in a field of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    pub ending: StopReason,
    /// Each generated token and its log-probability, where they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logprobs: Vec<(String, f64)>,
    /// The likeliest first tokens and their log-probabilities, where those were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<(String, f64)>,
    /// The server's own account of its model. Equal values mean one model; none means unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served_by: Option<String>,
    /// What the server called its model in this reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub named: Option<String>,
    /// What was changed or went wrong on the way, for the report to repeat.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
    pub usage: Usage,
    /// The arm inside a pipeline that wrote this reply, by whose settings it is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_by: Option<String>,
    /// The stage of the outermost cascade that answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    /// The score of a race's judge, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// Every call behind a pipeline's reply, however deep. `usage` holds their totals.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Box<Trace>>,
}

impl Reply {
    /// Reads an answer from a log or a file, as [`read_logged`] does.
    pub fn from_logged(logged: &Value, stop_reason: &Value) -> Result<Self, Unusable> {
        read_logged(logged, stop_reason).map(Self::from)
    }

    /// A log may have the same JSON in two spellings.
    pub fn has_text(&self, text: &str) -> bool {
        self.text.trim() == text.trim()
            || embedded_json(text).is_some_and(|it| Some(it) == embedded_json(&self.text))
    }

    /// What a client is told of it.
    pub fn to_completion(&self) -> Completion {
        Completion {
            text: self.text.clone(),
            reasoning: self.reasoning.clone(),
            tool_calls: self.tool_calls.clone(),
            stop: self.ending,
            logprobs: self.logprobs.clone(),
            alternatives: self.alternatives.clone(),
            usage: self.usage.clone(),
            ..Completion::default()
        }
    }
}

impl From<Completion> for Reply {
    fn from(completion: Completion) -> Self {
        Self {
            text: completion.text + &completion.refusal,
            reasoning: completion.reasoning,
            tool_calls: completion.tool_calls,
            ending: completion.stop,
            logprobs: completion.logprobs,
            alternatives: completion.alternatives,
            served_by: completion.model,
            usage: completion.usage,
            ..Self::default()
        }
    }
}

/// One call to an arm that is no pipeline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// [`LOGGED`] for a what-if's second hop.
    pub arm: String,
    /// A race's path that was dropped on the way. No server reports its usage, which is estimated.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cancelled: bool,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    First,
    Then,
}

impl Stage {
    pub const NAMES: [&str; 2] = ["first", "then"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// Every reply that a pipeline had, so that other settings can be tried with no new request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(
    clippy::large_enum_variant,
    reason = "a reply holds the whole trace in one box"
)]
pub enum Trace {
    /// `then` is none where `first` was accepted.
    Cascade {
        first: Hop,
        then: Option<Hop>,
    },
    Race(Race),
}

/// The reply of one stage, which may be a pipeline's in turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hop {
    pub arm: String,
    pub reply: Reply,
}

/// The settings that decide which paths run and which one wins.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RaceRule {
    /// The greedy path counts.
    pub paths: usize,
    /// None never stops early.
    pub stop: Option<f64>,
    pub anchor: bool,
    pub parallel: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Race {
    pub thinker: String,
    pub judge: String,
    pub rule: RaceRule,
    /// How many paths the thinker can run at once.
    pub slots: usize,
    /// In the order in which they were judged. Cancelled and failed paths are not here.
    pub paths: Vec<Path>,
    /// The numbers of the paths that the thinker failed to write.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Path {
    pub number: usize,
    /// Whether the thinker ended it by itself, with an answer outside its reasoning.
    pub finished: bool,
    /// None for a path that is not finished, or on which the judge failed.
    pub judged: Option<Judged>,
    pub reply: Reply,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    /// As the judge gave it, so perhaps above 1.
    pub score: f64,
    pub usage: Usage,
}
