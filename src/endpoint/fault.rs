//! What went wrong with one attempt, and so what to do next.
//!
//! A status alone does not tell: some 500s are permanent, some 429s mean no credit, and a wrong key
//! can be a 400.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::chat::completions;
use crate::records::{RefusedField, StopReason};

#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    /// The HTTP status, or the one that an error inside a 200 names.
    pub status: Option<u16>,
    /// How long the server asked us to wait.
    pub wait: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    /// Nothing accepts the connection.
    Unreachable,
    /// A reset, or a proxy without its server: the server may have restarted.
    Broken,
    TimedOut,
    Loading,
    /// A rate limit, or overload.
    Throttled,
    /// Requests in flight together overflowed a context that they share.
    Crowded,
    /// Any other fault that may pass.
    Passing,
    /// This request will never be taken, though others may be.
    Rejected,
    /// The reply holds something that is not known here, and would again.
    NotUnderstood,
    /// The request may be taken once this field is changed.
    Refused(RefusedField),
    /// An error that is the model's answer to this case.
    Ended(StopReason),
    /// No request will be taken until the user acts.
    Fatal(FatalCause),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FatalCause {
    Key,
    Quota,
    Model,
    Path,
    Redirect,
    Certificate,
    Swapped,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            status: None,
            wait: None,
        }
    }

    pub fn from_transport(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let mut cause: &dyn std::error::Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        let message = cause.to_string();
        let kind = if message.contains("certificate") {
            FaultKind::Fatal(FatalCause::Certificate)
        } else if error.is_connect() {
            FaultKind::Unreachable
        } else {
            FaultKind::Broken
        };
        Self::new(kind, message)
    }

    /// Reads an error reply, or an error inside a 200.
    pub fn from_reply(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = error_object(&json);
        let inner_status = error["code"].as_u64().filter(|c| (400..600).contains(c));
        let status = match inner_status {
            Some(code) if status == 200 => code as u16,
            _ => status,
        };
        let message = message_of(error, body);
        let wait = requested_wait(headers, error);
        let symptoms = Symptoms::new(status, error, &message, wait.is_some());
        Self {
            kind: symptoms.kind(),
            message: format!("HTTP {status}: {message}"),
            status: Some(status),
            wait,
        }
    }
}

/// Gemini wraps the error in an array, and vLLM's may be flat.
fn error_object(json: &Value) -> &Value {
    let outer = json.get(0).unwrap_or(json);
    completions::error_in(outer).unwrap_or(outer)
}

fn message_of(error: &Value, body: &str) -> String {
    let places = [error, &error["message"], &error["detail"]];
    let message = places.into_iter().find_map(Value::as_str);
    match (message, error["metadata"]["raw"].as_str()) {
        (Some(message), Some(providers)) => format!("{message}: {providers}"),
        (Some(message), None) => message.to_owned(),
        (None, _) if body.trim().is_empty() => "an empty body".to_owned(),
        (None, _) if !error.is_null() => error.to_string(),
        (None, _) => body.to_owned(),
    }
}

fn requested_wait(headers: &HeaderMap, error: &Value) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let number = |text: &str| text.parse::<f64>().ok().filter(|n| n.is_finite());
    let until_date = |text| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text);
        Some((date.ok()?.as_millisecond() - jiff::Timestamp::now().as_millisecond()) as f64 / 1e3)
    };
    let in_body = || {
        let mut details = error["details"].as_array()?.iter();
        let delay = details.find_map(|detail| detail["retryDelay"].as_str())?;
        number(delay.strip_suffix('s')?)
    };
    let seconds = (header("retry-after-ms").and_then(number))
        .map(|milliseconds| milliseconds / 1e3)
        .or_else(|| header("retry-after").and_then(number))
        .or_else(|| header("retry-after").and_then(until_date))
        .or_else(in_body)?;
    Some(Duration::from_secs_f64(seconds.clamp(0.0, 1e9)))
}

/// The parts of an error that tell its kind, in lower case.
struct Symptoms {
    status: u16,
    /// Machine-readable fields: code, type, param, status, details.
    codes: String,
    message: String,
    names_a_wait: bool,
    is_json: bool,
}

impl Symptoms {
    fn new(status: u16, error: &Value, message: &str, names_a_wait: bool) -> Self {
        let fields = ["code", "type", "param", "status", "details", "innererror"];
        let mut codes = fields.map(|field| error[field].to_string()).concat();
        if !error["metadata"]["reasons"].is_null() {
            codes += "moderation";
        }
        Self {
            status,
            codes: codes.to_lowercase(),
            message: message.to_lowercase(),
            names_a_wait,
            is_json: !error.is_null(),
        }
    }

    fn coded(&self, any: &[&str]) -> bool {
        any.iter().any(|code| self.codes.contains(code))
    }

    fn says(&self, any: &[&str]) -> bool {
        any.iter().any(|words| self.message.contains(words))
    }

