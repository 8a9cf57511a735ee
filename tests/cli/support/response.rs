//! What the fake server's script returns.

use std::time::Duration;

use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    body: Body,
    /// The connection closes after this share of the reply's bytes.
    cut_at: Option<f64>,
    pub(super) delay: Duration,
}

#[derive(Debug, Clone)]
enum Body {
    /// It names the model that was asked for, and is streamed if the request says so.
    Completion(Value),
    Raw(String),
}

impl Response {
    /// A finished answer of 5 tokens, to a prompt of 10.
    pub fn text(text: impl Into<String>) -> Self {
        Self::message(json!({"role": "assistant", "content": text.into()}))
    }

    pub fn tool_call(name: &str, arguments: &str) -> Self {
        let function = json!({"name": name, "arguments": arguments});
        let call = json!({"id": "call_1", "type": "function", "function": function});
        Self::message(json!({"role": "assistant", "content": null, "tool_calls": [call]}))
            .finish("tool_calls")
    }

    /// A completion with this assistant message.
    pub fn message(message: Value) -> Self {
        let completion = json!({
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5},
        });
        Self::new(200, Body::Completion(completion))
    }

    /// An error in OpenAI's shape.
    pub fn status(status: u16, message: &str) -> Self {
        Self::json(status, json!({"error": {"message": message}}))
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::raw(status, body.to_string())
    }

    pub fn raw(status: u16, body: impl Into<String>) -> Self {
        Self::new(status, Body::Raw(body.into()))
    }

    /// Closes the connection without a byte.
    pub fn hang_up() -> Self {
        Self::raw(200, "").cut_at(0.0)
    }

    pub fn cut_at(mut self, share: f64) -> Self {
        self.cut_at = Some(share);
        self
    }

    pub fn finish(self, reason: &str) -> Self {
        self.edit(|completion| completion["choices"][0]["finish_reason"] = json!(reason))
    }

    pub fn tokens(self, prompt: u64, completion: u64) -> Self {
        let usage = json!({"prompt_tokens": prompt, "completion_tokens": completion});
        self.edit(|completion| completion["usage"] = usage)
    }

    /// Names this model in place of the one that was asked for.
    pub fn model(self, model: &str) -> Self {
        self.edit(|completion| completion["model"] = json!(model))
    }

    /// Changes the completion's JSON.
    pub fn edit(mut self, change: impl FnOnce(&mut Value)) -> Self {
        match &mut self.body {
            Body::Completion(completion) => change(completion),
            Body::Raw(_) => panic!("only a completion can be edited"),
        }
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn after_ms(mut self, milliseconds: u64) -> Self {
        self.delay = Duration::from_millis(milliseconds);
        self
    }

    fn new(status: u16, body: Body) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body,
            cut_at: None,
            delay: Duration::ZERO,
        }
    }

    /// The bytes to send, and whether the connection stays open after them.
    pub(super) fn on_the_wire(self, request: &Value) -> (Vec<u8>, bool) {
        let (kind, body) = match self.body {
            Body::Raw(text) => ("application/json", text),
            Body::Completion(mut completion) => {
                if completion.get("model").is_none() {
                    completion["model"] = request["model"].clone();
                }
                if request["stream"] == true {
                    ("text/event-stream", events(&completion))
                } else {
                    ("application/json", completion.to_string())
                }
            }
        };
        let mut text = format!(
            "HTTP/1.1 {} Scripted\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n",
            self.status,
            body.len()
        );
        for (name, value) in &self.headers {
            text += &format!("{name}: {value}\r\n");
        }
        let mut bytes = format!("{text}\r\n{body}").into_bytes();
        if let Some(share) = self.cut_at {
            bytes.truncate((bytes.len() as f64 * share) as usize);
        }
        (bytes, self.cut_at.is_none())
    }
}

fn events(completion: &Value) -> String {
    let (model, choice) = (&completion["model"], &completion["choices"][0]);
    let end = json!({"delta": {}, "finish_reason": choice["finish_reason"]});
    let chunks = [
        json!({"model": model, "choices": [{"delta": choice["message"]}]}),
        json!({"model": model, "choices": [end]}),
        json!({"model": model, "choices": [], "usage": completion["usage"]}),
    ];
    let events: Vec<String> = chunks.iter().map(|c| format!("data: {c}\n\n")).collect();
    events.concat() + "data: [DONE]\n\n"
}
