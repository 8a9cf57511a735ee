//! A reply on its way to the client, whole or as server-sent events.

use std::convert::Infallible;

use axum::response::{IntoResponse, Response, Sse, sse};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::error::ApiError;
use crate::chat::Completion;
use crate::chat::completions::Envelope;
use crate::records::{Reply, Trace};

/// What the work on a request tells the connection.
pub enum Event {
    /// Text or reasoning that is certain to begin the answer.
    Piece(Reply),
    End(Result<Reply, ApiError>),
}

pub fn whole(envelope: &Envelope, reply: &Reply) -> Value {
    with_extras(envelope.whole(&completion(envelope, reply)), reply)
}

pub fn streamed(
    envelope: Envelope,
    include_usage: bool,
    first: Event,
    mut rest: UnboundedReceiver<Event>,
) -> Response {
    let opening = envelope.first_chunk().to_string();
    let mut writer = StreamWriter {
        envelope,
        include_usage,
        text: String::new(),
        reasoning: String::new(),
    };
    let events = stream::iter([first]).chain(stream::poll_fn(move |cx| rest.poll_recv(cx)));
    let data = events.flat_map(move |event| stream::iter(writer.write(event)));
    let frame = |data| Ok::<_, Infallible>(sse::Event::default().data(data));
    Sse::new(stream::iter([opening]).chain(data).map(frame)).into_response()
}

struct StreamWriter {
    envelope: Envelope,
    include_usage: bool,
    /// The text and the reasoning that have been sent.
    text: String,
    reasoning: String,
}

impl StreamWriter {
    /// The data of each server-sent event that this one calls for.
    fn write(&mut self, event: Event) -> Vec<String> {
        let (chunks, last) = match event {
            Event::Piece(piece) => {
                let reasoning = piece.reasoning.unwrap_or_default();
                self.text += &piece.text;
                self.reasoning += &reasoning;
                (self.envelope.text_chunks(&reasoning, &piece.text), None)
            }
            Event::End(outcome) => match outcome.and_then(|reply| self.remainder(&reply)) {
                Ok(chunks) => (chunks, Some("[DONE]".to_owned())),
                Err(error) => (vec![error.json()], None),
            },
        };
        chunks.iter().map(Value::to_string).chain(last).collect()
    }

    /// After a retry, the reply may not begin with what was sent.
    fn remainder(&self, reply: &Reply) -> Result<Vec<Value>, ApiError> {
        let reasoning = reply.reasoning.as_deref().unwrap_or_default();
        let reasoning = reasoning.strip_prefix(&self.reasoning);
        let unsent = reasoning.zip(reply.text.strip_prefix(&self.text));
        let (reasoning, text) = unsent.ok_or(ApiError::BrokeOff)?;
        let completion = completion(&self.envelope, reply);
        let mut chunks = self.envelope.text_chunks(reasoning, text);
        chunks.extend(self.envelope.call_chunks(&completion.tool_calls));
        let last = self.envelope.last_chunks(&completion, self.include_usage);
        chunks.extend(last.into_iter().map(|chunk| with_extras(chunk, reply)));
        Ok(chunks)
    }
}

/// Gives the tool calls ids of our own, since some servers give none.
fn completion(envelope: &Envelope, reply: &Reply) -> Completion {
    let mut completion = reply.to_completion();
    // OpenAI takes ids of up to 40 characters back.
    let unique = &envelope.id[envelope.id.len() - 24..];
    for (index, call) in completion.tool_calls.iter_mut().enumerate() {
        call.id = Some(format!("call_{unique}{index}"));
    }
    completion
}

/// Adds `merge` where a race gave the answer, and `cascade` for a cascade.
fn with_extras(mut json: Value, reply: &Reply) -> Value {
    if is_from_a_race(reply) {
        let (calls, seconds) = (reply.usage.calls, reply.usage.latency);
        json["merge"] =
            json!({"judge_confidence": reply.confidence, "calls": calls, "seconds": seconds});
    }
    if let Some(stage) = reply.stage {
        json["cascade"] = json!({"stage": stage, "answered_by": reply.answered_by});
    }
    json
}

fn is_from_a_race(reply: &Reply) -> bool {
    match reply.trace.as_deref() {
        Some(Trace::Cascade { first, then }) => {
            is_from_a_race(&then.as_ref().unwrap_or(first).reply)
        }
        trace => trace.is_some(),
    }
}
