//! What to tell the user about a fault that no retry will fix.

use super::address::Address;
use super::fault::{FatalCause, Fault, FaultKind};
use super::retry::LONGEST_WAIT;
use crate::config::Endpoint;
use crate::util::error::Error;

/// Why the run ends.
pub fn stop(endpoint: &Endpoint, address: &Address, fault: &Fault) -> Error {
    let (what, remedy) = match fault.kind {
        FaultKind::Fatal(FatalCause::Certificate) if fault.message.contains("CaUsedAsEndEntity") => (
            "presents an authority's certificate as its own".into(),
            "make the self-signed certificate with `basicConstraints=CA:FALSE`, and name that in `ca_file`".into(),
        ),
        FaultKind::Fatal(cause) => fatal(endpoint, cause),
        _ if fault.wait > Some(LONGEST_WAIT) => {
            let seconds = fault.wait.unwrap_or_default().as_secs();
            (
                format!("asks for a wait of {seconds} s"),
                "come back then".into(),
            )
        }
        FaultKind::Unreachable => (
            "cannot be reached".into(),
            match address.proxy_variable() {
                Some(name) => format!("{name} names a proxy, which must be up and speak HTTP, not SOCKS; check it and `url`, or list the host in NO_PROXY"),
                None => "start the server, or correct `url`".into(),
            },
        ),
        FaultKind::Loading => (
            "is still loading its model".into(),
            "wait for it, or raise `timeout`".into(),
        ),
        FaultKind::TimedOut => (
            "does not answer in time".into(),
            "check the server, or raise `timeout`".into(),
        ),
        FaultKind::Throttled => (
            "keeps turning requests away".into(),
            "set `requests_per_minute` or `tokens_per_minute`, or try later".into(),
        ),
        FaultKind::Rejected | FaultKind::Refused(_) => (
            "refuses every request".into(),
            remedy_for_refusal(fault)
                .unwrap_or("correct the request")
                .into(),
        ),
        FaultKind::NotUnderstood => (
            "sends replies that cannot be judged".into(),
            "check that it speaks the arm's `api`, and answers in text or function calls"
                .into(),
        ),
        _ => ("keeps failing".into(), "check the server".into()),
    };
    Error::abandoned(format!("{address} {what} ({}); {remedy}", fault.message))
}

/// Why one case failed.
pub fn failure(fault: &Fault) -> String {
    match remedy_for_refusal(fault) {
        Some(remedy) => format!("{}; {remedy}", fault.message),
        None => fault.message.clone(),
    }
}

fn fatal(endpoint: &Endpoint, cause: FatalCause) -> (String, String) {
    let key_remedy = match &endpoint.api_key_env {
        Some(variable) => format!("check the key in {variable}"),
        None => "put a key in an environment variable, and name that in `api_key_env`".to_owned(),
    };
    let unknown_model = format!("does not know the model `{}`", endpoint.model);
    let (what, remedy) = match cause {
        FatalCause::Key => ("refused the key", key_remedy.as_str()),
        FatalCause::Quota => (
            "says that the quota is spent",
            "add credit, or wait until it is renewed",
        ),
        FatalCause::Model => (unknown_model.as_str(), "correct `model`"),
        FatalCause::Path => (
            "has no such path",
            "correct `url`, which most often ends in /v1",
        ),
        FatalCause::Redirect => (
            "redirects, which is never followed because the key would go along",
            "set `url` to the final address",
        ),
        FatalCause::Certificate => (
            "has a certificate that is not trusted",
            "for a private authority, name its PEM file in `ca_file`",
        ),
        FatalCause::Swapped => (
            "changed its model in mid-run",
            "the answers of the two are kept apart, so serve the one that you want",
        ),
    };
    (what.to_owned(), remedy.to_owned())
}

fn remedy_for_refusal(fault: &Fault) -> Option<&'static str> {
    let message = fault.message.to_lowercase();
    let says = |any: &[&str]| any.iter().any(|words| message.contains(words));
    if fault.kind != FaultKind::Rejected {
        None
    } else if says(&["schema", "response_format", "generate parser", "grammar"]) {
        Some(
            "the server refuses the schema: change it, or set `omit = [\"response_format\"]` on \
             the arm, so that it is only checked here",
        )
    } else if says(&["unknown", "unrecognized", "unsupported", "not permitted"]) {
        Some("a field that this server refuses can be listed in the arm's `omit`")
    } else {
        None
    }
}
