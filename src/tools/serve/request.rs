//! Reads and checks a client's request.

use std::time::Duration;

use axum::body::Body;
use futures_util::StreamExt;
use serde_json::{Map, Value};

use super::error::ApiError;
use crate::chat::{Request, TOKEN_LIMITS};
use crate::util::files::{parse_folded, repair_surrogates};
use crate::util::secrets;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const DISCARD_TIMEOUT: Duration = Duration::from_secs(2);

pub struct ClientRequest {
    pub request: Request,
    pub stream: bool,
    pub include_usage: bool,
}

impl ClientRequest {
    pub async fn read(body: Body, limit: usize, served: &str) -> Result<Self, ApiError> {
        let bytes = tokio::time::timeout(BODY_TIMEOUT, receive(body, limit)).await;
        let bytes = bytes.map_err(|_| ApiError::TooSlow)??;
        let text = std::str::from_utf8(&bytes).map_err(unreadable)?;
        let text = repair_surrogates(text.trim_start_matches('\u{feff}'));
        let Value::Object(mut fields) = parse_folded(&text).map_err(unreadable)? else {
            return Err(unreadable("it is not an object"));
        };
        // To OpenAI, a null parameter is one that was not given.
        fields.retain(|_, value| !value.is_null());
        // A client's key in the body must reach neither the arm's server nor the log.
        secrets::remove_from_request(&mut fields);
        if fields.get("model").is_some_and(|model| model != served) {
            return Err(ApiError::NoModel(served.to_owned()));
        }
        let rule = "must be a list of messages, each with a `role`";
        let request = Request::read(fields).ok_or(ApiError::Invalid("messages", rule))?;
        let fields = &request.parameters;
        check(fields)?;
        let options = fields.get("stream_options");
        Ok(Self {
            stream: fields.get("stream").is_some_and(|stream| stream == true),
            include_usage: options.is_some_and(|options| options["include_usage"] == true),
            request,
        })
    }
}

async fn receive(body: Body, limit: usize) -> Result<Vec<u8>, ApiError> {
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(unreadable)?;
        if bytes.len() + chunk.len() > limit {
            discard(Body::from_stream(chunks)).await;
            return Err(ApiError::TooLarge(limit));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// A client that is still sending would see a reset connection in place of its error.
pub async fn discard(body: Body) {
    let mut chunks = body.into_data_stream();
    let drain = async { while let Some(Ok(_)) = chunks.next().await {} };
    let _ = tokio::time::timeout(DISCARD_TIMEOUT, drain).await;
}

fn check(fields: &Map<String, Value>) -> Result<(), ApiError> {
    let require = |name: &'static str, holds: fn(&Value) -> bool, rule: &'static str| {
        let is_fine = fields.get(name).is_none_or(holds);
        is_fine.then_some(()).ok_or(ApiError::Invalid(name, rule))
    };
    let is_a_limit = |value: &Value| value.as_u64().is_some_and(|tokens| tokens > 0);
    require("stream", Value::is_boolean, "must be true or false")?;
    require("n", |n| n == 1, "must be 1")?;
    require("temperature", Value::is_number, "must be a number")?;
    let rule = "must be a whole number from 1 up";
    TOKEN_LIMITS
        .into_iter()
        .try_for_each(|name| require(name, is_a_limit, rule))
}

fn unreadable(cause: impl ToString) -> ApiError {
    ApiError::Unreadable(cause.to_string())
}
