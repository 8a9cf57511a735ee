//! `[compare]`: which arms are judged, against what, and how strictly.

use std::num::NonZeroUsize;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arm::{Arms, graph};
use super::source::{At, Source, optional};
use crate::records::LOGGED;
use crate::stats::StopFor;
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
    /// The most days since the sample's newest row. Past them, GO is withheld.
    max_sample_age: Option<At<f64>>,
    sequential: Option<At<RawSequential>>,
    control: Option<At<RawControl>>,
    /// The least share of the control's random part that must reproduce the reference.
    min_reproduced: Option<At<f64>>,
    /// The least share of the control's prompt token counts that must match the log.
    min_prompt_match: Option<At<f64>>,
}

/// Asks until the gates are settled, in place of a sample of a fixed size.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawSequential {
    /// The most cases for each candidate. Raising it later keeps the guarantee.
    max_cases: NonZeroUsize,
}

/// How many of the drawn cases are asked.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mode {
    Fixed,
    /// `--early-stop`, which no config sets.
    EarlyStop(StopFor),
    Sequential {
        max_cases: usize,
    },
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
    /// The name of the reference arm. Without one, the logged answers are the reference.
    pub reference: Option<String>,
    pub candidates: Vec<String>,
    pub level: f64,
    pub mode: Mode,
    pub max_sample_age: Option<f64>,
    pub(super) control: Option<Control>,
    /// What a task's own control inherits where `[compare]` has none. Its `arm` is empty.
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
    pub(super) fn check(raw: Option<At<RawCompare>>, arms: &Arms, source: &Source) -> Result<Self> {
        let raw = raw.map(|raw| raw.value).unwrap_or_default();
        let reference = raw.reference.filter(|name| name.value != LOGGED);
        let reference = optional(&reference, |name| graph::independent(name, arms, source))?;
        let mut candidates = IndexSet::new();
        for given in &raw.candidates {
            let name = graph::answering(given, arms, source)?;
            let rule = format!(
                "`{name}` is the reference, and would always agree with itself; take it out of \
                 `candidates`"
            );
            source.require(reference.as_ref() != Some(&name), given, &rule)?;
            candidates.insert(name);
        }
        let rule = "`level` lies between 0.5 and 1, as in 0.95";
        let level = source.valid(&raw.level, |level| level > 0.5 && level < 1.0, rule)?;
        let control_defaults = Control {
            arm: String::new(),
            random: 40,
            disagreements: true,
            min_reproduced: source.share(&raw.min_reproduced, 0.9)?,
            min_prompt_match: source.share(&raw.min_prompt_match, 0.95)?,
        };
        let control = |raw: &_| Control::check(raw, &control_defaults, arms, source);
        Ok(Self {
            reference,
            candidates: Vec::from_iter(candidates),
            level: level.unwrap_or(0.95),
            mode: raw.sequential.map_or(Mode::Fixed, |it| Mode::Sequential {
                max_cases: it.max_cases.get(),
            }),
            max_sample_age: source.amount(&raw.max_sample_age, "max_sample_age")?,
            control: optional(&raw.control, control)?,
            control_defaults,
        })
    }

    /// The budget of the sequential mode.
    pub fn max_cases(&self) -> Option<usize> {
        match self.mode {
            Mode::Sequential { max_cases } => Some(max_cases),
            _ => None,
        }
    }

    /// The sequential mode stops by itself, and so stays as it is.
    pub fn stop_early(&mut self, stop_for: Option<StopFor>) {
        if let (Mode::Fixed, Some(stop_for)) = (self.mode, stop_for) {
            self.mode = Mode::EarlyStop(stop_for);
        }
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
        arms: &Arms,
        source: &Source,
    ) -> Result<Self> {
        let arm = optional(&raw.arm, |name| graph::independent(name, arms, source))?;
        let rule = "a control needs the `arm` that serves the production model";
        source.require(arm.is_some() || !inherited.arm.is_empty(), raw, rule)?;
        Ok(Self {
            arm: arm.unwrap_or_else(|| inherited.arm.clone()),
            random: raw.random.unwrap_or(inherited.random),
            disagreements: raw.disagreements.unwrap_or(inherited.disagreements),
            min_reproduced: source.share(&raw.min_reproduced, inherited.min_reproduced)?,
            min_prompt_match: source.share(&raw.min_prompt_match, inherited.min_prompt_match)?,
        })
    }
}
