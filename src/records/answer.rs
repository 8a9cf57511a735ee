//! A model's reply, as it is stored.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Stage, Step, Trace};
use crate::util::files::repair_surrogates;

/// A model's reply, before it is assessed.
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
    /// What was changed or went wrong on the way, for the report to repeat.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    /// JSON text, which may be cut short.
    pub arguments: String,
}

impl std::fmt::Display for ToolCall {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}({})", self.name, self.arguments)
    }
}

impl ToolCall {
    /// None where they are no JSON. Some servers send no arguments as empty text.
    pub fn parsed_arguments(&self) -> Option<Value> {
        match self.arguments.trim() {
            "" => Some(Value::Object(Default::default())),
            text => serde_json::from_str(&repair_surrogates(text)).ok(),
        }
    }

    /// Some text, and then each call on a line.
    pub fn after(text: &str, calls: &[Self]) -> String {
        let text = Some(text.to_owned()).filter(|text| !text.is_empty());
        let lines: Vec<String> = text
            .into_iter()
            .chain(calls.iter().map(Self::to_string))
            .collect();
        lines.join("\n")
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    #[default]
    Finished,
    CutOff,
    Declined,
    TooLong,
}

/// What a reply took. A cached reply keeps its original figures.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Seconds, without our own queueing and retries.
    pub latency: Option<f64>,
    pub prompt_tokens: Option<u64>,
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
