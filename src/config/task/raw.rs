//! `[tasks.NAME]` as the user typed it.

use std::num::{NonZeroU64, NonZeroUsize};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::exceptions::RawExpected;
use crate::config::compare::RawControl;
use crate::config::gate::RawGate;
use crate::config::grader::RawGraders;
use crate::config::prompt::RawPrompt;
use crate::config::source::At;

/// One kind of call that the application makes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct RawTask {
    /// A condition on the log rows that belong to this task.
    #[serde(rename = "where")]
    pub(super) filter: Option<At<String>>,
    /// An expression for production's answer: text, or JSON already parsed.
    pub(super) logged: Option<At<String>>,
    /// An expression on `row` and `logged` for the chance of being logged, in place of the log's.
    pub(super) probability: Option<At<String>>,
    /// An expression for the logged prompt token count, which the control's is checked against.
    pub(super) prompt_tokens: Option<At<String>>,
    /// An expression for the logged completion token count.
    pub(super) completion_tokens: Option<At<String>>,
    /// An expression for the logged latency in seconds.
    pub(super) latency: Option<At<String>>,
    pub(super) prompt: Option<At<RawPrompt>>,
    /// A JSON Schema file. It is sent as a strict `json_schema`, and answers are checked against it.
    pub(super) schema: Option<At<String>>,
    /// A JSON file that lists the tools' definitions, for a log that lacks them.
    pub(super) tools: Option<At<String>>,
    /// Replaces a request's own token limit.
    pub(super) max_tokens: Option<NonZeroU64>,
    /// The token limit of a request that would otherwise have none.
    pub(super) default_max_tokens: Option<NonZeroU64>,
    /// 0 unless set.
    pub(super) temperature: Option<f64>,
    /// Merged into each request.
    #[serde(default)]
    pub(super) params: Map<String, Value>,
    /// An expression for an answer's label. Without a grader, nothing else is compared.
    pub(super) decision: Option<At<String>>,
    /// The possible decisions, in the order of the tables. Any other is invalid.
    pub(super) labels: Option<At<Vec<Value>>>,
    /// Further parts of an answer, each of which gets its own agreement.
    pub(super) fields: Option<IndexMap<String, At<String>>>,
    /// An expression for the model's own confidence, or `token_probability`.
    pub(super) confidence: Option<At<String>>,
    /// An expression for the right decision, or a list of them. A row where it is none has no known truth.
    pub(super) truth: Option<At<String>>,
    pub(super) grader: Option<At<RawGraders>>,
    /// Fields that look like credentials, and that a builder, a grader or an expression needs.
    pub(super) keep: Option<Vec<At<String>>>,
    /// Expressions over `row` and `logged`. Each of their values gets its own agreement.
    #[serde(default)]
    pub(super) slices: IndexMap<String, At<String>>,
    /// Cases per stratum.
    pub(super) take: Option<RawTake>,
    /// Cases in all, shared out between the strata by their traffic.
    pub(super) cases: Option<At<NonZeroUsize>>,
    /// The first that matches a row takes it.
    #[serde(default)]
    pub(super) strata: Vec<At<RawStratum>>,
    pub(super) rules: Option<Vec<RawRule>>,
    /// The conditions for GO. An empty list says that the task is only for figures.
    pub(super) gates: Option<Vec<At<RawGate>>>,
    /// Changes that are intended.
    #[serde(default)]
    pub(super) expected: Vec<At<RawExpected>>,
    /// A JSON Lines file of log rows, each with an `id` and an `expect` that its answer must meet.
    pub(super) pinned: Option<At<String>>,
    pub(super) control: Option<At<RawControl>>,
    /// Settings that one arm has of its own for this task.
    #[serde(default)]
    pub(super) arms: IndexMap<String, At<RawArmSettings>>,
}

/// One arm's own settings for a task.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawArmSettings {
    pub prompt: Option<At<RawPrompt>>,
    pub schema: Option<At<String>>,
    pub max_tokens: Option<NonZeroU64>,
    pub temperature: Option<f64>,
    #[serde(default)]
    pub params: Map<String, Value>,
    pub decision: Option<At<String>>,
    pub fields: Option<IndexMap<String, At<String>>>,
    pub confidence: Option<At<String>>,
    pub rules: Option<Vec<RawRule>>,
}

/// A part of the traffic that gets its own share of the sample.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawStratum {
    pub name: String,
    /// A condition on `row` and `logged`.
    pub when: At<String>,
    pub take: Option<RawTake>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`take` is a whole number from 1 up, or \"all\"")]
pub(super) enum RawTake {
    Cases(NonZeroUsize),
    All(All),
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum All {
    All,
}

impl At<RawTask> {
    /// With a preset, what the task leaves out comes from the standard row.
    pub(super) fn default_to_standard_row(&mut self) {
        let place = self.with(());
        let field = |name: &str| place.with(format!("row.{name}"));
        let task = &mut self.value;
        task.logged.get_or_insert(field("response"));
        task.prompt_tokens.get_or_insert(field("prompt_tokens"));
        task.completion_tokens
            .get_or_insert(field("completion_tokens"));
        task.latency.get_or_insert(field("latency"));
        let prompt = task.prompt.get_or_insert(place.with(RawPrompt::default()));
        if prompt.forms() == 0 {
            prompt.value.request = Some(field("request"));
        }
    }
}

/// What the application rejects although the schema allows it.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawRule {
    pub name: String,
    /// A condition on the answer that makes it invalid.
    pub reject: At<String>,
}

impl RawTask {
    /// The keys that the task shares with its entries for single arms, so that one check serves both.
    pub(super) fn arm_settings(&self) -> RawArmSettings {
        RawArmSettings {
            prompt: self.prompt.clone(),
            schema: self.schema.clone(),
            max_tokens: self.max_tokens,
            temperature: self.temperature,
            params: self.params.clone(),
            decision: self.decision.clone(),
            fields: self.fields.clone(),
            confidence: self.confidence.clone(),
            rules: self.rules.clone(),
        }
    }
}
