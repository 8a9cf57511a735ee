//! A reply as OpenAI words it, whole or in chunks.

use serde_json::{Map, Value, json};

use crate::records::{Reply, StopReason, Trace};

/// What a completion and all its chunks have in common.
#[derive(Clone)]
pub struct Envelope {
    pub id: String,
    pub model: String,
    pub arrived: jiff::Timestamp,
}

impl Envelope {
    pub fn new(model: &str) -> Self {
        Self {
            id: format!("chatcmpl-{:032x}", rand::random::<u128>()),
            model: model.to_owned(),
            arrived: jiff::Timestamp::now(),
        }
    }

    pub fn completion(&self, reply: &Reply) -> Value {
        let mut message = json!({"role": "assistant", "content": reply.text, "refusal": null});
        if let Some(reasoning) = &reply.reasoning {
            message["reasoning_content"] = json!(reasoning);
        }
        if !reply.tool_calls.is_empty() {
            message["tool_calls"] = self.tool_calls(reply).into();
            if reply.text.is_empty() {
                message["content"] = Value::Null;
            }
        }
        let choice = json!({
            "index": 0,
            "message": message,
            "logprobs": logprobs(reply),
            "finish_reason": finish_reason(reply),
        });
        let mut completion = self.wrap("chat.completion", vec![choice]);
        completion.insert("usage".to_owned(), usage(reply));
        completion.extend(extras(reply));
        completion.into()
    }

    pub fn chunk(&self, delta: Value) -> Value {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": null});
        self.wrap(CHUNK, vec![choice]).into()
    }

    /// The chunks that follow a reply's text.
    pub fn last_chunks(&self, reply: &Reply, include_usage: bool) -> Vec<Value> {
        let mut chunks = Vec::new();
        for (index, mut call) in self.tool_calls(reply).into_iter().enumerate() {
            call["index"] = index.into();
            chunks.push(self.chunk(json!({"tool_calls": [call]})));
        }
        let choice = json!({
            "index": 0,
            "delta": {},
            "logprobs": logprobs(reply),
            "finish_reason": finish_reason(reply),
        });
        let mut end = self.wrap(CHUNK, vec![choice]);
        end.extend(extras(reply));
        chunks.push(end.into());
        if include_usage {
            let mut totals = self.wrap(CHUNK, Vec::new());
            totals.insert("usage".to_owned(), usage(reply));
            totals.extend(extras(reply));
            chunks.push(totals.into());
        }
        chunks
    }

    fn wrap(&self, object: &str, choices: Vec<Value>) -> Map<String, Value> {
        let fields = [
            ("id", json!(self.id)),
            ("object", json!(object)),
            ("created", json!(self.arrived.as_second())),
            ("model", json!(self.model)),
            ("choices", choices.into()),
        ];
        Map::from_iter(fields.map(|(name, value)| (name.to_owned(), value)))
    }

    fn tool_calls(&self, reply: &Reply) -> Vec<Value> {
        // OpenAI takes ids of up to 40 characters back.
        let unique = &self.id[self.id.len() - 24..];
        let calls = reply.tool_calls.iter().enumerate();
        let call = |(index, call)| json!({"id": format!("call_{unique}{index}"), "type": "function", "function": call});
        calls.map(call).collect()
    }
}

const CHUNK: &str = "chat.completion.chunk";

fn finish_reason(reply: &Reply) -> &'static str {
    match reply.ending {
        StopReason::CutOff | StopReason::TooLong => "length",
        StopReason::Declined => "content_filter",
        StopReason::Finished if reply.tool_calls.is_empty() => "stop",
        StopReason::Finished => "tool_calls",
    }
}

/// Over every call behind the reply. Null where a server gave no counts.
fn usage(reply: &Reply) -> Value {
    match (reply.usage.prompt_tokens, reply.usage.completion_tokens) {
        (Some(prompt), Some(completion)) => json!({
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt.saturating_add(completion),
        }),
        _ => Value::Null,
    }
}

/// Alternatives are kept for the first token only.
fn logprobs(reply: &Reply) -> Value {
    let entry = |(token, logprob): &(String, f64)| json!({"token": token, "logprob": logprob, "bytes": null});
    let mut content: Vec<Value> = reply.logprobs.iter().map(entry).collect();
    let mut alternatives: Vec<Value> = reply.alternatives.iter().map(entry).collect();
    for token in &mut content {
        token["top_logprobs"] = std::mem::take(&mut alternatives).into();
    }
    match content.is_empty() {
        true => Value::Null,
        false => json!({"content": content}),
    }
}

/// `merge` where a race gave the answer, and `cascade` for a cascade.
fn extras(reply: &Reply) -> Map<String, Value> {
    let mut extras = Map::new();
    if is_from_a_race(reply) {
        let usage = &reply.usage;
        let merge = json!({
            "judge_confidence": reply.confidence,
            "calls": usage.calls,
            "seconds": usage.latency,
        });
        extras.insert("merge".to_owned(), merge);
    }
    if let Some(stage) = reply.stage {
        let cascade = json!({"stage": stage, "answered_by": reply.answered_by});
        extras.insert("cascade".to_owned(), cascade);
    }
    extras
}

fn is_from_a_race(reply: &Reply) -> bool {
    match reply.trace.as_deref() {
        Some(Trace::Cascade { first, then }) => {
            is_from_a_race(&then.as_ref().unwrap_or(first).reply)
        }
        trace => trace.is_some(),
    }
}
