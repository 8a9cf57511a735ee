//! The APIs whose requests and replies are read, and what only one of them can express.

use serde_json::{Map, Value};

use super::json::{first, is_set, items};

/// The key under which a request, a message, a part, a call or a tool keeps the fields that have no
/// chat form, by API. They go back to the API that they came from, and to no other.
pub const NATIVE: &str = "x_native";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Completions,
    Responses,
    Anthropic,
    Gemini,
    /// Bedrock's.
    Converse,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Completions => "openai",
            Self::Responses => "responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Converse => "bedrock",
        }
    }

    /// A request with nothing of another API's in it reads the same as chat completions.
    pub fn of_request(request: &Value) -> Self {
        let has = |keys: &[&str]| is_set(first(request, keys));
        let mut tools = items(&request["tools"]).iter();
        if has(&["contents", "generationConfig", "generation_config"])
            || request["config"].is_object()
        {
            Self::Gemini
        } else if !has(&["messages"]) && has(&["input"]) || has(&["previous_response_id"]) {
            Self::Responses
        } else if has(&["inferenceConfig", "toolConfig", "modelId"]) {
            Self::Converse
        } else if has(&[
            "system",
            "anthropic_version",
            "stop_sequences",
            "output_config",
        ]) || tools.any(|tool| is_set(&tool["input_schema"]))
        {
            Self::Anthropic
        } else {
            Self::Completions
        }
    }

    /// Keeps one field for this API.
    pub(super) fn keep(self, chat: &mut Value, key: &str, value: Value) {
        if chat.is_object() && !value.is_null() {
            chat[NATIVE][self.name()][key] = value;
        }
    }

    /// Keeps every field of `native` but those that have been `read`.
    pub(super) fn keep_rest(self, mut chat: Value, native: &Value, read: &[&str]) -> Value {
        let fields = native.as_object().into_iter().flatten();
        for (key, value) in fields.filter(|(key, _)| !read.contains(&key.as_str())) {
            self.keep(&mut chat, key, value.clone());
        }
        chat
    }

    pub(super) fn kept(self, chat: &Value) -> &Value {
        &chat[NATIVE][self.name()]
    }

    /// Puts back the fields that were kept. Those with a `$` are the reader's notes to the writer.
    pub(super) fn restore(self, mut native: Value, chat: &Value) -> Value {
        let kept = self.kept(chat).as_object().into_iter().flatten();
        for (key, value) in kept.filter(|(key, _)| !key.starts_with('$')) {
            merge(&mut native[key], value);
        }
        native
    }
}

/// What is there already stays.
pub(super) fn merge(into: &mut Value, more: &Value) {
    match (into, more) {
        (Value::Object(fields), Value::Object(more)) => {
            for (key, value) in more {
                merge(fields.entry(key).or_insert(Value::Null), value);
            }
        }
        (unset @ Value::Null, more) => *unset = more.clone(),
        _ => {}
    }
}

/// An object of the fields that are not null.
pub(super) fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let set = fields.into_iter().filter(|(_, value)| !value.is_null());
    Value::Object(Map::from_iter(
        set.map(|(key, value)| (key.to_owned(), value)),
    ))
}
