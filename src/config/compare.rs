//! `[compare]`: which arms are judged, against what, and how strictly.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arm::{self, Arm};
use super::source::{At, Source};
use crate::records::LOGGED;
use crate::util::error::Result;

/// What is compared with what.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawCompare {
    /// `logged`, or an arm.
    reference: Option<At<String>>,
    /// The arms to judge.
    #[serde(default)]
    candidates: Vec<At<String>>,
    /// The confidence level of intervals and gates.
    level: Option<At<f64>>,
    control: Option<At<RawControl>>,
    /// The least share of the control's random part that must reproduce the reference.
    min_reproduced: Option<At<f64>>,
    /// The least share of the control's prompt token counts that must match the log.
    min_prompt_match: Option<At<f64>>,
}

/// A rerun on the production model, which shows whether the replay is faithful.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawControl {
    /// The arm that serves the production model.
    arm: Option<At<String>>,
    /// How many cases to rerun at random, per task.
    random: Option<usize>,
    /// Whether to rerun every case on which a candidate disagrees.
    disagreements: Option<bool>,
    min_reproduced: Option<At<f64>>,
    min_prompt_match: Option<At<f64>>,
}

#[derive(Debug, Clone)]
pub struct Compare {
    /// An arm; none means the logged answers.
    pub reference: Option<String>,
    pub candidates: Vec<String>,
    pub level: f64,
    pub(super) control: Option<Control>,
    pub(super) control_defaults: Control,
}

#[derive(Debug, Clone)]
pub struct Control {
    pub arm: String,
    pub random: usize,
    pub disagreements: bool,
    pub min_reproduced: f64,
    pub min_prompt_match: f64,
}

impl Compare {
    pub(super) fn check(
        raw: Option<At<RawCompare>>,
        arms: &IndexMap<String, Arm>,
        source: &Source<'_>,
    ) -> Result<Self> {
        let raw = raw.map(|raw| raw.value).unwrap_or_default();
        let reference = raw.reference.filter(|name| name.value != LOGGED);
        let reference = reference
            .map(|name| arm::independent(&name, arms, source))
            .transpose()?;
        let mut candidates = Vec::new();
        for given in &raw.candidates {
            let name = arm::answering(given, arms, source)?;
            if reference.as_ref() == Some(&name) {
                let message = format!(
                    "`{name}` is the reference, and would always agree with itself; take it out \
                     of `candidates`"
                );
                return Err(source.error(given, message));
            }
            if !candidates.contains(&name) {
                candidates.push(name);
            }
        }
        if let Some(level) = raw
            .level
            .as_ref()
            .filter(|level| !(level.value > 0.5 && level.value < 1.0))
        {
            return Err(source.error(level, "`level` lies between 0.5 and 1, as in 0.95"));
        }
        let control_defaults = Control {
            arm: String::new(),
            random: 40,
            disagreements: true,
            min_reproduced: source.share(&raw.min_reproduced, 0.9)?,
            min_prompt_match: source.share(&raw.min_prompt_match, 0.95)?,
        };
        let control = raw
            .control
            .map(|raw| Control::check(&raw, &control_defaults, arms, source));
        Ok(Self {
            reference,
            candidates,
            level: raw.level.map_or(0.95, |level| level.value),
            control: control.transpose()?,
            control_defaults,
        })
    }

    pub fn reference_name(&self) -> &str {
        self.reference.as_deref().unwrap_or(LOGGED)
    }
}

impl Control {
    /// Keys that `raw` lacks come from `inherited`.
    pub(super) fn check(
        raw: &At<RawControl>,
        inherited: &Control,
        arms: &IndexMap<String, Arm>,
        source: &Source<'_>,
    ) -> Result<Self> {
        let arm = match &raw.arm {
            Some(name) => arm::independent(name, arms, source)?,
            None if inherited.arm.is_empty() => {
                return Err(source.error(
                    raw,
                    "a control needs the `arm` that serves the production model",
                ));
            }
            None => inherited.arm.clone(),
        };
        Ok(Self {
            arm,
            random: raw.random.unwrap_or(inherited.random),
            disagreements: raw.disagreements.unwrap_or(inherited.disagreements),
            min_reproduced: source.share(&raw.min_reproduced, inherited.min_reproduced)?,
            min_prompt_match: source.share(&raw.min_prompt_match, inherited.min_prompt_match)?,
        })
    }
}
