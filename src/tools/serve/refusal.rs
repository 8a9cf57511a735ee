//! Errors in OpenAI's shape.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::endpoint::Failure;

#[derive(Debug, Clone)]
pub struct Refusal {
    status: StatusCode,
    code: &'static str,
    param: Option<&'static str>,
    pub message: String,
}

impl Refusal {
    fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            param: None,
            message: message.into(),
        }
    }

    fn about(self, param: &'static str) -> Self {
        Self {
            param: Some(param),
            ..self
        }
    }

    pub fn unreadable(cause: impl std::fmt::Display) -> Self {
        let message = format!("the body is not a JSON object: {cause}");
        Self::new(StatusCode::BAD_REQUEST, "invalid_json", message)
    }

    pub fn invalid(param: &'static str, rule: &str) -> Self {
        let message = format!("`{param}` {rule}");
        Self::new(StatusCode::BAD_REQUEST, "invalid_value", message).about(param)
    }

    pub fn too_long() -> Self {
        let message = "the messages are too long for the model's context";
        Self::new(StatusCode::BAD_REQUEST, "context_length_exceeded", message).about("messages")
    }

    pub fn wrong_key() -> Self {
        let message = "the key is wrong or missing; send it as `Authorization: Bearer KEY`";
        Self::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message)
    }

    pub fn foreign_page() -> Self {
        let message = "without a key, `Host` and `Origin` must name localhost";
        Self::new(StatusCode::FORBIDDEN, "not_local", message)
    }

    pub fn no_route() -> Self {
        let message = "the routes are /v1/chat/completions, /v1/models and /health";
        Self::new(StatusCode::NOT_FOUND, "unknown_url", message)
    }

    pub fn no_model(served: &str) -> Self {
        let message = format!("that model does not exist here; this server has `{served}`");
        Self::new(StatusCode::NOT_FOUND, "model_not_found", message).about("model")
    }

    pub fn wrong_method() -> Self {
        let message = "this route does not take that method";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "invalid_method", message)
    }

    pub fn too_slow() -> Self {
        let message = "the body did not arrive in time";
        Self::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", message)
    }

    pub fn too_large(limit: usize) -> Self {
        let message = format!("the body is larger than the limit of {limit} bytes");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
    }

    pub fn queue_full() -> Self {
        let message = "the queue is full; try again shortly";
        Self::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", message)
    }

    pub fn broke_off() -> Self {
        let message = "the model's stream broke off; send the request again";
        Self::new(StatusCode::BAD_GATEWAY, "upstream_error", message)
    }

    pub fn closing() -> Self {
        let message = "the server is shutting down";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "shutting_down", message)
    }

    pub fn is_our_fault(&self) -> bool {
        self.status.is_server_error()
    }

    pub fn json(&self) -> Value {
        let kind = match self.status.as_u16() {
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        json!({"error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}})
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        // Clients retry a 5xx, which is of no use where the model's server rejected the request.
        let rejections = ["HTTP 400: ", "HTTP 413: ", "HTTP 422: "];
        let is_passing = matches!(failure, Failure::Case(_));
        let message = failure.into_error().to_string();
        let (status, code) = match is_passing {
            true if rejections.iter().any(|sign| message.contains(sign)) => {
                (StatusCode::BAD_REQUEST, "upstream_rejected")
            }
            true => (StatusCode::BAD_GATEWAY, "upstream_error"),
            false => (StatusCode::SERVICE_UNAVAILABLE, "upstream_unavailable"),
        };
        Self::new(status, code, message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = Json(self.json());
        match self.status.as_u16() {
            401 => (self.status, [(WWW_AUTHENTICATE, "Bearer")], body).into_response(),
            429 | 503 => (self.status, [(RETRY_AFTER, "1")], body).into_response(),
            _ => (self.status, body).into_response(),
        }
    }
}
