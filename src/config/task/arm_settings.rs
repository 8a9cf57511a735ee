//! How one arm is asked, and how its reply is read, for one task.

use std::num::NonZeroU64;
use std::path::Path;

use serde_json::{Map, Value};

use super::answer_rules::AnswerRules;
use super::raw::{RawArmSettings, RawTask};
use crate::chat::chat_tools;
use crate::config::prompt::Prompt;
use crate::config::source::{At, Source, optional};
use crate::config::vocabulary::TOKEN_PROBABILITY;
use crate::util::error::{Error, Result};
use crate::util::files::{Fingerprint, read_text};

#[derive(Debug, Clone)]
pub struct ArmSettings {
    pub prompt: Option<Prompt>,
    /// Whether the task's entry for this arm names a prompt.
    pub has_own_prompt: bool,
    pub default_max_tokens: Option<NonZeroU64>,
    /// The task's parameters, which the arm's override.
    pub task_params: Map<String, Value>,
    /// The parameters of the task's entry for this arm, which override all others.
    pub own_params: Map<String, Value>,
    pub answer_rules: AnswerRules,
    /// The fingerprint of everything here that goes into a request.
    pub fingerprint: String,
}

impl ArmSettings {
    pub(super) fn of_task(raw: &At<RawTask>, source: &Source) -> Result<Self> {
        let rule = "`model` in a task's `params` would send every arm to one model; it belongs to \
                    the arm";
        source.require(!raw.params.contains_key("model"), raw, rule)?;
        let mut shared = raw.arm_settings();
        if let Some(file) = &raw.tools {
            let tools =
                load_tools(&source.resolve(file)).map_err(|error| error.at(source.place(file)))?;
            shared.params.insert("tools".to_owned(), tools);
        }
        let settings = Self {
            prompt: optional(&raw.prompt, |prompt| Prompt::check(prompt, source))?,
            has_own_prompt: false,
            default_max_tokens: raw.default_max_tokens,
            task_params: parameters(&shared),
            own_params: Map::new(),
            answer_rules: AnswerRules::default().with(&shared, &raw.labels, source)?,
            fingerprint: String::new(),
        };
        Ok(settings.finished())
    }

    /// The task's settings with those of its entry for one arm on top.
    pub(super) fn overridden(
        mut self,
        raw: &At<RawArmSettings>,
        task: &RawTask,
        source: &Source,
    ) -> Result<Self> {
        if raw.schema.is_some() && raw.rules.is_none() && !self.answer_rules.rules.is_empty() {
            return Err(source.error(
                raw,
                "an arm with its own `schema` must state its `rules`, since the task's may no \
                 longer fire; write `rules = []` for none",
            ));
        }
        if let Some(own) = &raw.prompt {
            let whole = task.prompt.as_ref().map(|base| own.with(own.over(base)));
            self.prompt = Some(Prompt::check(whole.as_ref().unwrap_or(own), source)?);
        }
        self.has_own_prompt = raw.prompt.is_some();
        self.own_params = parameters(raw);
        self.answer_rules = self.answer_rules.with(raw, &None, source)?;
        Ok(self.finished())
    }

    /// Asks for log probabilities where the confidence needs them, and sets the fingerprint.
    fn finished(mut self) -> Self {
        let mut confidence = self.answer_rules.confidence.iter();
        if confidence.any(|confidence| confidence.mentions(&[TOKEN_PROBABILITY])) {
            self.task_params.entry("logprobs").or_insert(true.into());
        }
        self.fingerprint = Fingerprint::new()
            .with_json(&self.prompt.as_ref().map(|prompt| &prompt.fingerprint))
            .with_json(&self.default_max_tokens)
            .with_json(&[&self.task_params, &self.own_params])
            .with_json(&self.answer_rules.schema.as_ref().map(|schema| &schema.json))
            .hex();
        self
    }
}

fn parameters(raw: &RawArmSettings) -> Map<String, Value> {
    let mut params = Map::new();
    params.extend(raw.temperature.map(|it| ("temperature".into(), it.into())));
    params.extend(
        raw.max_tokens
            .map(|it| ("max_tokens".into(), it.get().into())),
    );
    params.extend(raw.params.clone());
    params
}

/// They may be in any API's form.
fn load_tools(path: &Path) -> Result<Value> {
    let unusable = |cause: String| Error::input(format!("{}: {cause}", path.display()));
    let json: Value = serde_json::from_str(&read_text(path)?)
        .map_err(|error| unusable(format!("not JSON: {error}")))?;
    let tools = chat_tools(json.get("tools").unwrap_or(&json), None).filter(|it| !it.is_empty());
    tools
        .map(Value::from)
        .ok_or_else(|| unusable("expected a list of functions, each with a `name`".to_owned()))
}
