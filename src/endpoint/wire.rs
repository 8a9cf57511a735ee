//! Chat completions as servers send them, whole or as a stream of events.

use serde::Deserialize;
use serde_json::Value;

use crate::records::{Reply, StopReason, ToolCall, as_text, text_parts};

/// A reply, and the name that the server gave its model in it.
#[derive(Debug, Default, PartialEq)]
pub struct Completion {
    pub reply: Reply,
    pub model: Option<String>,
}

/// Why a 200 held no completion.
#[derive(Debug, PartialEq)]
pub enum Unread<'a> {
    /// This JSON holds an error.
    Error(&'a str),
    Malformed(&'static str),
}

/// A whole reply or one event. Servers differ in which fields they leave out and which are null.
#[derive(Deserialize)]
struct Part {
    model: Option<String>,
    choices: Option<Vec<Choice>>,
    usage: Option<Tokens>,
    timings: Option<Timings>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    index: Option<u64>,
    message: Option<Message>,
    delta: Option<Message>,
    finish_reason: Option<String>,
    logprobs: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<Value>,
    reasoning: Option<Value>,
    reasoning_content: Option<Value>,
    refusal: Option<String>,
    tool_calls: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct Tokens {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct Timings {
    prompt_n: Option<u64>,
    prompt_ms: Option<f64>,
    predicted_ms: Option<f64>,
}

/// Reads either form, since a server may ignore `stream` or stream unasked.
pub fn read_completion(body: &str) -> Result<Completion, Unread<'_>> {
    let body = body.trim_start_matches('\u{feff}').trim_start();
    let mut draft = Draft::default();
    if body.starts_with(['{', '[']) {
        draft.add(body)?;
        return draft.finish();
    }
    let events = body.lines().filter_map(|line| line.strip_prefix("data:"));
    let mut ended = false;
    for event in events.map(str::trim).filter(|event| !event.is_empty()) {
        match event {
            "[DONE]" => ended = true,
            _ => draft.add(event)?,
        }
    }
    if draft.has_message && !ended && draft.finish_reason.is_none() {
        return Err(Unread::Malformed("a stream that broke off"));
    }
    draft.finish()
}

/// What one event of a stream adds to the reply.
pub fn read_event(json: &str) -> Option<Reply> {
    let mut draft = Draft::default();
    draft.add(json).ok()?;
    Some(draft.completion.reply)
}

#[derive(Default)]
struct Draft {
    completion: Completion,
    finish_reason: Option<String>,
    has_message: bool,
    refused: bool,
}

impl Draft {
    fn add<'a>(&mut self, json: &'a str) -> Result<(), Unread<'a>> {
        let part: Part = match serde_json::from_str(json) {
            Ok(part) => part,
            Err(error) if error.is_data() => return Err(Unread::Error(json)),
            Err(_) => return Err(Unread::Malformed("broken JSON")),
        };
        let mut choices = part.choices.into_iter().flatten();
        let first = choices.find(|choice| choice.index.unwrap_or(0) == 0);
        if part.error.is_some() || first.as_ref().is_some_and(|choice| choice.error.is_some()) {
            return Err(Unread::Error(json));
        }
        if let Some(model) = part.model.filter(|model| !model.is_empty()) {
            self.completion.model = Some(model);
        }
        let usage = &mut self.completion.reply.usage;
        if let Some(tokens) = part.usage {
            usage.prompt_tokens = tokens.prompt_tokens;
            usage.completion_tokens = tokens.completion_tokens;
        }
        if let Some(timings) = part.timings {
            usage.prefill_tokens = timings.prompt_n;
            usage.prefill_seconds = timings.prompt_ms.map(|ms| ms / 1e3);
            usage.decode_seconds = timings.predicted_ms.map(|ms| ms / 1e3);
        }
        if let Some(choice) = first {
            self.add_choice(choice);
        }
        Ok(())
    }

    fn add_choice(&mut self, choice: Choice) {
        if choice.finish_reason.is_some() {
            self.finish_reason = choice.finish_reason;
        }
        let reply = &mut self.completion.reply;
        let tokens = choice.logprobs.as_ref().map(|all| &all["content"]);
        for token in tokens.and_then(Value::as_array).into_iter().flatten() {
            if reply.logprobs.is_empty() {
                let likeliest = token["top_logprobs"].as_array().into_iter().flatten();
                reply.alternatives = likeliest.filter_map(logprob_of).collect();
            }
            reply.logprobs.extend(logprob_of(token));
        }
        let is_delta = choice.message.is_none();
        let Some(message) = choice.message.or(choice.delta) else {
            return;
        };
        self.has_message = true;
        reply.text += &text_of(message.content);
        let reasoning = text_of(message.reasoning_content.or(message.reasoning));
        if !reasoning.is_empty() {
            *reply.reasoning.get_or_insert_default() += &reasoning;
        }
        if let Some(refusal) = message.refusal.filter(|refusal| !refusal.is_empty()) {
            self.refused = true;
            reply.text += &refusal;
        }
        for call in message.tool_calls.into_iter().flatten() {
            add_tool_call(&mut reply.tool_calls, &call, is_delta);
        }
    }

    fn finish(mut self) -> Result<Completion, Unread<'static>> {
        let reason = self.finish_reason.as_deref().map(str::to_lowercase);
        let reply = &mut self.completion.reply;
        reply.ending = match reason.as_deref() {
            _ if self.refused => StopReason::Declined,
            Some("length" | "max_tokens" | "model_length") => StopReason::CutOff,
            Some("error" | "abort") => return Err(Unread::Malformed("an aborted answer")),
            Some(reason) if is_a_block(reason) => StopReason::Declined,
            _ => StopReason::Finished,
        };
        let is_empty =
            reply.text.is_empty() && reply.tool_calls.is_empty() && reply.reasoning.is_none();
        // A model may say nothing, but then the server says why it stopped.
        let is_explained =
            self.has_message && reason.is_some() || reply.ending != StopReason::Finished;
        if is_empty && !is_explained {
            return Err(Unread::Malformed("no answer"));
        }
        Ok(self.completion)
    }
}

