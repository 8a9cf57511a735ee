//! The one writer of chat completions, whole or in chunks.

use serde_json::{Value, json};

use crate::chat::{Completion, StopReason, ToolCall, Usage};

const CHUNK: &str = "chat.completion.chunk";

/// What a completion and all its chunks have in common.
#[derive(Clone)]
pub struct Envelope {
    pub id: String,
    pub model: String,
    pub created: jiff::Timestamp,
}

impl Envelope {
    pub fn new(model: &str) -> Self {
        Self {
            id: format!("chatcmpl-{:032x}", rand::random::<u128>()),
            model: model.to_owned(),
            created: jiff::Timestamp::now(),
        }
    }

    pub fn whole(&self, completion: &Completion) -> Value {
        let mut message = write_message(completion);
        // Strict clients want the field even where it is null.
        message["refusal"] = message["refusal"].take();
        let mut whole = self.wrap(
            "chat.completion",
            vec![last_choice("message", message, completion)],
        );
        whole["usage"] = usage(&completion.usage);
        whole
    }

    pub fn first_chunk(&self) -> Value {
        self.chunk(json!({"role": "assistant", "content": ""}))
    }

    /// A chunk for each of the two that is not empty.
    pub fn text_chunks(&self, reasoning: &str, text: &str) -> Vec<Value> {
        let fields = [("reasoning_content", reasoning), ("content", text)].into_iter();
        let fields = fields.filter(|(_, text)| !text.is_empty());
        fields
            .map(|(field, text)| self.chunk(json!({field: text})))
            .collect()
    }

    pub fn call_chunks(&self, calls: &[ToolCall]) -> Vec<Value> {
        let chunk = |(index, call): (usize, &ToolCall)| {
            let mut call = call.write();
            call["index"] = index.into();
            self.chunk(json!({"tool_calls": [call]}))
        };
        calls.iter().enumerate().map(chunk).collect()
    }

    /// The chunk with the stop reason, and the one with the token counts if the client asked for it.
    pub fn last_chunks(&self, completion: &Completion, include_usage: bool) -> Vec<Value> {
        let mut chunks = vec![self.wrap(CHUNK, vec![last_choice("delta", json!({}), completion)])];
        if include_usage {
            let mut totals = self.wrap(CHUNK, Vec::new());
            totals["usage"] = usage(&completion.usage);
            chunks.push(totals);
        }
        chunks
    }

    fn chunk(&self, delta: Value) -> Value {
        self.wrap(
            CHUNK,
            vec![json!({"index": 0, "delta": delta, "finish_reason": null})],
        )
    }

    fn wrap(&self, object: &str, choices: Vec<Value>) -> Value {
        let created = self.created.as_second();
        json!({"id": self.id, "object": object, "created": created, "model": self.model, "choices": choices})
    }
}

/// The assistant message, with only the fields that it needs.
pub fn write_message(completion: &Completion) -> Value {
    let Completion {
        text,
        refusal,
        reasoning,
        tool_calls,
        ..
    } = completion;
    let content = Some(text).filter(|text| !text.is_empty() || !completion.has_answer());
    let mut message = json!({"role": "assistant", "content": content});
    if !refusal.is_empty() {
        message["refusal"] = json!(refusal);
    }
    if reasoning.is_some() {
        message["reasoning_content"] = json!(reasoning);
    }
    if !tool_calls.is_empty() {
        message["tool_calls"] = tool_calls.iter().map(ToolCall::write).collect();
    }
    message
}

fn last_choice(field: &str, message: Value, completion: &Completion) -> Value {
    let reason = match completion.stop {
        StopReason::CutOff | StopReason::TooLong | StopReason::Malformed => "length",
        StopReason::Declined => "content_filter",
        StopReason::Finished if completion.tool_calls.is_empty() => "stop",
        StopReason::Finished => "tool_calls",
    };
    json!({"index": 0, field: message, "logprobs": logprobs(completion), "finish_reason": reason})
}

/// Null where a count is not known.
fn usage(usage: &Usage) -> Value {
    let counts = usage.prompt_tokens.zip(usage.completion_tokens);
    json!(counts.map(|(prompt, completion)| json!({
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt.saturating_add(completion),
    })))
}

/// Alternatives are kept for the first token only.
fn logprobs(completion: &Completion) -> Value {
    let entry = |(token, logprob): &(String, f64)| json!({"token": token, "logprob": logprob, "bytes": null});
    let mut content: Vec<Value> = completion.logprobs.iter().map(entry).collect();
    let mut alternatives: Vec<Value> = completion.alternatives.iter().map(entry).collect();
    for token in &mut content {
        token["top_logprobs"] = std::mem::take(&mut alternatives).into();
    }
    json!((!content.is_empty()).then(|| json!({"content": content})))
}
