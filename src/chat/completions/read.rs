//! The one reader of chat completions: whole or in chunks, from a server or from a log.

use serde_json::{Value, json};

use super::write::write_message;
use crate::chat::json::{as_text, first, is_set, items};
use crate::chat::message::{CALL_KEYS, calls_of, parts_of};
use crate::chat::{Completion, EventDecoder, StopReason, ToolCall, Unusable};

/// Why the body of a successful response gave no completion.
#[derive(Debug, PartialEq)]
pub enum BadBody {
    /// The body, or this one of its events, holds an error.
    Error(String),
    /// What came in place of a completion, in words.
    Malformed(&'static str),
    Unusable(Unusable),
}

impl From<Unusable> for BadBody {
    fn from(unusable: Unusable) -> Self {
        Self::Unusable(unusable)
    }
}

/// Reads either form, since a server may ignore `stream` or stream unasked.
pub fn read_body(body: &str) -> Result<Completion, BadBody> {
    let body = body.trim_start_matches('\u{feff}').trim_start();
    let mut reader = Reader::default();
    if body.starts_with(['{', '[']) {
        reader.add_json(body)?;
    } else {
        let mut is_done = false;
        for event in EventDecoder::all(body) {
            match event.trim() {
                "[DONE]" => is_done = true,
                chunk => reader.add_json(chunk)?,
            }
        }
        if reader.has_message && !is_done && reader.stop.is_none() {
            return Err(BadBody::Malformed("a stream that broke off"));
        }
    }
    Ok(reader.finish()?)
}

/// What one chunk of a stream adds to the reply.
pub fn read_chunk(chunk: &Value) -> Option<Completion> {
    let mut reader = Reader::default();
    reader.add(chunk).ok()?;
    Some(reader.completion)
}

/// The whole completion that a logged stream's chunks make. None for any other list.
pub fn assemble(chunks: &[Value]) -> Option<Value> {
    let mut whole = chunks
        .iter()
        .find(|it| it["choices"][0]["delta"].is_object())?
        .clone();
    let mut reader = Reader::default();
    let read = chunks.iter().try_for_each(|chunk| reader.add(chunk));
    let mut reasons = chunks
        .iter()
        .rev()
        .map(|it| &it["choices"][0]["finish_reason"]);
    let (message, stop) = match read {
        Ok(()) => (
            write_message(&reader.completion),
            reasons.find(|it| is_set(it)).cloned(),
        ),
        Err(unusable) => (json!({"content": [{"type": unusable.to_string()}]}), None),
    };
    whole["choices"] =
        json!([{"message": message, "finish_reason": stop.unwrap_or("aborted".into())}]);
    whole["usage"] = json!(
        chunks
            .iter()
            .map(|it| &it["usage"])
            .rfind(|it| it.is_object())
    );
    whole["error"] = json!(chunks.iter().find_map(error_in));
    Some(whole)
}

/// `stop_reason` is one that was logged beside it.
pub fn read_whole(completion: &Value, stop_reason: &Value) -> Result<Completion, Unusable> {
    if error_in(completion).is_some() {
        return Err(Unusable::Aborted);
    }
    let mut reader = Reader::default();
    reader.add(completion)?;
    reader.stop_for(stop_reason)?;
    reader.finish()
}

pub fn read_text(text: String, stop_reason: &Value) -> Result<Completion, Unusable> {
    let mut reader = Reader::default();
    reader.completion.text = text;
    reader.stop_for(stop_reason)?;
    reader.finish()
}

/// Reads an assistant message. Some loggers and APIs keep the stop reason inside it.
pub fn read_message(message: &Value, stop_reason: &Value) -> Result<Completion, Unusable> {
    let mut reader = Reader {
        stop: Some(StopReason::Finished),
        ..Reader::default()
    };
    reader.add_message(message, false)?;
    reader.stop_for(stop_in(message))?;
    reader.stop_for(stop_reason)?;
    reader.finish()
}

/// A completion's message and stop reason as they were written, for a preset's standard row.
pub fn first_choice(completion: &Value) -> Option<(&Value, &Value)> {
    choice_in(completion).map(|choice| (&choice["message"], stop_in(choice)))
}

/// The stop reason in a choice or a message. An SDK may log it in camel case.
fn stop_in(holder: &Value) -> &Value {
    // In a choice, vLLM's `stop_reason` is the token or the text that ended the answer.
    let of_message = holder.get("role").map_or("", |_| "stop_reason");
    first(holder, &["finish_reason", "finishReason", of_message])
}

/// Only one choice is ever judged, even where the request asked for more.
fn choice_in(completion: &Value) -> Option<&Value> {
    let mut choices = items(&completion["choices"]).iter();
    choices.find(|choice| choice["index"].as_u64().unwrap_or(0) == 0)
}

/// An answer of the user's own may have `choices` too, such as a quiz question.
pub fn is_completion(value: &Value) -> bool {
    let is_choice = |choice: &Value| {
        choice["message"].is_object()
            || is_set(&choice["finish_reason"]) && choice["text"].is_null()
    };
    value["object"] == "chat.completion"
        || value["object"] == "text_completion"
        || choice_in(value).is_some_and(is_choice)
}

pub fn is_reply_message(value: &Value) -> bool {
    let mut keys = ["content", "refusal"].iter().chain(&CALL_KEYS);
    value["role"] == "assistant" && keys.any(|key| value.get(key).is_some())
}

/// The error beside a completion's fields. OpenRouter may put it in the choice.
pub fn error_in(json: &Value) -> Option<&Value> {
    let places = [Some(json), choice_in(json)].into_iter().flatten();
    places.map(|it| &it["error"]).find(|error| is_set(error))
}

/// Adds up a whole completion or a stream's chunks. Servers differ in which fields they leave out
/// and which are null or empty, so all three mean the same.
#[derive(Default)]
struct Reader {
    completion: Completion,
    stop: Option<StopReason>,
    has_message: bool,
    announces_a_call: bool,
    /// The number under which a stream continues each of the tool calls.
    call_indices: Vec<Option<u64>>,
}

impl Reader {
    fn add_json(&mut self, text: &str) -> Result<(), BadBody> {
        let json: Value =
            serde_json::from_str(text).map_err(|_| BadBody::Malformed("broken JSON"))?;
        // Gemini wraps an error in a list.
        if !json.is_object() || error_in(&json).is_some() {
            return Err(BadBody::Error(text.to_owned()));
        }
        Ok(self.add(&json)?)
    }