fn logprob_of(token: &Value) -> Option<(String, f64)> {
    Some((
        token["token"].as_str()?.to_owned(),
        token["logprob"].as_f64()?,
    ))
}

fn is_a_block(finish_reason: &str) -> bool {
    let signs = [
        "content_filter",
        "refusal",
        "safety",
        "recitation",
        "prohibited",
        "blocklist",
        "spii",
    ];
    signs.iter().any(|sign| finish_reason.contains(sign))
}

fn text_of(content: Option<Value>) -> String {
    content.iter().flat_map(text_parts).collect()
}

fn add_tool_call(calls: &mut Vec<ToolCall>, call: &Value, is_delta: bool) {
    let name = call["function"]["name"].as_str().unwrap_or_default();
    let arguments = as_text(&call["function"]["arguments"]);
    let index = match call["index"].as_u64() {
        Some(index) if is_delta => index as usize,
        None if is_delta && name.is_empty() => calls.len().saturating_sub(1),
        _ => calls.len(),
    };
    match calls.get_mut(index) {
        Some(begun) => begun.arguments += &arguments,
        None => calls.push(ToolCall {
            name: name.to_owned(),
            arguments,
        }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(message: Value, reason: &str) -> Reply {
        let body = json!({"choices": [{"message": message, "finish_reason": reason}]});
        read_completion(&body.to_string()).unwrap().reply
    }

    #[test]
    fn null_fields_and_reasoning_apart() {
        let message =
            json!({"content": null, "reasoning": "hm", "tool_calls": [], "refusal": null});
        let reply = read(message, "length");
        assert_eq!(reply.text, "");
        assert_eq!(reply.reasoning.as_deref(), Some("hm"));
        assert_eq!(reply.ending, StopReason::CutOff);
    }

    #[test]
    fn refusals_and_filters_are_declined() {
        assert_eq!(
            read(json!({"refusal": "No."}), "stop").ending,
            StopReason::Declined
        );
        assert_eq!(
            read(json!(null), "content_filter").ending,
            StopReason::Declined
        );
        assert_eq!(
            read(json!({}), "PROHIBITED_CONTENT").ending,
            StopReason::Declined
        );
    }

    #[test]
    fn a_body_without_an_answer_is_never_an_empty_answer() {
        for body in [
            "",
            "<html>Bad gateway</html>",
            "{}",
            r#"{"choices": []}"#,
            r#"{"choices": [{"message": {"content": null}}]}"#,
            r#"{"choices": [{"message": {"content": "a"}, "finish_reason": "error"}]}"#,
            r#"{"choices": [{"message": {"content": "a"#,
            r#"[{"error": {"code": 500}}]"#,
            r#"data: {"choices": [{"delta": {"content": "a"}}]}"#,
        ] {
            assert!(read_completion(body).is_err(), "{body}");
        }
        assert_eq!(
            read(json!({"content": ""}), "stop").ending,
            StopReason::Finished
        );
    }

    #[test]
    fn a_stream_is_joined() {
        let call = |function| json!({"tool_calls": [{"index": 0, "function": function}]});
        let deltas = [
            json!({"role": "assistant", "content": null}),
            json!({"content": "He"}),
            json!({"content": "llo"}),
            call(json!({"name": "f", "arguments": "{\"a\""})),
            call(json!({"arguments": ":1}"})),
        ];
        let mut body = String::from(": a comment\r\n\r\n");
        for delta in deltas {
            body += &format!("data: {}\r\n\r\n", json!({"choices": [{"delta": delta}]}));
        }
        body += r#"data: {"choices": [], "usage": {"prompt_tokens": 7}, "timings": {"prompt_ms": 250}}"#;
        let reply = read_completion(&format!("{body}\n\ndata: [DONE]\n\n"))
            .unwrap()
            .reply;
        assert_eq!(reply.text, "Hello");
        assert_eq!(reply.tool_calls[0].arguments, r#"{"a":1}"#);
        assert_eq!(reply.usage.prompt_tokens, Some(7));
        assert_eq!(reply.usage.prefill_seconds, Some(0.25));
    }
}
