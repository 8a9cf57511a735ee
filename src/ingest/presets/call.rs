//! One call as a layout gives it, and the standard row that is made of it.

use serde_json::{Map, Value};

use super::damage::marked_damage;
use super::messages::{self, LoggedAnswer};
use super::parameters;
use super::values::{count, decoded, first, is_filled, is_set, label, time};
use crate::chat::gap::{FAILED, LOST_CALL, NO_HISTORY, NO_PROMPT, UNKNOWN_PROMPT};
use crate::chat::json::plain_message;
use crate::chat::{self, CONVERSATION_KEYS, Dialect, StopReason, Unusable, completions};

#[derive(Debug, Default)]
pub struct Call {
    pub id: Option<String>,
    pub time: Option<f64>,
    /// The model that was asked for, and the one that answered.
    pub requested_model: Option<String>,
    pub answering_model: Option<String>,
    /// In any form that [`messages::conversation`] reads.
    pub messages: Value,
    /// In the words of `dialect`, or of any API where that is not known.
    pub parameters: Map<String, Value>,
    pub dialect: Option<Dialect>,
    /// Set by [`Call::set_answer`].
    pub answer: LoggedAnswer,
    pub finish_reason: Option<String>,
    /// Whether the logger says, apart from the answer, that a tool was called.
    pub has_calls: bool,
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
    pub latency: Option<f64>,
    pub error: Option<String>,
    pub session: Option<String>,
    pub span: Option<Span>,
    pub raw: Value,
    /// Damage that only the layout can see.
    pub damage: Option<&'static str>,
    pub notes: Vec<&'static str>,
}

/// Where a call stands in its trace.
#[derive(Debug, Clone, PartialEq)]
pub struct Span {
    pub trace: String,
    pub id: String,
    pub parent: Option<String>,
}

impl Span {
    pub fn of(trace: &Value, id: &Value, parent: &Value) -> Option<Self> {
        let [trace, id, parent] = [trace, id, parent].map(|it| Some(label(it)?.to_lowercase()));
        Some(Self {
            trace: trace?,
            id: id?,
            parent,
        })
    }
}

/// What a preset makes of a record, or of one item in it.
pub enum Piece {
    Call(Box<Call>),
    /// To be joined with the other parts of its group.
    Part {
        group: String,
        value: Value,
    },
    /// No chat call: another kind of span, an embedding.
    Other,
}

impl From<Call> for Piece {
    fn from(call: Call) -> Self {
        Self::Call(Box::new(call))
    }
}

/// A call with the fields that are the same for every preset.
#[derive(PartialEq)]
pub struct StandardRow {
    pub fields: Value,
    pub left_out: Option<&'static str>,
    /// The model that answered, unless that is the row's `model`.
    pub served_by: Option<String>,
    pub span: Option<Span>,
    pub has_session: bool,
    pub notes: Vec<&'static str>,
}

impl Call {
    /// Takes a request as it went to any API.
    pub fn set_request(&mut self, request: &Value) {
        self.requested_model =
            label(first(request, &["model", "modelId"])).or(self.requested_model.take());
        self.dialect = Some(Dialect::of_request(request));
        self.messages = first(request, &CONVERSATION_KEYS).clone();
        self.parameters.extend(parameters::as_sent(request));
    }

    /// Takes an answer in any spelling, or a whole reply of any API. What the layout has set stays.
    pub fn set_answer(&mut self, logged: &Value) {
        let inner = decoded(logged);
        if let Some(text) = plain_answer(&inner) {
            self.answer = text;
            return;
        }
        if let Some((completion, dialect)) = chat::as_completion(&inner) {
            if matches!(dialect, Dialect::Anthropic | Dialect::Converse)
                && self.dialect == Some(Dialect::Completions)
            {
                self.dialect = Some(dialect);
            }
            if is_set(&inner["previous_response_id"]) {
                self.damage = self.damage.or(Some(NO_HISTORY));
            }
            if inner["object"] == "response" && self.dialect.is_none() {
                for (name, value) in parameters::echoed(&inner) {
                    self.parameters.entry(name).or_insert(value);
                }
            }
            return self.set_completion(&completion);
        }
        if chat::read_error(&inner) == Some(Unusable::Aborted) {
            return self.set_completion(&inner);
        }
        self.answer = marked_damage(logged)
            .map_or_else(|| messages::answer(logged, &inner), LoggedAnswer::Damaged);
        // Some loggers keep the stop reason inside the answer.
        self.finish_reason = self.finish_reason.take().or_else(|| {
            let message = inner.get(0).unwrap_or(&inner);
            let of_langchain = [
                &message["kwargs"]["response_metadata"],
                &message["response_metadata"],
            ];
            let mut holders = [message].into_iter().chain(of_langchain);
            holders.find_map(|it| {
                label(first(
                    it,
                    &[
                        "normalized_finish_reason",
                        "finish_reason",
                        "finishReason",
                        "stop_reason",
                        "stopReason",
                    ],
                ))
            })
        });
    }

    /// The same for a server's whole response, of which nothing else can be the answer's text.
    pub fn set_response(&mut self, response: &Value) {
        match chat::is_reply(response) || response["role"] == "assistant" {
            true => self.set_answer(response),
            false => self.set_completion(response),
        }
    }

