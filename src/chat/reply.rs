//! What a model replied to one request, whichever API it came through.

use serde::{Deserialize, Serialize};

use super::message::kind_of;
use super::{Part, StopReason, ToolCall, Unusable};

/// A reply that was understood in full.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Completion {
    /// The content as it came, with any reasoning that is in tags.
    pub text: String,
    /// The words with which the model declined, where they came apart from the content.
    pub refusal: String,
    /// Reasoning that came in a field or a part of its own.
    pub reasoning: Option<String>,
    pub tool_calls: Vec<ToolCall>,
    pub stop: StopReason,
    /// Each generated token and its log-probability, where they were asked for.
    pub logprobs: Vec<(String, f64)>,
    /// The likeliest first tokens and their log-probabilities, where those were asked for.
    pub alternatives: Vec<(String, f64)>,
    pub usage: Usage,
    /// The name that the server gave its model.
    pub model: Option<String>,
}

impl Completion {
    pub(super) fn add(&mut self, part: Part) -> Result<(), Unusable> {
        match part {
            Part::Text(text) if self.text.is_empty() => self.text = text,
            Part::Text(text) => self.text += &text,
            Part::Refusal(text) => self.refusal += &text,
            Part::Reasoning(text) if text.is_empty() => {}
            Part::Reasoning(text) => *self.reasoning.get_or_insert_default() += &text,
            Part::Attachment(part) | Part::Unknown(part) => {
                return Err(Unusable::UnknownPart(kind_of(&part)));
            }
        }
        Ok(())
    }

    /// Whether it says anything beside its reasoning.
    pub fn has_answer(&self) -> bool {
        !(self.text.is_empty() && self.refusal.is_empty() && self.tool_calls.is_empty())
    }
}

/// What a reply took. A cached reply keeps its original figures.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Seconds, without our own queueing and retries.
    pub latency: Option<f64>,
    pub prompt_tokens: Option<u64>,
    /// Those among them that the provider read from its prompt cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<u64>,
    /// With any hidden reasoning.
    pub completion_tokens: Option<u64>,
    /// Prompt tokens that the server worked through, leaving out those in its prompt cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefill_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefill_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decode_seconds: Option<f64>,
    /// Money, where the arm has a `price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// Model calls behind the reply, and how many of them the cache answered.
    pub calls: u64,
    pub cached: u64,
}
