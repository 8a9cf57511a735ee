//! Arms that are made of other arms: cascades and races.

use super::raw::{RawCascade, RawRace, RawStop};
use crate::config::source::{Source, optional};
use crate::config::vocabulary::ACCEPT;
use crate::expr::Expr;
use crate::records::{LOGGED, RaceRule};
use crate::util::error::Result;

const MOST_PATHS: usize = 256;

#[derive(Debug, Clone)]
pub struct Cascade {
    pub first: String,
    /// Without a condition, every valid answer is accepted.
    pub accept: Option<Expr>,
    /// The name of an arm, or [`LOGGED`].
    pub then: String,
}

#[derive(Debug, Clone)]
pub struct Race {
    pub thinker: String,
    pub judge: String,
    pub rule: RaceRule,
    pub temperature: f64,
}

impl Cascade {
    pub(super) fn check(raw: &RawCascade, source: &Source) -> Result<Self> {
        let rule = "only a cascade's `then` can be `logged`";
        source.require(raw.first.value != LOGGED, &raw.first, rule)?;
        Ok(Self {
            first: raw.first.value.clone(),
            accept: optional(&raw.accept, |it| source.condition(it, ACCEPT))?,
            then: raw.then.value.clone(),
        })
    }
}

impl Race {
    pub(super) fn check(raw: &RawRace, source: &Source) -> Result<Self> {
        let rule = format!("`paths` is from 1 to {MOST_PATHS}");
        let paths = source.valid(&raw.paths, |it| (1..=MOST_PATHS).contains(&it), &rule)?;
        let rule = "a race's `temperature` must be above 0, or all its paths would be alike";
        let temperature = source.valid(&raw.temperature, |it| it.is_finite() && it > 0.0, rule)?;
        let rule = "`stop` is a score from 0 to 1, or `false` to never stop early";
        let stop = optional(&raw.stop, |stop| match stop.value {
            RawStop::Score(score) if (0.0..=1.0).contains(&score) => Ok(Some(score)),
            RawStop::Switch(false) => Ok(None),
            _ => Err(source.error(stop, rule)),
        })?;
        Ok(Self {
            thinker: raw.thinker.value.clone(),
            judge: raw.judge.value.clone(),
            rule: RaceRule {
                paths: paths.unwrap_or(8),
                stop: stop.unwrap_or(Some(0.8)),
                anchor: raw.anchor.unwrap_or(true),
                parallel: raw.parallel.unwrap_or(true),
            },
            temperature: temperature.unwrap_or(0.8),
        })
    }
}
