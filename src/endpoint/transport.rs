//! One HTTP exchange with an endpoint's server: headers, TLS, proxies and the time limit.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Certificate, ClientBuilder, RequestBuilder, Url};
use secrecy::ExposeSecret;

use super::address::Address;
use super::fault::{Fault, FaultKind};
use super::preview::{Follower, Preview};
use crate::config::{Api, Endpoint};
use crate::util::error::{Error, Result};
use crate::util::files::repair_surrogates;
use crate::util::secrets::Secrets;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Apart from the arm's `timeout`, which may be too short for a page and must not hide one.
const PAGE_TIMEOUT: Duration = Duration::from_secs(15);
/// llama.cpp closes a connection after five idle seconds.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const LARGEST_REPLY: usize = 64 << 20;

pub struct Transport {
    http: reqwest::Client,
    timeout: Duration,
    pub secrets: Secrets,
}

pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn fault(&self) -> Fault {
        Fault::from_reply(self.status, &self.headers, &self.body)
    }
}

impl Transport {
    pub fn new(endpoint: &Endpoint, address: &Address) -> Result<Self> {
        install_cryptography();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("understudy/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers(endpoint, address)?)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        if address.proxy_variable().is_none() {
            builder = builder.no_proxy();
        }
        let http = with_roots(builder, endpoint, address)?
            .build()
            .map_err(|error| {
                let cause = Fault::from_transport(error).message;
                Error::input(format!("cannot set up a client for {address}: {cause}"))
            })?;
        Ok(Self {
            http,
            timeout: endpoint.timeout,
            secrets: endpoint.secrets.clone(),
        })
    }

    pub async fn post(
        &self,
        url: Url,
        body: String,
        preview: Option<&Preview>,
    ) -> Result<Response, Fault> {
        let json = HeaderValue::from_static("application/json");
        let request = self.http.post(url).header(CONTENT_TYPE, json).body(body);
        let follower = preview.and_then(|preview| preview.follow(&self.secrets));
        exchange(request, self.timeout, follower).await
    }

    pub async fn get(&self, url: Url) -> Result<Response, Fault> {
        exchange(self.http.get(url), PAGE_TIMEOUT, None).await
    }
}

async fn exchange(
    request: RequestBuilder,
    limit: Duration,
    mut follower: Option<Follower<'_>>,
) -> Result<Response, Fault> {
    let read = async {
        let mut response = request.send().await.map_err(Fault::from_transport)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(Fault::from_transport)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > LARGEST_REPLY {
                return Err(Fault::new(
                    FaultKind::Rejected,
                    "a reply of more than 64 MiB",
                ));
            }
            if let Some(follower) = &mut follower {
                follower.take(&chunk);
            }
        }
        Ok(Response {
            status: response.status().as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body: repair_surrogates(&String::from_utf8_lossy(&bytes)).into_owned(),
        })
    };
    tokio::time::timeout(limit, read).await.unwrap_or_else(|_| {
        let message = format!("no reply within {} s", limit.as_secs_f64());
        Err(Fault::new(FaultKind::TimedOut, message))
    })
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but is light to build"
)]
fn install_cryptography() {
    // It fails only where a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn headers(endpoint: &Endpoint, address: &Address) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let is_anthropic = endpoint.api == Api::Anthropic;
    if is_anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    }
    if let Some(variable) = &endpoint.api_key_env {
        let key = std::env::var(variable).unwrap_or_default();
        let key = key.trim();
        if key.is_empty() {
            // A name in mixed case may be a key that was pasted there.
            let is_a_name = *variable == variable.to_uppercase() || variable.len() < 20;
            let variable = if is_a_name { variable } else { "a variable" };
            return Err(Error::input(format!(
                "`api_key_env` names {variable}, which is not set; export the key in it"
            )));
        }
        // Azure takes its own keys in `api-key`, and Entra ID's JSON web tokens as Bearer.
        let (name, value) = if address.is_azure() && !key.starts_with("eyJ") {
            (HeaderName::from_static("api-key"), key.to_owned())
        } else {
            (AUTHORIZATION, format!("Bearer {key}"))
        };
        // Anthropic takes its key in a header of its own, and servers that copy its API in either.
        if is_anthropic {
            headers.insert("x-api-key", header_value(key, variable)?);
        }
        if !is_anthropic || address.host() != "api.anthropic.com" {
            headers.insert(name, header_value(&value, variable)?);
        }
    }
    for (name, value) in &endpoint.headers {
        let value = value.expose_secret();
        let parsed = HeaderName::try_from(name)
            .map_err(|_| Error::input(format!("`{name}` in `headers` is not a header's name")))?;
        headers.insert(parsed, header_value(value.trim(), name)?);
    }
    Ok(headers)
}

fn header_value(text: &str, origin: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(text).map_err(|_| {
        Error::input(format!(
            "the value of {origin} holds a line break or a control character, which a header \
             cannot carry"
        ))
    })?;
    value.set_sensitive(true);
    Ok(value)
}

fn with_roots(
    builder: ClientBuilder,
    endpoint: &Endpoint,
    address: &Address,
) -> Result<ClientBuilder> {
    if let Some(path) = &endpoint.ca_file {
        let unusable = |cause: &str| Error::input(format!("`ca_file` {}: {cause}", path.display()));
        let pem = std::fs::read(path).map_err(|error| unusable(&error.to_string()))?;
        let roots = Certificate::from_pem_bundle(&pem).unwrap_or_default();
        if roots.is_empty() {
            return Err(unusable("it holds no certificate in PEM form"));
        }
        return Ok(builder.tls_certs_merge(roots));
    }
    let proxy_uses_tls = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]
        .iter()
        .any(|name| std::env::var(name).is_ok_and(|proxy| proxy.starts_with("https:")));
    if address.url().scheme() == "http" && !proxy_uses_tls {
        // Loading the system's roots takes time, and fails on a machine that has none.
        return Ok(builder.tls_certs_only([]));
    }
    Ok(builder)
}
