//! A request in chat form, while it is being read from another API's.

use serde_json::{Map, Value, json};

use super::dialect::{Dialect, object};
use super::gap::Gap;
use super::json::{as_text, first, is_set, items};
use super::{Message, Request, Role, schema_format};

/// The note that lists the reasoning which came before a message or a call.
pub(super) const BEFORE: &str = "$before";

pub struct Reading {
    pub messages: Vec<Message>,
    pub(super) parameters: Value,
    /// The first reason why the request cannot be sent again.
    pub gap: Option<Gap>,
    /// Reasoning that waits for the message or the call that follows it.
    pub(super) reasoning: Vec<Value>,
}

impl Default for Reading {
    fn default() -> Self {
        Self {
            messages: Vec::new(),
            parameters: Map::new().into(),
            gap: None,
            reasoning: Vec::new(),
        }
    }
}

impl Reading {
    pub fn lacks(&mut self, gap: Gap) {
        self.gap = self.gap.or(Some(gap));
    }

    pub fn into_request(mut self) -> Request {
        link_calls(&mut self.messages);
        let Value::Object(parameters) = self.parameters else {
            return Request::new(self.messages);
        };
        Request {
            messages: self.messages,
            parameters,
        }
    }

    pub(super) fn push(&mut self, message: Value) {
        self.messages.extend(Message::read(message));
    }

    pub(super) fn set(&mut self, name: &str, value: Value) {
        if !value.is_null() {
            self.parameters[name] = value;
        }
    }

    /// A logger may have put them among the messages as well.
    pub(super) fn instruct(&mut self, instructions: Value) {
        let Some(message) =
            Message::read(instructions).filter(|it| it.texts().any(|text| !text.is_empty()))
        else {
            return;
        };
        let is_there = |first: &Message| first.is_system() && first.texts().eq(message.texts());
        if self.messages.first().is_some_and(|first| !is_there(first)) {
            self.messages.insert(0, message);
        }
    }

    /// Gives a message or a call the reasoning that came just before it.
    pub(super) fn after_reasoning(&mut self, dialect: Dialect, mut chat: Value) -> Value {
        if !self.reasoning.is_empty() {
            dialect.keep(
                &mut chat,
                BEFORE,
                std::mem::take(&mut self.reasoning).into(),
            );
        }
        chat
    }

    /// Calls that follow each other, or the assistant's text, were one turn.
    pub(super) fn add_call(&mut self, call: Value) {
        let turn = self
            .messages
            .pop_if(|last| last.role() == Some(Role::Assistant));
        let mut turn = turn.map_or_else(
            || json!({"role": "assistant", "content": null}),
            Value::from,
        );
        match &mut turn["tool_calls"] {
            Value::Array(calls) => calls.push(call),
            none => *none = vec![call].into(),
        }
        self.push(turn);
    }
}

/// Makes up an id for each call that has none, since servers refuse that. A result without one answers
/// the first open call of its name.
fn link_calls(messages: &mut Vec<Message>) {
    let lacks_an_id = |message: &Message| {
        let json = message.json();
        items(&json["tool_calls"])
            .iter()
            .any(|call| !is_set(&call["id"]))
            || json["role"] == "tool" && !is_set(&json["tool_call_id"])
    };
    if !messages.iter().any(lacks_an_id) {
        return;
    }
    let (mut open, mut count) = (Vec::<(Value, Value)>::new(), 0);
    for mut message in std::mem::take(messages).into_iter().map(Value::from) {
        if message["role"] == "tool" {
            let (id, name) = (&message["tool_call_id"], &message["name"]);
            let is_it = |it: &(Value, Value)| {
                if is_set(id) {
                    it.1 == *id
                } else {
                    !is_set(name) || it.0 == *name
                }
            };
            if let Some(place) = open.iter().position(is_it) {
                message["tool_call_id"] = open.remove(place).1;
            }
        } else if let Some(Value::Array(calls)) = message.get_mut("tool_calls") {
            open.clear();
            for call in calls.iter_mut().filter(|call| call.is_object()) {
                count += 1;
                if !is_set(&call["id"]) {
                    // Mistral's templates take only nine letters or digits.
                    call["id"] = format!("call{count:05}").into();
                }
                open.push((call["function"]["name"].clone(), call["id"].clone()));
            }
        }
        messages.extend(Message::read(message));
    }
}

pub(super) fn function_call(id: &Value, name: &Value, arguments: String) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

pub(super) fn data_url(media_type: &Value, data: &Value) -> Value {
    format!("data:{};base64,{}", as_text(media_type), as_text(data)).into()
}

/// The media type and the bytes in base64, where a URL holds them.
pub(super) fn inline_data(url: &Value) -> Option<(&str, &str)> {
    url.as_str()?.strip_prefix("data:")?.split_once(";base64,")
}

/// A `response_format` from a bare schema, or from one with its `name` and `strict` beside it.
pub fn format_of(logged: &Value) -> Value {
    let is_wrapped = logged["schema"].is_object();
    let beside = |key: &str| {
        logged
            .get(key)
            .filter(|it| is_wrapped && is_set(it))
            .cloned()
    };
    schema_format(object([
        ("name", beside("name").unwrap_or("response".into())),
        ("description", beside("description").into()),
        ("strict", beside("strict").into()),
        ("schema", beside("schema").unwrap_or_else(|| logged.clone())),
    ]))
}

/// A whole chat completion, in the form that every API's reply is brought to before it is read.
pub(super) fn completion(
    native: &Value,
    message: Value,
    stop: Value,
    tokens: [Option<u64>; 3],
) -> Value {
    let [prompt, cached, completion] = tokens;
    json!({
        "id": first(native, &["id", "responseId", "response_id"]),
        "model": first(native, &["model", "modelVersion", "model_version"]),
        "created": first(native, &["created_at", "createTime", "create_time"]),
        "error": native["error"],
        "choices": [{"message": message, "finish_reason": stop}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "prompt_tokens_details": {"cached_tokens": cached},
        },
    })
}

/// The sum of the counts that are there, if any is.
pub(super) fn tokens(usage: &Value, keys: &[&str]) -> Option<u64> {
    keys.iter()
        .filter_map(|key| usage[key].as_u64())
        .reduce(u64::saturating_add)
}