    /// Takes the token counts that the layout has not set already.
    pub fn add_usage(&mut self, usage: &Value) {
        let read = count(first(usage, &["prompt_tokens", "input_tokens"]));
        // Some providers count hidden reasoning only in the total.
        let rest = count(&usage["total_tokens"])
            .zip(read)
            .and_then(|(all, read)| all.checked_sub(read));
        let written = count(first(usage, &["completion_tokens", "output_tokens"])).max(rest);
        self.prompt_tokens = self.prompt_tokens.or(read);
        self.completion_tokens = self.completion_tokens.or(written);
    }

    fn set_completion(&mut self, completion: &Value) {
        self.add_usage(first(completion, &["usage", "usage_metadata"]));
        self.id = self.id.take().or(label(&completion["id"]));
        self.time = self
            .time
            .or(time(first(completion, &["created", "created_at"])));
        self.answering_model = label(&completion["model"]).or(self.answering_model.take());
        if self.error.is_none() {
            self.error = label(&completion["error"]["message"])
                .or_else(|| label(&completion["error"]))
                .or_else(|| chat::read_error(completion).map(|_| completion.to_string()));
        }
        if let Some((message, reason)) = completions::first_choice(completion) {
            self.finish_reason = label(reason).or(self.finish_reason.take());
            if let Some(text) = plain_answer(message) {
                self.answer = text;
                return;
            }
            self.answer = match marked_damage(message) {
                Some(damage) => LoggedAnswer::Damaged(damage),
                None if message.is_object() => LoggedAnswer::Message(message.clone()),
                None => messages::answer(message, &decoded(message)),
            };
        }
    }

    pub fn into_row(mut self) -> StandardRow {
        let marked = marked_damage(&self.messages);
        let had_a_prompt = is_filled(&self.messages);
        let mut reading = messages::conversation(self.messages, self.dialect, &mut self.parameters);
        let is_empty = reading.messages.is_empty();
        if !self.parameters.get("logprobs").is_some_and(|it| it == true) {
            self.parameters.shift_remove("top_logprobs");
        }
        let marked = marked.or_else(|| self.parameters.values().find_map(marked_damage));
        reading.add_settings(self.parameters, self.dialect);
        let gap = reading.gap.or(is_empty.then_some(if had_a_prompt {
            UNKNOWN_PROMPT
        } else {
            NO_PROMPT
        }));
        let mut request = reading.into_request();
        let finish_reason = Value::from(self.finish_reason);
        let (response, answer_damage) = match self.answer {
            _ if self.error.is_some() => (Value::Null, None),
            LoggedAnswer::None => (Value::Null, None),
            LoggedAnswer::Damaged(damage) => (Value::Null, Some(damage)),
            LoggedAnswer::Text(text) => (text.into(), None),
            LoggedAnswer::Message(message) => (response(message, &finish_reason), None),
        };
        let has_failed = self.error.is_some()
            || matches!(
                StopReason::read(finish_reason.as_str().unwrap_or_default()),
                Err(Unusable::Aborted)
            );
        let has_calls = self.has_calls
            || finish_reason
                .as_str()
                .is_some_and(StopReason::announces_a_call);
        let lost_call = (has_calls && response.is_string()).then_some(LOST_CALL);
        let left_out = has_failed
            .then_some(FAILED)
            .or(marked)
            .or(answer_damage)
            .or(self.damage)
            .or(gap)
            .or(lost_call);
        let model = self.requested_model.or(self.answering_model.clone());
        let served_by = self.answering_model.filter(|it| Some(it) != model.as_ref());

        request.parameters.extend(
            model
                .clone()
                .map(|model| ("model".to_owned(), model.into())),
        );
        let has_session = self.session.is_some();
        let fields = [
            ("id", self.id.into()),
            ("time", self.time.into()),
            ("model", model.into()),
            ("request", request.write().into()),
            ("response", response),
            ("finish_reason", finish_reason),
            ("prompt_tokens", self.prompt_tokens.into()),
            ("completion_tokens", self.completion_tokens.into()),
            ("latency", self.latency.into()),
            ("error", self.error.into()),
            ("session", self.session.into()),
            ("raw", self.raw),
        ];
        self.notes.retain(|_| left_out.is_none());
        StandardRow {
            fields: fields.into_iter().collect(),
            notes: self.notes,
            left_out,
            served_by,
            span: self.span,
            has_session,
        }
    }
}

fn plain_answer(message: &Value) -> Option<LoggedAnswer> {
    let (_, text) =
        plain_message(message).filter(|(role, text)| *role == "assistant" && !text.is_empty())?;
    Some(marked_damage(message).map_or_else(
        || LoggedAnswer::Text(text.to_owned()),
        LoggedAnswer::Damaged,
    ))
}

/// The standard row's `response`: the answer's text where that is all that scoring needs, and else
/// an assistant message. One that is not understood stays whole, so the row is left out for it.
fn response(mut message: Value, finish_reason: &Value) -> Value {
    message["role"] = "assistant".into();
    let Ok(mut completion) = completions::read_message(&message, &Value::Null) else {
        return message;
    };
    // Without a reason for saying nothing, it was the logger that lost the answer.
    let explains_silence = |reason| !StopReason::announces_a_call(reason);
    if completion.has_answer() {
        completion.reasoning = None;
    } else if completion.reasoning.is_none()
        && !finish_reason.as_str().is_some_and(explains_silence)
    {
        return Value::Null;
    }
    let is_only_text = completion.refusal.is_empty() && completion.tool_calls.is_empty();
    match is_only_text && !completion.text.is_empty() {
        true => completion.text.into(),
        false => completions::write_message(&completion),
    }
}