    fn kind(&self) -> FaultKind {
        // This one goes on to quote the model's text, in which any other symptom could occur.
        if self.message.starts_with("failed to parse input at pos") {
            return FaultKind::Ended(StopReason::Malformed);
        }
        if self.is_out_of_quota() {
            return FaultKind::Fatal(FatalCause::Quota);
        }
        if let Some(ending) = self.ending() {
            return FaultKind::Ended(ending);
        }
        match self.status {
            300..=399 => FaultKind::Fatal(FatalCause::Redirect),
            _ if self.coded(&["api_key_invalid", "invalid_api_key"]) => {
                FaultKind::Fatal(FatalCause::Key)
            }
            401 | 403 | 407 => FaultKind::Fatal(FatalCause::Key),
            // OpenRouter does not say which parameter no provider takes, and this is the one that we add.
            404 if self.says(&["no endpoints found"]) && self.says(&["parameter"]) => {
                FaultKind::Refused(RefusedField::Temperature)
            }
            400 | 404 | 422 if self.is_unknown_model() => FaultKind::Fatal(FatalCause::Model),
            // Some servers answer 404 when their chat template refuses one request.
            404 if self.is_json
                && !self.says(&[
                    "not found",
                    "no such",
                    "unknown",
                    "invalid url",
                    "endpoint",
                    "route",
                    "path",
                ]) =>
            {
                FaultKind::Rejected
            }
            404 | 405 => FaultKind::Fatal(FatalCause::Path),
            400 | 422 => self
                .refused_field()
                .map_or(FaultKind::Rejected, FaultKind::Refused),
            402 | 429 | 529 => FaultKind::Throttled,
            408 | 409 | 425 => FaultKind::Passing,
            400..=499 | 501 => FaultKind::Rejected,
            503 if self.says(&["loading"]) => FaultKind::Loading,
            503 if self.names_a_wait || self.is_overloaded() => FaultKind::Throttled,
            502..=504 => FaultKind::Broken,
            _ if self.coded(&["overloaded_error", "rate_limit"]) => FaultKind::Throttled,
            _ if self.says(&["context size has been exceeded"]) => FaultKind::Crowded,
            _ if self.says(&["[json.exception.", "input is not supported"]) => FaultKind::Rejected,
            _ => FaultKind::Passing,
        }
    }

    /// Gemini words a per-minute limit as OpenAI words no credit, so a 429's message is not read.
    fn is_out_of_quota(&self) -> bool {
        let codes = [
            "insufficient_quota",
            "credit_balance_exhausted",
            "spend_limit",
            "usage_limit_exceeded",
            "budget_exceeded",
            "perday",
        ];
        self.coded(&codes)
            || self.status == 402 && !self.names_a_wait
            || matches!(self.status, 400 | 403)
                && self.says(&["quota", "credit balance", "usage limits"])
    }

    fn ending(&self) -> Option<StopReason> {
        let too_long = [
            "maximum context length",
            "exceeds the available context size",
            "prompt is too long",
            "exceeds the context window",
            "contextwindowexceeded",
            "exceeds the maximum number of tokens allowed",
            "longer than the maximum model length",
        ];
        let filtered = ["content_filter", "content_policy_violation", "moderation"];
        if self.status == 429 {
            None
        } else if self.coded(&["context_length_exceeded", "exceed_context_size"])
            || self.says(&too_long)
        {
            Some(StopReason::TooLong)
        } else if self.coded(&filtered) || self.says(&["contentpolicyviolation"]) {
            Some(StopReason::Declined)
        } else if self.coded(&[
            "tool_use_failed",
            "json_validate_failed",
            "output_parse_failed",
        ]) {
            Some(StopReason::Malformed)
        } else if self.message.starts_with("could not finish the message") {
            Some(StopReason::CutOff)
        } else {
            None
        }
    }

    fn is_unknown_model(&self) -> bool {
        let unknown = [
            "not found",
            "does not exist",
            "invalid model",
            "not a valid model",
            "unknown model",
        ];
        self.coded(&["model_not_found", "deploymentnotfound"])
            || self.message.starts_with("model: ")
            // LiteLLM names the model group in every error that it passes on.
            || self.message.split("model group").next().is_some_and(|own| own.contains("model") && unknown.iter().any(|it| own.contains(it)))
    }

    fn is_overloaded(&self) -> bool {
        self.coded(&["overloaded"]) || self.says(&["overloaded", "busy", "queue"])
    }

    fn refused_field(&self) -> Option<RefusedField> {
        let names = |field| self.coded(&[field]) || self.says(&[field]);
        let unsupported = self.coded(&["unsupported"])
            || self.says(&[
                "support",
                "deprecated",
                "only the default",
                "only be set",
                "not permitted",
                "cannot both",
                "only one",
            ]);
        if names("max_tokens") && unsupported {
            Some(RefusedField::MaxTokens)
        } else if names("top_p") && unsupported {
            Some(RefusedField::TopP)
        } else if names("temperature") && unsupported {
            Some(RefusedField::Temperature)
        } else if names("cache_prompt") {
            Some(RefusedField::CachePrompt)
        } else if names("stream_options") {
            Some(RefusedField::StreamOptions)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests;
