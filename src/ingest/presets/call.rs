//! One call as a layout gives it, and the standard row that is made of it.

use serde_json::{Map, Value, json};

use super::damage::{FAILED, NO_HISTORY, NO_PROMPT, marked_damage};
use super::messages::{self, Conversation, LoggedAnswer};
use super::parameters;
use super::values::{count, decoded, first, is_set, label, time};
use crate::chat::{Message, Request, StopReason, completions};

const TOOLS_DROPPED: &str = "the call used tools, and the logger did not keep their definitions; \
    unless the task supplies them, as `params = { tools = [...] }`, a case whose answer needs them fails";

#[derive(Debug, Default)]
pub struct Call {
    pub id: Option<String>,
    pub time: Option<f64>,
    /// The model that was asked for, and the one that answered.
    pub requested_model: Option<String>,
    pub answering_model: Option<String>,
    /// In any form that [`messages::conversation`] reads.
    pub messages: Value,
    pub parameters: Map<String, Value>,
    /// Set by [`Call::set_answer`] or [`Call::set_completion`].
    pub answer: LoggedAnswer,
    pub finish_reason: Option<String>,
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
    pub latency: Option<f64>,
    pub error: Option<String>,
    pub session: Option<String>,
    pub raw: Value,
    /// Damage that only the layout can see.
    pub damage: Option<&'static str>,
    pub notes: Vec<&'static str>,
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
pub struct StandardRow {
    pub fields: Value,
    pub left_out: Option<&'static str>,
    /// The model that answered, unless that is the row's `model`.
    pub served_by: Option<String>,
    pub notes: Vec<&'static str>,
}

impl Call {
    /// Takes a request as it went to the Chat Completions or the Responses API.
    pub fn set_request(&mut self, request: &Value) {
        self.requested_model = label(&request["model"]).or(self.requested_model.take());
        if request.get("messages").is_some() {
            self.messages = request["messages"].clone();
            self.parameters.extend(parameters::as_sent(request));
        } else {
            self.messages = request["input"].clone();
            self.set_responses_settings(request);
        }
    }

    /// Takes what a Responses API request holds beside its input. Its response repeats all that.
    pub fn set_responses_settings(&mut self, settings: &Value) {
        self.parameters.extend(parameters::known(settings));
        self.prepend_system(&settings["instructions"]);
        if is_set(first(settings, &["previous_response_id", "conversation"])) {
            self.damage = Some(NO_HISTORY);
        }
    }

    /// Adds instructions that were logged apart, unless the messages start with a system prompt.
    pub fn prepend_system(&mut self, content: &Value) {
        if !is_set(content) {
            return;
        }
        let mut listed = messages::listed(&self.messages);
        if listed
            .first()
            .is_some_and(|first| first["role"] != "system")
        {
            listed.insert(0, json!({"role": "system", "content": content}));
            self.messages = listed.into();
        }
    }

    /// Takes an answer in any spelling. Some loggers keep the stop reason inside it.
    pub fn set_answer(&mut self, logged: &Value) {
        self.answer =
            marked_damage(logged).map_or_else(|| messages::answer(logged), LoggedAnswer::Damaged);
        self.finish_reason = self.finish_reason.take().or_else(|| {
            let logged = decoded(logged);
            label(first(
                logged.get(0).unwrap_or(&logged),
                &["finish_reason", "stop_reason"],
            ))
        });
    }

    /// Takes the token counts that the layout has not set already.
    pub fn add_usage(&mut self, usage: &Value) {
        let read = count(first(usage, &["prompt_tokens", "input_tokens"]));
        let written = count(first(usage, &["completion_tokens", "output_tokens"]));
        self.prompt_tokens = self.prompt_tokens.or(read);
        self.completion_tokens = self.completion_tokens.or(written);
    }

    /// Takes a whole response of either API. What the layout has set already stays.
    pub fn set_completion(&mut self, completion: &Value) {
        self.add_usage(first(completion, &["usage", "usage_metadata"]));
        self.id = self.id.take().or(label(&completion["id"]));
        self.time = self
            .time
            .or(time(first(completion, &["created", "created_at"])));
        self.answering_model = label(&completion["model"]).or(self.answering_model.take());
        if is_set(&completion["error"]) && self.error.is_none() {
            self.error = label(&completion["error"]["message"]).or(label(&completion["error"]));
        }
        if let Some((message, reason)) = completions::first_choice(completion) {
            self.finish_reason = label(reason);
            self.answer = match marked_damage(message) {
                Some(damage) => LoggedAnswer::Damaged(damage),
                None if message.is_object() => LoggedAnswer::Message(message.clone()),
                None => messages::answer(message),
            };
        } else if completion["output"].is_array() {
            let reason = &completion["incomplete_details"]["reason"];
            self.finish_reason =
                label(reason).map(|reason| reason.replace("max_output_tokens", "length"));
            self.set_answer(&completion["output"]);
        }
    }

    pub fn into_row(mut self) -> StandardRow {
        let (conversation, unreadable) = match messages::conversation(&self.messages) {
            Ok(conversation) => (conversation, None),
            Err(reason) => (Conversation::default(), Some(reason)),
        };
        let Conversation { messages, tools } = conversation;
        if !tools.is_empty() {
            self.parameters.entry("tools").or_insert(tools.into());
        }
        let hosted_tool = parameters::tidy(&mut self.parameters);
        let finish_reason = Value::from(self.finish_reason);
        let (response, answer_damage) = match self.answer {
            _ if self.error.is_some() => (Value::Null, None),
            LoggedAnswer::None => (Value::Null, None),
            LoggedAnswer::Damaged(damage) => (Value::Null, Some(damage)),
            LoggedAnswer::Text(text) => (text.into(), None),
            LoggedAnswer::Message(message) => (response(message, &finish_reason), None),
        };
        let left_out = (self.error.as_ref().map(|_| FAILED))
            .or_else(|| marked_damage(&self.messages))
            .or(answer_damage)
            .or(self.damage)
            .or(unreadable)
            .or(messages.is_empty().then_some(NO_PROMPT))
            .or(hosted_tool)
            .or_else(|| self.parameters.values().find_map(marked_damage));

        let calls_tools = |turn: &Message| turn.calls().next().is_some();
        let answer = response
            .is_object()
            .then(|| Message::read(response.clone()));
        let used_tools = messages.iter().chain(&answer.flatten()).any(calls_tools);
        let has_tools = ["tools", "functions"]
            .iter()
            .any(|key| self.parameters.contains_key(*key));
        if used_tools && !has_tools {
            self.notes.push(TOOLS_DROPPED);
        }
        let model = self.requested_model.or(self.answering_model.clone());
        let served_by = self.answering_model.filter(|it| Some(it) != model.as_ref());
        let mut request = Request {
            messages,
            parameters: self.parameters,
        };
        request.parameters.extend(
            model
                .clone()
                .map(|model| ("model".to_owned(), model.into())),
        );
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
        }
    }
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