    fn add(&mut self, json: &Value) -> Result<(), Unusable> {
        if let Some(model) = json["model"].as_str().filter(|model| !model.is_empty()) {
            self.completion.model = Some(model.to_owned());
        }
        let usage = &mut self.completion.usage;
        if let tokens @ Value::Object(_) = &json["usage"] {
            usage.prompt_tokens = tokens["prompt_tokens"].as_u64();
            usage.cached_tokens = tokens["prompt_tokens_details"]["cached_tokens"]
                .as_u64()
                .or(tokens["prompt_cache_hit_tokens"].as_u64())
                .filter(|it| *it > 0);
            // Gemini and xAI count hidden reasoning only in the total, and charge for it.
            let rest = tokens["total_tokens"]
                .as_u64()
                .zip(usage.prompt_tokens)
                .and_then(|(all, read)| all.checked_sub(read));
            usage.completion_tokens = tokens["completion_tokens"].as_u64().max(rest);
        }
        if let timings @ Value::Object(_) = &json["timings"] {
            usage.prefill_tokens = timings["prompt_n"].as_u64();
            usage.prefill_seconds = timings["prompt_ms"].as_f64().map(|ms| ms / 1e3);
            usage.decode_seconds = timings["predicted_ms"].as_f64().map(|ms| ms / 1e3);
        }
        self.add_choice(json)
    }

    fn add_choice(&mut self, json: &Value) -> Result<(), Unusable> {
        let Some(choice) = choice_in(json) else {
            return Ok(());
        };
        let scored = |token: &Value| {
            Some((
                token["token"].as_str()?.to_owned(),
                token["logprob"].as_f64()?,
            ))
        };
        let Completion {
            logprobs,
            alternatives,
            ..
        } = &mut self.completion;
        for token in items(&choice["logprobs"]["content"]) {
            if logprobs.is_empty() {
                *alternatives = items(&token["top_logprobs"])
                    .iter()
                    .filter_map(scored)
                    .collect();
            }
            logprobs.extend(scored(token));
        }
        match &choice["message"] {
            message @ Value::Object(_) => self.add_message(message, false)?,
            _ if choice["delta"].is_object() => self.add_message(&choice["delta"], true)?,
            // The older completions API has bare text.
            Value::Null if let Some(text) = choice["text"].as_str() => {
                self.add_message(&json!({"content": text}), true)?
            }
            Value::Null => {}
            _ => return Err(Unusable::UnknownPart("message".to_owned())),
        }
        self.stop_for(stop_in(choice))
    }

