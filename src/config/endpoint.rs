//! The settings of an arm that is a server.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::arm::RawArm;
use super::source::{At, Source};
use crate::error::Result;
use crate::files::Fingerprint;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a URL in quotes, or a list of them")]
pub(super) enum Urls {
    One(String),
    Replicas(Vec<String>),
}

/// Money per million tokens.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

#[derive(Debug, Clone)]
pub struct Endpoint {
    pub urls: Vec<String>,
    pub model: String,
    pub concurrency: Option<usize>,
    pub revision: Option<String>,
    pub price: Option<Price>,
    pub api_key_env: Option<String>,
    pub timeout: Option<Duration>,
    pub headers: IndexMap<String, SecretString>,
    pub omit: Vec<String>,
    pub params: Map<String, Value>,
    /// Fingerprint of the settings that go into a request's body.
    pub shaping: String,
}

impl Endpoint {
    pub(super) fn check(urls: &At<Urls>, raw: &At<RawArm>, source: &Source<'_>) -> Result<Self> {
        let list = match &urls.value {
            Urls::One(url) => vec![url.clone()],
            Urls::Replicas(urls) => urls.clone(),
        };
        let is_http = |url: &String| {
            reqwest::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        if list.is_empty() || !list.iter().all(is_http) {
            return Err(source.error(urls, "`url` must be like \"http://localhost:8080/v1\""));
        }
        let model = raw
            .model
            .clone()
            .ok_or_else(|| source.error(raw, "an arm with a `url` needs a `model`"))?;
        let timeout = raw.timeout.as_ref().map(|seconds| {
            let timeout = Duration::try_from_secs_f64(seconds.value)
                .ok()
                .filter(|t| !t.is_zero());
            timeout.ok_or_else(|| source.error(seconds, "`timeout` is a number of seconds above 0"))
        });
        let headers = raw
            .headers
            .iter()
            .map(|(name, value)| (name.clone(), value.value.clone().into()));
        Ok(Self {
            shaping: Fingerprint::new()
                .with(&model)
                .with_json(&raw.params)
                .with_json(&raw.omit)
                .hex(),
            urls: list,
            model,
            concurrency: raw.concurrency.map(usize::from),
            revision: raw.revision.clone(),
            price: raw.price.as_deref().copied(),
            api_key_env: raw.api_key_env.as_deref().cloned(),
            timeout: timeout.transpose()?,
            headers: headers.collect(),
            omit: raw.omit.clone(),
            params: raw.params.clone(),
        })
    }

    pub(super) fn identity(&self) -> Fingerprint {
        Fingerprint::new()
            .with_json(&self.urls)
            .with(&self.model)
            .with_json(&self.revision)
    }
}
