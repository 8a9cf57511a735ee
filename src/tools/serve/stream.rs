//! A reply as server-sent events.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::chat::Event;
use super::completion::Envelope;
use super::refusal::Refusal;
use crate::records::Reply;

pub fn respond(
    envelope: Envelope,
    include_usage: bool,
    first: Event,
    mut rest: UnboundedReceiver<Event>,
) -> Response {
    let opening = framed(&[envelope.chunk(json!({"role": "assistant", "content": ""}))]);
    let mut writer = Writer {
        envelope,
        include_usage,
        text: String::new(),
        reasoning: String::new(),
    };
    let events = stream::iter([first]).chain(stream::poll_fn(move |cx| rest.poll_recv(cx)));
    let frames = stream::iter([opening]).chain(events.map(move |event| writer.write(event)));
    let headers = [
        (CONTENT_TYPE, "text/event-stream"),
        (CACHE_CONTROL, "no-cache"),
    ];
    (headers, Body::from_stream(frames.map(Ok::<_, Infallible>))).into_response()
}

struct Writer {
    envelope: Envelope,
    include_usage: bool,
    /// What has been sent.
    text: String,
    reasoning: String,
}

impl Writer {
    fn write(&mut self, event: Event) -> String {
        let chunks = match event {
            Event::Piece(piece) => {
                let reasoning = piece.reasoning.unwrap_or_default();
                self.text += &piece.text;
                self.reasoning += &reasoning;
                return framed(&self.deltas(&reasoning, &piece.text));
            }
            Event::End(outcome) => outcome.and_then(|reply| self.remainder(&reply)),
        };
        match chunks {
            Ok(chunks) => framed(&chunks) + "data: [DONE]\n\n",
            Err(refusal) => framed(&[refusal.json()]),
        }
    }

    /// After a retry, the reply may not begin with what was sent.
    fn remainder(&self, reply: &Reply) -> Result<Vec<Value>, Refusal> {
        let reasoning = reply.reasoning.as_deref().unwrap_or_default();
        let reasoning = reasoning.strip_prefix(&self.reasoning);
        let unsent = reasoning.zip(reply.text.strip_prefix(&self.text));
        let (reasoning, text) = unsent.ok_or_else(Refusal::broke_off)?;
        let mut chunks = self.deltas(reasoning, text);
        chunks.extend(self.envelope.last_chunks(reply, self.include_usage));
        Ok(chunks)
    }

    fn deltas(&self, reasoning: &str, text: &str) -> Vec<Value> {
        [("reasoning_content", reasoning), ("content", text)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(field, text)| self.envelope.chunk(json!({field: text})))
            .collect()
    }
}

fn framed(chunks: &[Value]) -> String {
    let frames = chunks.iter().map(|chunk| format!("data: {chunk}\n\n"));
    frames.collect()
}