    fn add_message(&mut self, message: &Value, is_piece: bool) -> Result<(), Unusable> {
        self.has_message = true;
        for part in parts_of(message) {
            self.completion.add(part)?;
        }
        for written in calls_of(message).iter().filter(|call| !call.is_null()) {
            let call = ToolCall::read(written)?;
            let index = written["index"].as_u64();
            let mut begun = self
                .completion
                .tool_calls
                .iter_mut()
                .zip(&self.call_indices)
                .rev();
            let continued = begun.find(|(_, known)| match index {
                Some(_) => **known == index,
                None => call.name.is_empty(),
            });
            match continued.filter(|_| is_piece) {
                Some((begun, _)) => {
                    begun.arguments += &call.arguments;
                    if begun.name.is_empty() {
                        begun.name = call.name;
                    }
                }
                None => {
                    self.completion.tool_calls.push(call);
                    self.call_indices.push(index);
                }
            }
        }
        Ok(())
    }

    /// A later "stop" does not undo a reason that told of something amiss.
    fn stop_for(&mut self, reason: &Value) -> Result<(), Unusable> {
        let written = as_text(reason);
        self.announces_a_call |= StopReason::announces_a_call(&written);
        let reason = StopReason::read(&written)?;
        if self.stop.is_none_or(|stop| stop == StopReason::Finished) {
            self.stop = reason.or(self.stop);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Completion, Unusable> {
        let completion = &mut self.completion;
        completion.stop = match completion.refusal.is_empty() {
            true => self.stop.unwrap_or_default(),
            false => StopReason::Declined,
        };
        if self.announces_a_call && completion.tool_calls.is_empty() {
            return Err(Unusable::LostCall);
        }
        let is_finished = completion.stop == StopReason::Finished;
        if is_finished
            && completion
                .tool_calls
                .iter()
                .any(|call| call.name.is_empty())
        {
            return Err(Unusable::UnknownToolCall("unnamed".to_owned()));
        }
        // A model may say nothing, but then the server says why it stopped.
        let is_explained = self.has_message && self.stop.is_some() || !is_finished;
        match completion.has_answer() || completion.reasoning.is_some() || is_explained {
            true => Ok(self.completion),
            false => Err(Unusable::Missing),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::read_logged;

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
            r#"data: {"choices": [{"delta": {"content": "a"}, "finish_reason": ""}]}"#,
        ] {
            assert!(read_body(body).is_err(), "{body}");
        }
    }

    #[test]
    fn the_older_completions_api_has_its_answer_as_bare_text() {
        let body = json!({"object": "text_completion", "choices": [{"text": "a", "finish_reason": "stop"}]});
        assert_eq!(read_body(&body.to_string()).unwrap().text, "a");
        assert_eq!(read_logged(&body, &Value::Null).unwrap().text, "a");
    }

    #[test]
    fn a_stream_is_joined() {
        let call =
            |index, function| json!({"tool_calls": [{"index": index, "function": function}]});
        let deltas = [
            json!({"role": "assistant", "content": null}),
            json!({"content": "He"}),
            json!({"content": "llo"}),
            call(1, json!({"name": "f", "arguments": "{\"a\""})),
            call(2, json!({"name": "g", "arguments": ""})),
            call(1, json!({"arguments": ":1}"})),
        ];
        let mut body = String::from(": a comment\r\n\r\n");
        for delta in deltas {
            body += &format!("data: {}\r\n\r\n", json!({"choices": [{"delta": delta}]}));
        }
        body += r#"data: {"choices": [], "usage": {"prompt_tokens": 7}, "timings": {"prompt_ms": 250}}"#;
        let read = read_body(&format!("{body}\n\ndata: [DONE]")).unwrap();
        assert_eq!(
            ToolCall::after(&read.text, &read.tool_calls),
            "Hello\nf({\"a\":1})\ng()"
        );
        assert_eq!(read.usage.prompt_tokens, Some(7));
        assert_eq!(read.usage.prefill_seconds, Some(0.25));
    }

    #[test]
    fn json_that_is_no_chat_message_is_the_answer_itself() {
        for own in [
            json!({"choices": [{"text": "a", "finish_reason": "none"}, {"text": "b"}]}),
            json!({"role": "assistant", "salary": 1}),
            json!({"role": "manager", "content": "a"}),
            json!({"error": "no total on this invoice"}),
            json!({"error": {"code": "NO_TOTAL", "message": "The page is blank"}}),
            json!({"error": "rate limit", "team": "platform"}),
            json!({"code": 404, "message": "Not found"}),
            json!([{"type": "fruit"}]),
        ] {
            for logged in [own.to_string().into(), own.clone()] {
                assert_eq!(
                    read_logged(&logged, &Value::Null).unwrap().text,
                    own.to_string()
                );
            }
        }
    }
}
