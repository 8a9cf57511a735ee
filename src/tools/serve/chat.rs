//! `POST /v1/chat/completions`.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde_json::Map;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::Server;
use super::refusal::Refusal;
use super::request::{ClientRequest, discard};
use super::response::{self, Event};
use crate::chat::completions::Envelope;
use crate::endpoint::Preview;
use crate::records::{Reply, StopReason};
use crate::tools::ask::{Problem, warnings};
use crate::util::console;

pub async fn complete(State(server): State<Arc<Server>>, body: Body) -> Result<Response, Refusal> {
    let Ok(place) = server.places.clone().try_acquire_owned() else {
        discard(body).await;
        return Err(Refusal::queue_full());
    };
    let request = ClientRequest::read(body, server.options.max_body, server.arm.name()).await?;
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
        None => Err(Refusal::closing()),
        Some(Event::End(Err(refusal))) => Err(refusal),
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
        () = server.closed.cancelled() => Err(Refusal::closing()),
        () = events.closed() => return,
    };
    match &outcome {
        Ok(reply) => warnings(reply).for_each(console::warn),
        Err(refusal) if refusal.is_our_fault() => console::warn(&refusal.message),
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
) -> Result<Reply, Refusal> {
    let _turn = server.turns.acquire().await;
    let reply = server.arm.answer(problem, preview).await?;
    match reply.ending {
        StopReason::TooLong => Err(Refusal::too_long()),
        _ => Ok(reply),
    }
}
