//! Why a client gets no answer, in the shape of OpenAI's errors.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::endpoint::Failure;

#[derive(Debug, Clone, thiserror::Error)]
pub enum ApiError {
    #[error("the body is not a JSON object: {0}")]
    Unreadable(String),
    /// A parameter, and the rule that it breaks.
    #[error("`{0}` {1}")]
    Invalid(&'static str, &'static str),
    #[error("the messages are too long for the model's context")]
    TooLong,
    #[error("the key is wrong or missing; send it as `Authorization: Bearer KEY`")]
    WrongKey,
    #[error("without a key, `Host` and `Origin` must name localhost")]
    NotLocal,
    #[error("the routes are /v1/chat/completions, /v1/models and /health")]
    NoRoute,
    #[error("that model does not exist here; this server has `{0}`")]
    NoModel(String),
    #[error("this route does not take that method")]
    WrongMethod,
    #[error("the body did not arrive in time")]
    TooSlow,
    #[error("the body is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error("the queue is full; try again shortly")]
    QueueFull,
    #[error("the model's stream broke off; send the request again")]
    BrokeOff,
    #[error("the server is shutting down")]
    Closing,
    #[error("{}", .0.clone().into_error())]
    Upstream(Failure),
}

impl ApiError {
    fn status_and_code(&self) -> (u16, &'static str) {
        match self {
            Self::Unreadable(_) => (400, "invalid_json"),
            Self::Invalid(..) => (400, "invalid_value"),
            Self::TooLong => (400, "context_length_exceeded"),
            // Clients retry a 5xx, which is of no use where the model's server rejected the request.
            Self::Upstream(Failure::Case(case)) if case.is_bad_request => {
                (400, "upstream_rejected")
            }
            Self::WrongKey => (401, "invalid_api_key"),
            Self::NotLocal => (403, "not_local"),
            Self::NoRoute => (404, "unknown_url"),
            Self::NoModel(_) => (404, "model_not_found"),
            Self::WrongMethod => (405, "invalid_method"),
            Self::TooSlow => (408, "request_timeout"),
            Self::TooLarge(_) => (413, "request_too_large"),
            Self::QueueFull => (429, "queue_full"),
            Self::BrokeOff | Self::Upstream(Failure::Case(_)) => (502, "upstream_error"),
            Self::Upstream(_) => (503, "upstream_unavailable"),
            Self::Closing => (503, "shutting_down"),
        }
    }

    pub fn is_our_fault(&self) -> bool {
        self.status_and_code().0 >= 500
    }

    pub fn json(&self) -> Value {
        let (status, code) = self.status_and_code();
        let kind = match status {
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let param = match self {
            Self::Invalid(param, _) => Some(*param),
            Self::TooLong => Some("messages"),
            Self::NoModel(_) => Some("model"),
            _ => None,
        };
        json!({"error": {"message": self.to_string(), "type": kind, "param": param, "code": code}})
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status_and_code().0).unwrap_or_default();
        let body = Json(self.json());
        match status.as_u16() {
            401 => (status, [(WWW_AUTHENTICATE, "Bearer")], body).into_response(),
            429 | 503 => (status, [(RETRY_AFTER, "1")], body).into_response(),
            _ => (status, body).into_response(),
        }
    }
}
