//! `[arms.NAME]`: whatever answers a request.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::LOGGED;
use super::endpoint::{Endpoint, Price, Urls};
use super::hardware::{Hardware, Memory, RawSpeed};
use super::source::{At, Source};
use super::vocabulary::ROW;
use crate::error::{Result, suggest};
use crate::expr::Expr;
use crate::files::Fingerprint;

/// An endpoint (`url` and `model`), an answer in the row (`recorded`) or a file of `answers`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawArm {
    /// The base URL of an OpenAI-compatible server, or a list of replicas.
    pub url: Option<At<Urls>>,
    pub model: Option<String>,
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
    /// Tokens a second on production's machine.
    pub speed: Option<At<RawSpeed>>,
    /// Tokens a second on another machine, carried over by the ratio to production's model there.
    pub bench_speed: Option<At<RawSpeed>>,
    pub memory: Option<At<Memory>>,
    /// Whether it would run elsewhere in production, and so take none of the server's slots.
    #[serde(default)]
    pub hosted: bool,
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
    /// Only a speed, for `capacity`. It cannot be asked.
    OnPaper,
}

pub(super) fn check_all(
    raw: IndexMap<String, At<RawArm>>,
    source: &Source<'_>,
) -> Result<IndexMap<String, Arm>> {
    raw.iter()
        .map(|(name, arm)| Ok((name.clone(), Arm::check(name, arm, source)?)))
        .collect()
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

impl Arm {
    fn check(name: &str, raw: &At<RawArm>, source: &Source<'_>) -> Result<Self> {
        if name == LOGGED {
            return Err(source.error(
                raw,
                "`logged` stands for the log's own answers; give this arm another name",
            ));
        }
        let hardware = Hardware::check(raw, source)?;
        let (kind, identity) = match (&raw.url, &raw.recorded, &raw.answers) {
            (Some(urls), None, None) => {
                let endpoint = Endpoint::check(urls, raw, source)?;
                let identity = endpoint.identity();
                (ArmKind::Endpoint(Box::new(endpoint)), identity)
            }
            (None, Some(recorded), None) => (
                ArmKind::Recorded(source.expr(recorded, ROW)?),
                Fingerprint::new().with(&recorded.value),
            ),
            (None, None, Some(file)) => {
                let path = source.resolve(file);
                // A missing file is reported by the stage that needs it.
                let content = std::fs::read(&path).unwrap_or_default();
                (ArmKind::Answers(path), Fingerprint::new().with(content))
            }
            (None, None, None) if hardware.has_speed() => (ArmKind::OnPaper, Fingerprint::new()),
            _ => {
                let forms = "`url` (with `model`), `recorded` or `answers`";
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

    pub(super) fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            ArmKind::Recorded(expr) => vec![expr],
            ArmKind::Endpoint(_) | ArmKind::Answers(_) | ArmKind::OnPaper => Vec::new(),
        }
    }
}
