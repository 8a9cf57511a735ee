//! How one arm is asked, and how its reply is read, for one task.

use std::num::NonZeroU64;

use serde_json::{Map, Value};

use super::raw::{RawOverride, RawTask};
use crate::config::prompt::RawPrompt;
use crate::config::source::{At, Source};
use crate::config::{AnswerRules, Prompt, TOKEN_PROBABILITY};
use crate::util::error::Result;
use crate::util::files::Fingerprint;

#[derive(Debug, Clone)]
pub struct ArmSettings {
    pub prompt: Option<Prompt>,
    pub default_max_tokens: Option<NonZeroU64>,
    /// The task's parameters, which the arm's override.
    pub task_params: Map<String, Value>,
    /// Those of the task's entry for this arm, which override all others.
    pub own_params: Map<String, Value>,
    pub answer_rules: AnswerRules,
    /// Of everything here that goes into a request.
    pub fingerprint: String,
}

impl ArmSettings {
    pub(super) fn of_task(
        raw: &At<RawTask>,
        prompt: Option<&At<RawPrompt>>,
        source: &Source<'_>,
    ) -> Result<Self> {
        if raw.params.contains_key("model") {
            return Err(source.error(
                raw,
                "`model` in a task's `params` would send every arm to \
                one model; it belongs to the arm",
            ));
        }
        Ok(Self::new(
            prompt
                .map(|prompt| Prompt::check(prompt, source))
                .transpose()?,
            raw.default_max_tokens,
            parameters(raw.max_tokens, raw.temperature, &raw.params),
            Map::new(),
            AnswerRules::check(&raw.answer_rules(), &AnswerRules::default(), source)?,
        ))
    }

    pub(super) fn overridden(
        &self,
        raw: &At<RawOverride>,
        task_prompt: Option<&At<RawPrompt>>,
        source: &Source<'_>,
    ) -> Result<Self> {
        if raw.schema.is_some() && raw.rules.is_none() && !self.answer_rules.rules.is_empty() {
            return Err(source.error(
                raw,
                "an arm with its own `schema` must state its `rules`, since the task's may no \
                 longer fire; write `rules = []` for none",
            ));
        }
        let prompt = match (&raw.prompt, task_prompt) {
            (Some(own), Some(base)) => Some(Prompt::check(&own.with(own.over(base)), source)?),
            (Some(own), None) => Some(Prompt::check(own, source)?),
            (None, _) => self.prompt.clone(),
        };
        Ok(Self::new(
            prompt,
            self.default_max_tokens,
            self.task_params.clone(),
            parameters(raw.max_tokens, raw.temperature, &raw.params),
            AnswerRules::check(&raw.answer_rules(), &self.answer_rules, source)?,
        ))
    }

    fn new(
        prompt: Option<Prompt>,
        default_max_tokens: Option<NonZeroU64>,
        mut task_params: Map<String, Value>,
        own_params: Map<String, Value>,
        answer_rules: AnswerRules,
    ) -> Self {
        let mut confidence = answer_rules.confidence.iter();
        if confidence.any(|confidence| confidence.mentions(&[TOKEN_PROBABILITY])) {
            task_params.entry("logprobs").or_insert(true.into());
        }
        let fingerprint = Fingerprint::new()
            .with_json(&prompt.as_ref().map(|prompt| &prompt.fingerprint))
            .with_json(&default_max_tokens)
            .with_json(&[&task_params, &own_params])
            .with_json(&answer_rules.schema.as_ref().map(|schema| &schema.json))
            .hex();
        Self {
            prompt,
            default_max_tokens,
            task_params,
            own_params,
            answer_rules,
            fingerprint,
        }
    }
}

fn parameters(
    max_tokens: Option<NonZeroU64>,
    temperature: Option<f64>,
    params: &Map<String, Value>,
) -> Map<String, Value> {
    let named = [
        ("temperature", temperature.map(Value::from)),
        ("max_tokens", max_tokens.map(|limit| limit.get().into())),
    ];
    let named = named
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)));
    named.chain(params.clone()).collect()
}
