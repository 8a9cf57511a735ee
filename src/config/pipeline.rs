//! Arms that are made of other arms: cascades and races.

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::Deserialize;

use super::arm::{self, RawArm};
use super::source::{At, Source};
use super::vocabulary::ACCEPT;
use super::{AnswerRules, Api, Arm, ArmKind, Config, Task};
use crate::expr::Expr;
use crate::records::{LOGGED, RaceRule};
use crate::util::error::Result;
use crate::util::files::Fingerprint;

const MOST_PATHS: usize = 256;
const MOST_NESTING: usize = 16;

/// One arm's answer where it is valid and accepted, and otherwise another's.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawCascade {
    first: At<String>,
    /// A condition on the first arm's answer. By default every valid answer is accepted.
    accept: Option<At<String>>,
    /// An arm, or `logged` for a what-if that makes no second call.
    then: At<String>,
}

/// Several answers from one model, of which a judge picks one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawRace {
    /// The endpoint that writes the answers.
    thinker: At<String>,
    /// The endpoint that scores them.
    judge: At<String>,
    /// The most answers, the greedy one included. 8 by default.
    paths: Option<At<usize>>,
    /// The score that wins on the spot, 0.8 by default. `false` never stops early.
    stop: Option<At<RawStop>>,
    /// Of the sampled paths. 0.8 by default.
    temperature: Option<At<f64>>,
    /// Whether a greedy answer is tried first. True by default.
    anchor: Option<bool>,
    /// `false` runs every sampled path in turn and takes the best. True by default.
    parallel: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a score from 0 to 1, or false")]
enum RawStop {
    Score(f64),
    Switch(bool),
}

#[derive(Debug, Clone)]
pub struct Cascade {
    pub first: String,
    /// None accepts every valid answer.
    pub accept: Option<Expr>,
    /// An arm, or [`LOGGED`].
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
    pub(super) fn check(raw: &RawCascade, source: &Source<'_>) -> Result<Self> {
        if raw.first.value == LOGGED {
            return Err(source.error(&raw.first, "only a cascade's `then` can be `logged`"));
        }
        Ok(Self {
            first: raw.first.value.clone(),
            accept: source.optional_condition(&raw.accept, ACCEPT)?,
            then: raw.then.value.clone(),
        })
    }

    pub(super) fn identity(&self) -> Fingerprint {
        let accept = self.accept.as_ref().map(Expr::source);
        Fingerprint::new().with_json(&(&self.first, accept, &self.then))
    }
}

impl Race {
    pub(super) fn check(raw: &RawRace, source: &Source<'_>) -> Result<Self> {
        if let Some(paths) = &raw.paths
            && !(1..=MOST_PATHS).contains(&paths.value)
        {
            return Err(source.error(paths, format!("`paths` is from 1 to {MOST_PATHS}")));
        }
        if let Some(temperature) = &raw.temperature
            && !(temperature.is_finite() && temperature.value > 0.0)
        {
            let rule = "a race's `temperature` must be above 0, or all its paths would be alike";
            return Err(source.error(temperature, rule));
        }
        let stop = match &raw.stop {
            None => Some(0.8),
            Some(stop) => match stop.value {
                RawStop::Score(score) if (0.0..=1.0).contains(&score) => Some(score),
                RawStop::Switch(false) => None,
                _ => {
                    let rule = "`stop` is a score from 0 to 1, or `false` to never stop early";
                    return Err(source.error(stop, rule));
                }
            },
        };
        Ok(Self {
            thinker: raw.thinker.value.clone(),
            judge: raw.judge.value.clone(),
            rule: RaceRule {
                paths: raw.paths.as_deref().copied().unwrap_or(8),
                stop,
                anchor: raw.anchor.unwrap_or(true),
                parallel: raw.parallel.unwrap_or(true),
            },
            temperature: raw.temperature.as_deref().copied().unwrap_or(0.8),
        })
    }

    pub(super) fn identity(&self) -> Fingerprint {
        Fingerprint::new().with_json(&(&self.thinker, &self.judge, self.rule, self.temperature))
    }
}

/// Checks what each pipeline names, once all the arms are known.
pub(super) fn check_references(
    raw: &IndexMap<String, At<RawArm>>,
    arms: &IndexMap<String, Arm>,
    source: &Source<'_>,
) -> Result<()> {
    for pipeline in raw.values() {
        if let Some(cascade) = &pipeline.cascade {
            arm::answering(&cascade.first, arms, source)?;
            if cascade.then.value != LOGGED {
                arm::answering(&cascade.then, arms, source)?;
            }
        }
        if let Some(race) = &pipeline.race {
            arm::answering(&race.thinker, arms, source)?;
            for (role, name) in [("thinker", &race.thinker), ("judge", &race.judge)] {
                if arms[&arm::known(name, arms, source)?].endpoint().is_none() {
                    let rule = format!("a race's `{role}` must be an arm with a `url`");
                    return Err(source.error(name, rule));
                }
            }
        }
    }
    raw.iter().try_for_each(|(name, at)| {
        check_nesting(&mut vec![name], arms).map_err(|cause| source.error(at, cause))
    })
}

