//! `POST /v1/chat/completions`.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde_json::Map;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use super::error::ApiError;
use super::request::{ClientRequest, discard};
use super::response::{self, Event};
use super::traffic::Traffic;
use crate::chat::completions::Envelope;
use crate::endpoint::Failure;
use crate::endpoint::Preview;
use crate::records::{Reply, StopReason};
use crate::tools::ask::{LiveArm, Problem, warnings};
use crate::util::console;

/// What the handlers of all requests share.
pub struct Server {
    pub arm: LiveArm,
    max_body: usize,
    traffic: Option<Traffic>,
    /// One for each request that is taken, running or waiting. They bound the memory in use.
    places: Arc<Semaphore>,
    /// One for each running request, so that a race is not slowed by all that came after it.
    turns: Semaphore,
    /// Cancelled when the grace after a signal is over.
    pub closed: CancellationToken,
}

impl Server {
    pub fn new(arm: LiveArm, queue: usize, max_body: usize, traffic: Option<Traffic>) -> Self {
        Self {
            places: Arc::new(Semaphore::new(arm.concurrency() + queue)),
            turns: Semaphore::new(arm.concurrency()),
            closed: CancellationToken::new(),
            arm,
            max_body,
            traffic,
        }
    }
}

pub async fn complete(State(server): State<Arc<Server>>, body: Body) -> Result<Response, ApiError> {
    let Ok(place) = server.places.clone().try_acquire_owned() else {
        discard(body).await;
        return Err(ApiError::QueueFull);
    };
    let request = ClientRequest::read(body, server.max_body, server.arm.name()).await?;
    let envelope = Envelope::new(server.arm.name());
    let (is_streamed, include_usage) = (request.stream, request.include_usage);
    let (sender, mut events) = unbounded_channel();
    let logged_as = envelope.clone();
    // In a task of its own, so that a client that reads slowly holds no slot.
    tokio::spawn(async move {
        work(&server, request, &logged_as, sender).await;
        drop(place);
    });
    // The status line waits for the first event, so that a failure can still set it.
    match events.recv().await {
        None => Err(ApiError::Closing),
        Some(Event::End(Err(error))) => Err(error),
        Some(Event::End(Ok(reply))) if !is_streamed => {
            Ok(Json(response::whole(&envelope, &reply)).into_response())
        }
        Some(first) => Ok(response::streamed(envelope, include_usage, first, events)),
    }
}

/// Ends early when the client leaves, since that drops the receiver.
async fn work(
    server: &Server,
    request: ClientRequest,
    envelope: &Envelope,
    events: UnboundedSender<Event>,
) {
    let pieces = events.clone();
    let preview = Preview::new(move |piece| drop(pieces.send(Event::Piece(piece))));
    let problem = Problem {
        id: envelope.id.clone(),
        request: request.request,
        fields: Map::new(),
    };
    let outcome = tokio::select! {
        outcome = answer(server, &problem, request.stream.then_some(&preview)) => outcome,
        () = server.closed.cancelled() => Err(ApiError::Closing),
        () = events.closed() => return,
    };
    match &outcome {
        Ok(reply) => warnings(reply).for_each(console::warn),
        Err(error) if error.is_our_fault() => console::warn(error),
        Err(_) => {}
    }
    if let Some(traffic) = &server.traffic {
        traffic.record(envelope, &problem.request, &outcome);
    }
    let _ = events.send(Event::End(outcome));
}

async fn answer(
    server: &Server,
    problem: &Problem,
    preview: Option<&Preview>,
) -> Result<Reply, ApiError> {
    let _turn = server.turns.acquire().await;
    let reply = server
        .arm
        .answer(problem, preview)
        .await
        .map_err(ApiError::Upstream)?;
    match reply.ending {
        StopReason::TooLong => Err(ApiError::TooLong),
        StopReason::Malformed => Err(ApiError::Upstream(Failure::case(
            "the server could not parse the model's answer",
        ))),
        _ => Ok(reply),
    }
}
