//! `[arms.NAME]` as the user typed it, with the values that need no further check.

use std::num::{NonZeroU32, NonZeroUsize};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::chat::Dialect;
use crate::config::source::At;

/// An endpoint (`url` and `model`), a `command`, an answer in the row (`recorded`), a file of `answers`, a
/// `cascade` or a `race`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct RawArm {
    /// The base URL of a server, or a list of replicas.
    pub url: Option<At<Urls>>,
    /// A program and its arguments that answer one case, in place of a server.
    pub command: Option<At<Vec<String>>>,
    pub model: Option<String>,
    #[serde(default)]
    pub api: Api,
    /// The most requests in flight, over all replicas. By default the slots that the server reports, or 4.
    pub concurrency: Option<NonZeroUsize>,
    /// Any text that changes when the model behind the URL does. It is part of the cache key.
    pub revision: Option<String>,
    pub price: Option<At<Price>>,
    /// The name of the environment variable that holds the key.
    pub api_key_env: Option<At<String>>,
    /// Seconds, from when a request is sent.
    pub timeout: Option<At<f64>>,
    /// How often a request is sent again after a fault that may pass.
    pub retries: Option<u16>,
    pub requests_per_minute: Option<NonZeroU32>,
    /// Counts each prompt by its length, and its whole token limit.
    pub tokens_per_minute: Option<NonZeroU32>,
    /// A PEM file of certificate authorities to trust beside the system's.
    pub ca_file: Option<String>,
    /// A program and its arguments that run the server while this arm is asked.
    pub start: Option<At<Vec<String>>>,
    #[serde(default)]
    pub headers: IndexMap<String, At<String>>,
    /// Request fields that this server refuses.
    #[serde(default)]
    pub omit: Vec<String>,
    /// Merged into each request.
    #[serde(default)]
    pub params: Map<String, Value>,
    /// An expression for an answer that is already in the row.
    pub recorded: Option<At<String>>,
    /// A JSON Lines file of `id`, `text` and optionally `task`.
    pub answers: Option<At<String>>,
    pub cascade: Option<At<RawCascade>>,
    pub race: Option<At<RawRace>>,
    /// Tokens a second on production's machine.
    pub speed: Option<At<RawSpeed>>,
    /// Tokens a second on another machine, carried over by the ratio to production's model there.
    pub bench_speed: Option<At<RawSpeed>>,
    pub memory: Option<At<Memory>>,
    /// Whether it would run elsewhere in production, and so take none of the server's slots.
    #[serde(default)]
    pub hosted: bool,
}

impl RawArm {
    pub fn has_endpoint_settings(&self) -> bool {
        let given = [
            self.model.is_some(),
            self.concurrency.is_some(),
            self.revision.is_some(),
            self.price.is_some(),
            self.api_key_env.is_some(),
            self.timeout.is_some(),
            self.retries.is_some(),
            self.requests_per_minute.is_some(),
            self.tokens_per_minute.is_some(),
            self.ca_file.is_some(),
            self.start.is_some(),
            !self.headers.is_empty(),
            !self.omit.is_empty(),
            !self.params.is_empty(),
        ];
        given.contains(&true)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a URL in quotes, or a list of them")]
pub(in crate::config) enum Urls {
    One(String),
    Replicas(Vec<String>),
}

/// The protocol that an endpoint speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Chat completions.
    #[default]
    Openai,
    /// `/v1/systemone`, which only a race's judge can speak.
    Systemone,
    /// OpenAI's Responses API.
    Responses,
    /// Anthropic's Messages API.
    Anthropic,
}

impl Api {
    pub fn dialect(self) -> Dialect {
        match self {
            Self::Openai | Self::Systemone => Dialect::Completions,
            Self::Responses => Dialect::Responses,
            Self::Anthropic => Dialect::Anthropic,
        }
    }
}

/// Money per million tokens.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    /// For input that the provider read from its prompt cache. By default the same as `input`.
    pub cached_input: Option<f64>,
    pub output: f64,
}

impl Price {
    /// The cached tokens are among the input's.
    pub fn cost(&self, input: f64, cached: f64, output: f64) -> f64 {
        let saved = cached.min(input) * (self.input - self.cached_input.unwrap_or(self.input));
        (self.input * input - saved + self.output * output) / 1e6
    }
}

/// `prefill` and `decode`, or a `llama_bench` file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct RawSpeed {
    /// Prompt tokens a second, for a request that has the machine to itself.
    pub prefill: Option<f64>,
    /// Generated tokens a second, likewise.
    pub decode: Option<f64>,
    /// A file written by `llama-bench -o json` or `-o jsonl`.
    pub llama_bench: Option<String>,
    /// Picks among that file's results by field, as in `{ model_filename = "9b" }`.
    #[serde(default)]
    pub select: serde_json::Map<String, serde_json::Value>,
}

/// GiB of GPU memory.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    /// The weights, and whatever else is the same for any number of slots.
    pub weights: f64,
    /// The context of one slot.
    #[serde(default)]
    pub context: f64,
}

/// One arm's answer where it is valid and accepted, and otherwise another's.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct RawCascade {
    pub first: At<String>,
    /// A condition on the first arm's answer. By default every valid answer is accepted.
    pub accept: Option<At<String>>,
    /// An arm, or `logged` for a what-if that makes no second call.
    pub then: At<String>,
}

/// Several answers from one model, of which a judge picks one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct RawRace {
    /// The endpoint that writes the answers.
    pub thinker: At<String>,
    /// The endpoint that scores them.
    pub judge: At<String>,
    /// The most answers, the greedy one included. 8 by default.
    pub paths: Option<At<usize>>,
    /// The score that wins on the spot, 0.8 by default. `false` never stops early.
    pub stop: Option<At<RawStop>>,
    /// Of the sampled paths. 0.8 by default.
    pub temperature: Option<At<f64>>,
    /// Whether a greedy answer is tried first. True by default.
    pub anchor: Option<bool>,
    /// `false` runs every sampled path in turn and takes the best. True by default.
    pub parallel: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a score from 0 to 1, or false")]
pub(in crate::config) enum RawStop {
    Score(f64),
    Switch(bool),
}
