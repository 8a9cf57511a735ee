//! A server's base URL, and the paths beside it.

use reqwest::Url;

use crate::chat::Dialect;
use crate::util::error::{Error, Result};
use crate::util::secrets::may_name_a_credential;

/// Where each API takes its requests, under the base URL.
pub(super) fn route_of(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Responses => "responses",
        Dialect::Anthropic => "messages",
        _ => "chat/completions",
    }
}

#[derive(Debug, Clone)]
pub struct Address {
    base: Url,
}

impl Address {
    /// The URL may end in `/` or in an API's own route, and may carry a query.
    pub fn parse(text: &str) -> Result<Self> {
        let usable = |url: &Url| matches!(url.scheme(), "http" | "https") && url.has_host();
        // The text is not repeated, because it may hold a password.
        let mut base = Url::parse(text.trim()).ok().filter(usable).ok_or_else(|| {
            Error::input("`url` must be an http or https URL, such as http://localhost:8080/v1")
        })?;
        let path = base.path().trim_end_matches('/');
        let routes = [Dialect::Completions, Dialect::Responses, Dialect::Anthropic]
            .map(|it| format!("/{}", route_of(it)));
        let path = routes
            .iter()
            .find_map(|route| path.strip_suffix(route))
            .unwrap_or(path);
        let path = path.trim_end_matches('/').to_owned();
        base.set_path(&path);
        base.set_fragment(None);
        Ok(Self { base })
    }

    /// A path under the base URL.
    pub fn under_base(&self, path: &str) -> Url {
        join(&self.base, self.base.path(), path)
    }

    /// A path under the base URL without its `/v1`.
    pub fn under_root(&self, path: &str) -> Url {
        let base = self.base.path();
        join(&self.base, base.strip_suffix("/v1").unwrap_or(base), path)
    }

    pub fn url(&self) -> &Url {
        &self.base
    }

    pub fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.host().trim_matches(['[', ']']);
        match host.parse::<std::net::IpAddr>() {
            Ok(ip) => ip.is_loopback() || ip.is_unspecified(),
            Err(_) => host == "localhost",
        }
    }

    /// The variable that names a proxy for it, unless `NO_PROXY` is `*`. The client applies the rest of that list.
    pub fn proxy_variable(&self) -> Option<String> {
        let set = |name: &str| {
            [name.to_owned(), name.to_uppercase()]
                .into_iter()
                .find_map(|it| Some((std::env::var(&it).ok().filter(|it| !it.is_empty())?, it)))
        };
        let is_direct = self.is_loopback() || set("no_proxy").is_some_and(|it| it.0.trim() == "*");
        let (_, name) =
            set(&format!("{}_proxy", self.base.scheme())).or_else(|| set("all_proxy"))?;
        (!is_direct).then_some(name)
    }

    pub fn is_azure(&self) -> bool {
        self.host().ends_with(".azure.com") || self.base.path().contains("/openai/deployments/")
    }
}

/// The URL without its credentials, fit for messages and files.
impl std::fmt::Display for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let origin = self.base.origin().ascii_serialization();
        write!(out, "{origin}{}", self.base.path().trim_end_matches('/'))?;
        let pairs = self.base.query_pairs();
        let public = pairs.filter(|(name, _)| !may_name_a_credential(name));
        for (index, (name, value)) in public.enumerate() {
            write!(out, "{}{name}={value}", if index == 0 { '?' } else { '&' })?;
        }
        Ok(())
    }
}

fn join(url: &Url, folder: &str, path: &str) -> Url {
    let mut joined = url.clone();
    joined.set_path(&format!("{}/{path}", folder.trim_end_matches('/')));
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_base_url_reaches_the_chat_path() {
        for (base, chat) in [
            ("http://h:1/v1", "http://h:1/v1/chat/completions"),
            ("http://h:1/v1/", "http://h:1/v1/chat/completions"),
            ("http://h:1", "http://h:1/chat/completions"),
            (
                "http://h/v1/chat/completions",
                "http://h/v1/chat/completions",
            ),
            (
                "https://h/v1beta/openai/",
                "https://h/v1beta/openai/chat/completions",
            ),
            (
                "https://h/openai/deployments/d?api-version=1",
                "https://h/openai/deployments/d/chat/completions?api-version=1",
            ),
        ] {
            assert_eq!(
                Address::parse(base)
                    .unwrap()
                    .under_base("chat/completions")
                    .as_str(),
                chat
            );
        }
        assert!(Address::parse("localhost:8080/v1").is_err());
    }

    #[test]
    fn credentials_are_not_shown() {
        let address = Address::parse("https://me:pass@h/v1/?key=abc&api-version=1").unwrap();
        assert_eq!(address.to_string(), "https://h/v1?api-version=1");
    }
}
