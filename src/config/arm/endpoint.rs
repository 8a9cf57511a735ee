//! The settings of an arm that is a server, or a command in place of one.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};

use super::keys::{self, BodyKeys};
use super::raw::{Api, Price, RawArm, Urls};
use crate::chat::Dialect;
use crate::config::source::{At, Source, is_amount, optional};
use crate::util::error::Result;
use crate::util::files::Fingerprint;
use crate::util::secrets::{Secrets, may_name_a_credential};
use crate::util::system::Program;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const DEFAULT_RETRIES: u16 = 10;
const MOST_CONCURRENCY: usize = 4096;

#[derive(Debug, Clone)]
pub struct Endpoint {
    /// Empty for a command.
    pub urls: Vec<String>,
    pub command: Option<Program>,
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
    /// The program that runs the server. There is none where the server runs by itself.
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
    pub(super) fn check(raw: &At<RawArm>, source: &Source) -> Result<Self> {
        let list = optional(&raw.url, |urls| check_urls(urls, source))?.unwrap_or_default();
        check_values(raw, source)?;
        let rule = "a `command` arm takes no `api`, `api_key_env`, `headers`, `ca_file` or `start`";
        let is_for_a_server = raw.api != Api::Openai
            || raw.api_key_env.is_some()
            || !raw.headers.is_empty()
            || raw.ca_file.is_some()
            || raw.start.is_some();
        source.only_if(!is_for_a_server, &raw.command, rule)?;
        let command = optional(&raw.command, |words| source.program(words))?;
        let Some(model) = raw
            .model
            .clone()
            .or(command.as_ref().map(|_| String::new()))
        else {
            return Err(source.error(raw, "an arm with a `url` needs a `model`"));
        };
        // Chat completions adds nothing, so that stored requests and answers stay current.
        let api = Some(raw.api.dialect()).filter(|it| *it != Dialect::Completions);
        let secret = |(name, text): (&String, &At<String>)| (name.clone(), text.as_str().into());
        Ok(Self {
            command,
            shaping: api
                .into_iter()
                .map(Dialect::name)
                .fold(Fingerprint::new(), Fingerprint::with)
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
            start: optional(&raw.start, |words| source.program(words))?,
            headers: raw.headers.iter().map(secret).collect(),
            omit: raw.omit.clone(),
            params: raw.params.clone(),
        })
    }

    /// The headers by which a gateway may choose the model: all but credentials, in a fixed order.
    pub fn routing_headers(&self) -> Vec<(String, &str)> {
        let all = self.headers.iter();
        let routing = all.filter(|(name, _)| !may_name_a_credential(name));
        let mut headers =
            Vec::from_iter(routing.map(|(name, it)| (name.to_lowercase(), it.expose_secret())));
        headers.sort();
        headers
    }

    /// Takes the keys out of `params`, adds those of the tasks, and keeps all of them out of messages.
    pub(in crate::config) fn conceal_keys(&mut self, of_tasks: &BodyKeys) {
        self.body_keys = of_tasks.clone();
        self.body_keys.take_from(&mut self.params);
        self.body_keys.add_to(&mut self.secrets);
        self.secrets.register();
    }

    /// The program behind the arm: its `command`, or the one that starts its server.
    pub fn start_words(&self) -> &[String] {
        self.start
            .as_ref()
            .or(self.command.as_ref())
            .map_or(&[], Program::words)
    }
}

fn check_urls(urls: &At<Urls>, source: &Source) -> Result<Vec<String>> {
    let list = match &urls.value {
        Urls::One(url) => vec![url.clone()],
        Urls::Replicas(urls) => urls.clone(),
    };
    let is_http = |url: &String| {
        reqwest::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
    };
    let rule = "`url` must be like \"http://localhost:8080/v1\"";
    source.require(!list.is_empty() && list.iter().all(is_http), urls, rule)?;
    Ok(list)
}

fn check_values(raw: &At<RawArm>, source: &Source) -> Result<()> {
    let concurrency = raw.concurrency.map_or(1, usize::from);
    let rule = format!("`concurrency` is at most {MOST_CONCURRENCY}");
    source.require(concurrency <= MOST_CONCURRENCY, raw, &rule)?;
    let rule = "a `price` is an amount from 0 up, per million tokens";
    let is_price = |price: Price| {
        is_amount(price.input)
            && is_amount(price.output)
            && price.cached_input.is_none_or(is_amount)
    };
    source.valid(&raw.price, is_price, rule)?;
    // The value is not repeated, because this mistake puts the key itself there.
    let rule = "`api_key_env` is the name of an environment variable, not the key itself";
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let is_name = |name: &String| !name.is_empty() && name.chars().all(is_allowed);
    let variable = &raw.api_key_env;
    source.only_if(variable.as_deref().is_none_or(is_name), variable, rule)
}
