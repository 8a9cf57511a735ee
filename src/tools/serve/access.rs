//! Who may use the server: whoever has the key, or without one, programs on this machine.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

use super::error::ApiError;
use super::request;
use crate::endpoint::Address;
use crate::util::error::{Error, Result};

const KEY_VARIABLE: &str = "UNDERSTUDY_API_KEY";

/// Only a digest is kept, and so the time that a comparison takes tells nothing of the key.
#[derive(Clone, PartialEq)]
pub struct Key([u8; 32]);

impl Key {
    pub fn from_environment(variable: Option<&str>, host: IpAddr) -> Result<Option<Self>> {
        let key = std::env::var(variable.unwrap_or(KEY_VARIABLE)).unwrap_or_default();
        match (key.trim(), variable) {
            // The name is not repeated, because this mistake puts the key itself there.
            ("", Some(_)) => Err(Error::input(
                "--api-key-env names an environment variable that is not set; export the key in it",
            )),
            ("", None) if host.is_loopback() => Ok(None),
            ("", None) => Err(Error::input(format!(
                "other machines can reach {host}, so a key is required; put one in {KEY_VARIABLE}"
            ))),
            (key, _) => Ok(Some(Self::of(key))),
        }
    }

    fn of(text: &str) -> Self {
        Self(Sha256::digest(text).into())
    }

    fn is_in(&self, headers: &HeaderMap) -> bool {
        let value = headers.get(AUTHORIZATION).and_then(|v| v.to_str().ok());
        let parts = value.and_then(|value| value.split_once(' '));
        parts.is_some_and(|(scheme, key)| {
            scheme.eq_ignore_ascii_case("bearer") && Self::of(key.trim()) == *self
        })
    }
}

pub async fn guard(State(key): State<Option<Key>>, request: Request, next: Next) -> Response {
    let error = match key {
        Some(key) if !key.is_in(request.headers()) => ApiError::WrongKey,
        None if !is_local(request.headers()) => ApiError::NotLocal,
        _ => return next.run(request).await,
    };
    request::discard(request.into_body()).await;
    error.into_response()
}

/// A web page can make a browser call loopback, but then these headers name the page's site.
fn is_local(headers: &HeaderMap) -> bool {
    [(HOST, "http://"), (ORIGIN, "")]
        .iter()
        .all(|(name, scheme)| {
            headers.get(name).is_none_or(|value| {
                let url = format!("{scheme}{}", value.to_str().unwrap_or_default());
                Address::parse(&url).is_ok_and(|address| address.is_loopback())
            })
        })
}