/// `trail` leads from an outer arm to the one to look into.
fn check_nesting<'a>(
    trail: &mut Vec<&'a str>,
    arms: &'a IndexMap<String, Arm>,
) -> Result<(), String> {
    if trail.len() > MOST_NESTING {
        return Err(format!("pipelines nest at most {MOST_NESTING} deep"));
    }
    for inner in trail.last().map_or(Vec::new(), |name| arms[*name].parts()) {
        let is_cycle = trail.contains(&inner);
        trail.push(inner);
        if is_cycle {
            let trail = trail.join("` -> `");
            return Err(format!("the arm `{inner}` contains itself: `{trail}`"));
        }
        check_nesting(trail, arms)?;
        trail.pop();
    }
    Ok(())
}

impl Arm {
    pub fn is_cascade(&self) -> bool {
        matches!(self.kind, ArmKind::Cascade(_))
    }

    pub fn is_pipeline(&self) -> bool {
        matches!(self.kind, ArmKind::Cascade(_) | ArmKind::Race(_))
    }

    /// Whether it speaks the judges' protocol, and so writes no answers.
    pub(super) fn only_judges(&self) -> bool {
        self.endpoint()
            .is_some_and(|endpoint| endpoint.api == Api::Systemone)
    }

    /// The arms that it names.
    fn parts(&self) -> Vec<&str> {
        match &self.kind {
            ArmKind::Cascade(cascade) if cascade.then == LOGGED => vec![&cascade.first],
            ArmKind::Cascade(cascade) => vec![&cascade.first, &cascade.then],
            ArmKind::Race(race) => vec![&race.thinker, &race.judge],
            _ => Vec::new(),
        }
    }
}

/// The arm and all inside it, once each and outer ones first.
fn within<'a>(arm: &'a Arm, arms: &'a IndexMap<String, Arm>, judges: bool) -> Vec<&'a Arm> {
    let mut names = IndexSet::from([arm.name.as_str()]);
    let mut found = Vec::new();
    while let Some(&name) = names.get_index(found.len()) {
        found.push(&arms[name]);
        match &arms[name].kind {
            ArmKind::Race(race) if !judges => names.extend([race.thinker.as_str()]),
            _ => names.extend(arms[name].parts()),
        }
    }
    found
}

/// Whether the logged answer stands in for a stage of the arm, however deep.
pub(super) fn is_what_if(arm: &Arm, arms: &IndexMap<String, Arm>) -> bool {
    let falls_back = |arm: &&Arm| matches!(&arm.kind, ArmKind::Cascade(c) if c.then == LOGGED);
    within(arm, arms, false).iter().any(falls_back)
}

impl Config {
    /// The arm, and every arm inside it whose answer may become its own. That is all but judges.
    pub fn answering_within<'a>(&'a self, arm: &'a Arm) -> Vec<&'a Arm> {
        within(arm, &self.arms, false)
    }

    /// The arms inside that are no pipelines, judges included, or else the arm itself.
    pub fn leaves<'a>(&'a self, arm: &'a Arm) -> Vec<&'a Arm> {
        let mut arms = within(arm, &self.arms, true);
        arms.retain(|arm| !arm.is_pipeline());
        arms
    }

    /// The settings of each arm that may write this one's answer. The name may be `logged`.
    pub fn answer_rules_of<'a>(&self, task: &'a Task, arm: &str) -> Vec<&'a AnswerRules> {
        let Some(arm) = self.arms.get(arm) else {
            return vec![&task.base.answer_rules];
        };
        let inner = self.answering_within(arm).into_iter();
        let authors = inner
            .filter(|arm| !arm.is_pipeline())
            .map(|arm| arm.name.as_str());
        let names = authors.chain(self.is_what_if(arm).then_some(LOGGED));
        names
            .map(|name| &task.settings_for(name).answer_rules)
            .collect()
    }

    pub fn is_what_if(&self, arm: &Arm) -> bool {
        is_what_if(arm, &self.arms)
    }

    /// Of a pipeline's inner arms: who they are, how they are asked and how they are read.
    pub(super) fn inner_fingerprint(&self, task: &Task, arm: &Arm) -> String {
        let mut fingerprint = Fingerprint::new().with(self.seed.to_string());
        for inner in within(arm, &self.arms, true) {
            let setup = task.settings_for(&inner.name);
            let endpoint = inner.endpoint();
            fingerprint = fingerprint
                .with(&inner.fingerprint)
                .with_json(&endpoint.map(|endpoint| (&endpoint.shaping, endpoint.api as u8)))
                .with(&setup.fingerprint)
                .with(setup.answer_rules.fingerprint())
                .with_json(&setup.answer_rules.confidence.as_ref().map(Expr::source));
        }
        if self.is_what_if(arm) {
            let facts = [
                &task.logged,
                &task.latency,
                &task.prompt_tokens,
                &task.completion_tokens,
            ];
            fingerprint = fingerprint.with_json(&facts.map(|fact| fact.as_ref().map(Expr::source)));
        }
        fingerprint.hex()
    }
}
