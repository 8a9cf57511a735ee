//! The settings of an arm that is a server.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::arm::RawArm;
use super::keys::{self, BodyKeys};
use super::source::{At, Source};
use crate::util::error::Result;
use crate::util::files::Fingerprint;
use crate::util::secrets::{Secrets, may_name_a_credential};
use crate::util::system::Program;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const DEFAULT_RETRIES: u16 = 10;
const MOST_CONCURRENCY: usize = 4096;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a URL in quotes, or a list of them")]
pub(super) enum Urls {
    One(String),
    Replicas(Vec<String>),
}

/// The protocol that an endpoint speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Chat completions.
    #[default]
    Openai,
    /// `/v1/systemone`, which only a race's judge can speak.
    Systemone,
}

/// Money per million tokens.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

impl Price {
    pub fn cost(&self, input_tokens: f64, output_tokens: f64) -> f64 {
        (self.input * input_tokens + self.output * output_tokens) / 1e6
    }
}

#[derive(Debug, Clone)]
pub struct Endpoint {
    pub urls: Vec<String>,
    pub model: String,
    pub api: Api,
    pub concurrency: Option<usize>,
    pub revision: Option<String>,
    pub price: Option<Price>,
    pub api_key_env: Option<String>,
    pub timeout: Duration,
    pub retries: usize,
    pub requests_per_minute: Option<NonZeroU32>,
    pub tokens_per_minute: Option<NonZeroU32>,
    pub ca_file: Option<PathBuf>,
    /// None where the server runs by itself.
    pub start: Option<Program>,
    pub headers: IndexMap<String, SecretString>,
    pub omit: Vec<String>,
    pub params: Map<String, Value>,
    pub body_keys: BodyKeys,
    /// Every key that its servers are sent, and so may echo.
    pub secrets: Secrets,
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
        check_values(raw, source)?;
        let model = raw
            .model
            .clone()
            .ok_or_else(|| source.error(raw, "an arm with a `url` needs a `model`"))?;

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
            body_keys: BodyKeys::default(),
            secrets: keys::of_arm(raw, &list),
            urls: list,
            model,
            api: raw.api,
            concurrency: raw.concurrency.map(usize::from),
            revision: raw.revision.clone(),
            price: raw.price.as_deref().copied(),
            api_key_env: raw.api_key_env.as_deref().cloned(),
            timeout: source.timeout(&raw.timeout, DEFAULT_TIMEOUT)?,
            retries: raw.retries.unwrap_or(DEFAULT_RETRIES).into(),
            requests_per_minute: raw.requests_per_minute,
            tokens_per_minute: raw.tokens_per_minute,
            ca_file: raw.ca_file.as_ref().map(|file| source.resolve(file)),
            start: source.optional_program(&raw.start)?,
            headers: headers.collect(),
            omit: raw.omit.clone(),
            params: raw.params.clone(),
        })
    }

    /// The headers by which a gateway may choose the model: all but credentials, in a fixed order.
    pub fn routing_headers(&self) -> Vec<(String, &str)> {
        let routing = self
            .headers
            .iter()
            .filter(|(name, _)| !may_name_a_credential(name));
        let mut headers: Vec<_> = routing
            .map(|(name, value)| (name.to_lowercase(), value.expose_secret()))
            .collect();
        headers.sort();
        headers
    }

    pub fn start_words(&self) -> &[String] {
        self.start.as_ref().map_or(&[], Program::words)
    }

    pub(super) fn identity(&self) -> Fingerprint {
        Fingerprint::new()
            .with_json(&self.urls)
            .with(&self.model)
            .with_json(&self.revision)
            .with_json(&self.start_words())
            .with_json(&self.routing_headers())
    }
}

fn check_values(raw: &At<RawArm>, source: &Source<'_>) -> Result<()> {
    if raw
        .concurrency
        .is_some_and(|requests| requests.get() > MOST_CONCURRENCY)
    {
        return Err(source.error(raw, format!("`concurrency` is at most {MOST_CONCURRENCY}")));
    }
    let is_an_amount = |amount: f64| amount.is_finite() && amount >= 0.0;
    if let Some(price) = raw
        .price
        .as_ref()
        .filter(|price| !is_an_amount(price.input) || !is_an_amount(price.output))
    {
        return Err(source.error(
            price,
            "a `price` is an amount from 0 up, per million tokens",
        ));
    }

    // The value is not repeated, because this slip puts the key itself there.
    let is_a_name = |name: &str| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_';
        !name.is_empty() && name.chars().all(is_allowed)
    };
    if let Some(variable) = raw
        .api_key_env
        .as_ref()
        .filter(|variable| !is_a_name(variable))
    {
        let rule = "`api_key_env` is the name of an environment variable, not the key itself";
        return Err(source.error(variable, rule));
    }
    Ok(())
}
