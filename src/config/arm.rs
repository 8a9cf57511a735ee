//! `[arms.NAME]`: whatever answers a request.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::endpoint::{Api, Endpoint, Price, Urls};
use super::hardware::{Hardware, Memory, RawSpeed};
use super::pipeline::{self, Cascade, Race, RawCascade, RawRace};
use super::source::{At, Source};
use super::vocabulary::ROW;
use crate::expr::Expr;
use crate::records::LOGGED;
use crate::util::error::Result;
use crate::util::files::Fingerprint;
use crate::util::text::suggest;

/// An endpoint (`url` and `model`), an answer in the row (`recorded`), a file of `answers`, a
/// `cascade` or a `race`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawArm {
    /// The base URL of an OpenAI-compatible server, or a list of replicas.
    pub url: Option<At<Urls>>,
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
    recorded: Option<At<String>>,
    /// A JSON Lines file of `id`, `text` and optionally `task`.
    answers: Option<At<String>>,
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
    fn has_endpoint_settings(&self) -> bool {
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

#[derive(Debug, Clone)]
pub struct Arm {
    pub name: String,
    pub place: String,
    pub kind: ArmKind,
    pub hardware: Hardware,
    /// Of who answers. Time-outs, concurrency and keys are no part of it.
    pub fingerprint: String,
}

#[derive(Debug, Clone)]
pub enum ArmKind {
    Endpoint(Box<Endpoint>),
    Recorded(Expr),
    Answers(PathBuf),
    Cascade(Cascade),
    Race(Race),
    /// Only a speed, for `capacity`. It cannot be asked.
    OnPaper,
}

pub(super) fn check_all(
    raw: IndexMap<String, At<RawArm>>,
    source: &Source<'_>,
) -> Result<IndexMap<String, Arm>> {
    let arms = raw
        .iter()
        .map(|(name, arm)| Ok((name.clone(), Arm::check(name, arm, source)?)))
        .collect::<Result<_>>()?;
    pipeline::check_references(&raw, &arms, source)?;
    Ok(arms)
}

/// The name, if an arm has it.
pub(super) fn known(
    name: &At<String>,
    arms: &IndexMap<String, Arm>,
    source: &Source<'_>,
) -> Result<String> {
    if arms.contains_key(&name.value) {
        return Ok(name.value.clone());
    }
    let hint = suggest(name, arms.keys().map(String::as_str));
    Err(source.error(name, format!("there is no arm `{}`; {hint}", name.value)))
}

/// The name, if an arm that writes answers has it.
pub(super) fn answering(
    given: &At<String>,
    arms: &IndexMap<String, Arm>,
    source: &Source<'_>,
) -> Result<String> {
    let name = known(given, arms, source)?;
    if arms[&name].only_judges() {
        let rule = format!("`{name}` speaks `systemone`, so it can only be a race's `judge`");
        return Err(source.error(given, rule));
    }
    Ok(name)
}

/// The same for a reference or a control, which must not be the log's answers in disguise.
pub(super) fn independent(
    given: &At<String>,
    arms: &IndexMap<String, Arm>,
    source: &Source<'_>,
) -> Result<String> {
    let name = answering(given, arms, source)?;
    if pipeline::is_what_if(&arms[&name], arms) {
        let rule = format!("`{name}` falls back on `logged`, so it can only be a candidate");
        return Err(source.error(given, rule));
    }
    Ok(name)
}

impl Arm {
    fn check(name: &str, raw: &At<RawArm>, source: &Source<'_>) -> Result<Self> {
        if name == LOGGED {
            return Err(source.error(
                raw,
                "`logged` stands for the log's own answers; give this arm another name",
            ));
        }
        if (raw.cascade.is_some() || raw.race.is_some()) && raw.has_endpoint_settings() {
            let rule = format!(
                "`{name}` is a pipeline, which calls no server itself; settings such as `params`, \
                 `price` and `concurrency` belong to the arms inside it"
            );
            return Err(source.error(raw, rule));
        }
        let hardware = Hardware::check(raw, source)?;
        let (kind, identity) = match (
            &raw.url,
            &raw.recorded,
            &raw.answers,
            &raw.cascade,
            &raw.race,
        ) {
            (Some(urls), None, None, None, None) => {
                let endpoint = Endpoint::check(urls, raw, source)?;
                let identity = endpoint.identity();
                (ArmKind::Endpoint(Box::new(endpoint)), identity)
            }
            (None, Some(recorded), None, None, None) => (
                ArmKind::Recorded(source.expr(recorded, ROW)?),
                Fingerprint::new().with(&recorded.value),
            ),
            (None, None, Some(file), None, None) => {
                let path = source.resolve(file);
                // A missing file is reported by the stage that needs it.
                let content = std::fs::read(&path).unwrap_or_default();
                (ArmKind::Answers(path), Fingerprint::new().with(content))
            }
            (None, None, None, Some(cascade), None) => {
                let cascade = Cascade::check(cascade, source)?;
                let identity = cascade.identity();
                (ArmKind::Cascade(cascade), identity)
            }
            (None, None, None, None, Some(race)) => {
                let race = Race::check(race, source)?;
                let identity = race.identity();
                (ArmKind::Race(race), identity)
            }
            (None, None, None, None, None) if hardware.has_speed() => {
                (ArmKind::OnPaper, Fingerprint::new())
            }
            _ => {
                let forms = "`url` (with `model`), `recorded`, `answers`, `cascade` or `race`";
                return Err(source.error(
                    raw,
                    format!("the arm `{name}` needs exactly one of {forms}"),
                ));
            }
        };
        Ok(Self {
            name: name.to_owned(),
            place: source.place(raw),
            kind,
            hardware,
            fingerprint: identity.hex(),
        })
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        match &self.kind {
            ArmKind::Endpoint(endpoint) => Some(endpoint),
            _ => None,
        }
    }

    /// Whether it can answer only the cases of a log, and no new request.
    pub fn is_recorded(&self) -> bool {
        match self.kind {
            ArmKind::Recorded(_) | ArmKind::Answers(_) => true,
            ArmKind::Endpoint(_) | ArmKind::Cascade(_) | ArmKind::Race(_) | ArmKind::OnPaper => {
                false
            }
        }
    }

    pub(super) fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            ArmKind::Recorded(expr) => vec![expr],
            ArmKind::Cascade(cascade) => cascade.accept.iter().collect(),
            ArmKind::Endpoint(_) | ArmKind::Answers(_) | ArmKind::Race(_) | ArmKind::OnPaper => {
                Vec::new()
            }
        }
    }
}
