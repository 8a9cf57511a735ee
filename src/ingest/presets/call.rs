//! One call as a layout gives it, and the standard row that is made of it.

use serde_json::{Map, Value, json};

use super::damage::{FAILED, NO_HISTORY, NO_PROMPT, marked_damage};
use super::messages::{self, Chat};
use super::parameters;
use super::values::{count, decoded, first, is_set, items, label, time};

const TOOLS_DROPPED: &str = "the call used tools, and the logger did not keep their definitions; \
    unless the task supplies them, as `params = { tools = [...] }`, it is replayed without";

#[derive(Debug, Default)]
pub struct Call {
    pub id: Option<String>,
    pub time: Option<f64>,
    /// The model that was asked for, and the one that answered.
    pub requested_model: Option<String>,
    pub answering_model: Option<String>,
    /// In any form that [`messages::to_chat`] reads.
    pub messages: Value,
    pub parameters: Map<String, Value>,
    /// In any form that [`messages::to_answer`] reads.
    pub response: Value,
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

pub struct StandardRow {
    pub fields: Value,
    pub left_out: Option<&'static str>,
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
        let mut listed = messages::listed(&self.messages);
        let has_one = listed
            .first()
            .is_some_and(|first| first["role"] == "system");
        if is_set(content) && !listed.is_empty() && !has_one {
            listed.insert(0, json!({"role": "system", "content": content}));
            self.messages = listed.into();
        }
    }

    /// Takes a whole response of either API. What the layout has set already stays.
    pub fn set_completion(&mut self, completion: &Value) {
        let usage = first(completion, &["usage", "usage_metadata"]);
        let tokens = |keys| count(first(usage, keys));
        self.prompt_tokens = self
            .prompt_tokens
            .or(tokens(&["prompt_tokens", "input_tokens"]));
        let written = tokens(&["completion_tokens", "output_tokens"]);
        self.completion_tokens = self.completion_tokens.or(written);
        self.id = self.id.take().or(label(&completion["id"]));
        self.time = self
            .time
            .or(time(first(completion, &["created", "created_at"])));
        self.answering_model = label(&completion["model"]).or(self.answering_model.take());
        if is_set(&completion["error"]) && self.error.is_none() {
            self.error = label(&completion["error"]["message"]).or(label(&completion["error"]));
        }
        if let Some(choice) = items(&completion["choices"]).first() {
            self.finish_reason = label(&choice["finish_reason"]);
            self.response = choice["message"].clone();
        } else if completion["output"].is_array() {
            let reason = &completion["incomplete_details"]["reason"];
            self.finish_reason =
                label(reason).map(|reason| reason.replace("max_output_tokens", "length"));
            self.response = completion["output"].clone();
        }
    }

    pub fn into_row(mut self) -> StandardRow {
        let marked = marked_damage(&self.messages).or_else(|| marked_damage(&self.response));
        let (chat, unreadable) = match messages::to_chat(&self.messages) {
            Ok(chat) => (chat, None),
            Err(reason) => (Chat::default(), Some(reason)),
        };
        if !chat.tools.is_empty() {
            self.parameters.entry("tools").or_insert(chat.tools.into());
        }
        let hosted_tool = parameters::tidy(&mut self.parameters);
        let response = messages::to_answer(&self.response);
        let left_out = (self.error.as_ref().map(|_| FAILED))
            .or(marked)
            .or(self.damage)
            .or(unreadable)
            .or(chat.messages.is_empty().then_some(NO_PROMPT))
            .or(hosted_tool)
            .or_else(|| self.parameters.values().find_map(marked_damage));

        let calls_tools = |turn: &Value| !items(&turn["tool_calls"]).is_empty();
        let used_tools = calls_tools(&response) || chat.messages.iter().any(calls_tools);
        if used_tools && !self.parameters.contains_key("tools") {
            self.notes.push(TOOLS_DROPPED);
        }
        let finish_reason = self.finish_reason.or_else(|| {
            let response = decoded(&self.response);
            label(&response.get(0).unwrap_or(&response)["finish_reason"])
        });
        let mut request = Map::new();
        let model = self.requested_model.or(self.answering_model);
        request.extend(
            model
                .clone()
                .map(|model| ("model".to_owned(), model.into())),
        );
        request.insert("messages".to_owned(), chat.messages.into());
        request.extend(self.parameters);
        let fields = [
            ("id", self.id.into()),
            ("time", self.time.into()),
            ("model", model.into()),
            ("request", request.into()),
            (
                "response",
                if self.error.is_none() {
                    response
                } else {
                    Value::Null
                },
            ),
            ("finish_reason", finish_reason.into()),
            ("prompt_tokens", self.prompt_tokens.into()),
            ("completion_tokens", self.completion_tokens.into()),
            ("latency", self.latency.into()),
            ("error", self.error.into()),
            ("session", self.session.into()),
            ("raw", self.raw),
        ];
        StandardRow {
            fields: fields.into_iter().collect(),
            notes: if left_out.is_none() {
                self.notes
            } else {
                Vec::new()
            },
            left_out,
        }
    }
}
