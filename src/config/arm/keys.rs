//! The keys that a config gives its endpoints.

use std::borrow::Cow;

use base64::Engine;
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};

use super::raw::RawArm;
use crate::util::files::Fingerprint;
use crate::util::secrets::{self, Secrets};

/// How the text begins that stands for a key in a stored request.
const STAND_IN: &str = "[key ";

/// Keys that `params` puts in a request's body. A stored request holds a stand-in for each.
#[derive(Debug, Clone, Default)]
pub struct BodyKeys(Vec<(String, SecretString)>);

impl BodyKeys {
    /// Gives the body as it is sent, with each key in the place of its stand-in.
    pub fn put_back<'a>(&self, body: &'a str) -> Cow<'a, str> {
        self.0.iter().fold(body.into(), |body, (stand_in, key)| {
            let [from, to] = [stand_in, key.expose_secret()].map(|it| Value::from(it).to_string());
            body.replace(&from, &to).into()
        })
    }

    pub fn is_stand_in(text: &str) -> bool {
        text.starts_with(STAND_IN)
    }

    pub(in crate::config) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add_to(&self, secrets: &mut Secrets) {
        for (_, key) in &self.0 {
            secrets.add(key.expose_secret());
        }
    }

    /// Replaces each key in `params` by its stand-in, and keeps the key.
    pub(in crate::config) fn take_from(&mut self, params: &mut Map<String, Value>) {
        secrets::for_each_in_request(params, &mut |key| {
            // Being a digest, it cannot be guessed by a client of `serve` that wants the key echoed.
            let stand_in = format!("{STAND_IN}{}]", Fingerprint::new().with(&*key).hex());
            let key = std::mem::replace(key, stand_in.clone());
            self.0.push((stand_in, key.into()));
        });
    }
}

/// The keys in an arm's variable, headers and URLs.
pub(super) fn of_arm(raw: &RawArm, urls: &[String]) -> Secrets {
    let mut found = Secrets::default();
    if let Some(variable) = raw.api_key_env.as_deref() {
        found.add(&std::env::var(variable).unwrap_or_default());
    }
    for (name, value) in &raw.headers {
        if secrets::may_name_a_credential(name) {
            found.add(value);
        }
    }
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    for url in urls.iter().filter_map(|url| reqwest::Url::parse(url).ok()) {
        for span in secrets::in_urls(url.as_str()) {
            found.add(&url.as_str()[span.clone()]);
            found.add(&decoded(&url.as_str()[span]));
        }
        for (name, value) in url.query_pairs() {
            if secrets::may_name_a_credential(&name) {
                found.add(&value);
            }
        }
        let (user, password) = (url.username(), url.password().unwrap_or_default());
        if !user.is_empty() || !password.is_empty() {
            // This is how they go in the Authorization header, which a server may echo.
            let pair = format!("{}:{}", decoded(user), decoded(password));
            found.add(&base64::prelude::BASE64_STANDARD_NO_PAD.encode(pair));
        }
    }
    found
}
