//! An OpenAI-compatible server on loopback that gives the case study's generated answers.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::chat::completions::Envelope;
use crate::chat::{Completion, Message};
use crate::util::error::{Error, Result};
use crate::util::files::read_json_lines;

/// What each model answers to one request of the log.
#[derive(Serialize, Deserialize)]
pub struct CannedAnswers {
    pub id: String,
    pub synthetic: bool,
    #[serde(rename = "synthetic-27b")]
    pub large: String,
    #[serde(rename = "synthetic-9b")]
    pub small: String,
}

type Answers = Arc<HashMap<String, CannedAnswers>>;

/// A stand-in for a tokenizer.
pub fn count_tokens(text: &str) -> u64 {
    text.len().div_ceil(3) as u64
}

/// Serves until the process is ended.
pub fn serve(answers: &Path, port: u16) -> Result<()> {
    let recorded: Vec<CannedAnswers> = read_json_lines(answers, |line| {
        serde_json::from_str(line).map_err(|error| error.to_string())
    })?;
    let answers: Answers = Arc::new(
        recorded
            .into_iter()
            .map(|answer| (answer.id.clone(), answer))
            .collect(),
    );
    let routes = Router::new()
        .route("/health", get(async || Json(json!({"status": "ok"}))))
        .route("/v1/chat/completions", post(complete))
        .with_state(answers);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let served = runtime.and_then(|runtime| {
        runtime.block_on(async {
            axum::serve(
                tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?,
                routes,
            )
            .await
        })
    });
    served.map_err(|error| Error::abandoned(format!("cannot serve on port {port}: {error}")))
}

async fn complete(
    State(answers): State<Answers>,
    Json(request): Json<Value>,
) -> (StatusCode, Json<Value>) {
    let messages = Message::find_all(&request).unwrap_or_default();
    let texts: Vec<String> = messages.iter().flat_map(Message::texts).collect();
    let model = request["model"].as_str().unwrap_or_default();
    let mut words = texts
        .iter()
        .rev()
        .flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric() && letter != '-'));
    let refuse = |status, message: &str| (status, Json(json!({"error": {"message": message}})));
    let Some(recorded) = words.find_map(|word| answers.get(word)) else {
        return refuse(
            StatusCode::BAD_REQUEST,
            "the demo's server finds its answers by `row.request_id`; keep that in the prompt",
        );
    };
    let text = match model {
        "synthetic-27b" => &recorded.large,
        "synthetic-9b" => &recorded.small,
        _ => {
            return refuse(
                StatusCode::NOT_FOUND,
                "model not found; there are synthetic-27b and synthetic-9b",
            );
        }
    };
    let mut completion = Completion {
        text: text.clone(),
        ..Completion::default()
    };
    completion.usage.prompt_tokens = Some(texts.iter().map(|text| count_tokens(text)).sum());
    completion.usage.completion_tokens = Some(count_tokens(text));
    (
        StatusCode::OK,
        Json(Envelope::new(model).whole(&completion)),
    )
}
