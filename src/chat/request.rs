//! A request for a chat completion: as it is built, and as the bytes that are stored and sent.

use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{Message, Role};

/// Two spellings of one limit on the answer's tokens.
pub const TOKEN_LIMITS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

#[derive(Debug, Clone)]
pub struct Request {
    pub messages: Vec<Message>,
    /// Every other field, in the order in which it was written.
    pub parameters: Map<String, Value>,
}

impl Request {
    pub fn new(messages: Vec<Message>) -> Self {
        Self {
            messages,
            parameters: Map::new(),
        }
    }

    pub fn of_user(text: impl Into<String>) -> Self {
        Self::new(vec![Message::text(Role::User, text)])
    }

    /// None where the fields hold no list of messages.
    pub fn read(mut parameters: Map<String, Value>) -> Option<Self> {
        let messages = Message::read_all(parameters.shift_remove("messages")?)?;
        Some(Self {
            messages,
            parameters,
        })
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.parameters.insert(name.to_owned(), value.into());
        self
    }

    /// Replaces the opening system prompt, or adds one.
    pub fn set_system(&mut self, text: String) {
        match self.messages.first_mut().filter(|first| first.is_system()) {
            Some(message) => message.set_text(text),
            None => self.messages.insert(0, Message::text(Role::System, text)),
        }
    }

    /// Writes the model, if it has one, then the messages, then the other fields.
    pub fn write(mut self) -> Map<String, Value> {
        let mut fields = Map::from_iter(self.parameters.shift_remove_entry("model"));
        fields.insert("messages".to_owned(), self.messages.into());
        fields.extend(self.parameters);
        fields
    }
}

/// The messages of a stored request, read in one pass over its bytes.
pub fn messages_in(body: &str) -> Vec<Message> {
    #[derive(serde::Deserialize)]
    struct Body {
        messages: Vec<Message>,
    }
    serde_json::from_str(body).map_or(Vec::new(), |body: Body| body.messages)
}

/// The `response_format` that asks for a schema, from its `name`, `strict` and `schema`.
pub fn schema_format(described: Value) -> Value {
    json!({"type": "json_schema", "json_schema": described})
}

/// A request as it is stored. Its fields keep their bytes, on which the cache key depends.
#[derive(Clone)]
pub struct RawRequest<'a>(pub IndexMap<String, &'a RawValue>);

impl<'a> RawRequest<'a> {
    pub fn read(body: &'a str) -> Option<Self> {
        serde_json::from_str(body).ok().map(Self)
    }

    /// The JSON of a field that is there and not null.
    pub fn field(&self, name: &str) -> Option<&'a str> {
        Some(self.0.get(name)?.get()).filter(|json| *json != "null")
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.field(name)?.parse().ok()
    }

    /// The most tokens that it lets the model write. The newer spelling wins.
    pub fn token_limit(&self) -> Option<u64> {
        TOKEN_LIMITS.iter().rev().find_map(|name| self.number(name))
    }

    /// Without a temperature, a server samples at its own default.
    pub fn is_sampled(&self) -> bool {
        self.field("temperature").and_then(|it| it.parse().ok()) != Some(0.0)
    }

    /// The JSON of the fields that make the prompt, in the order in which chat templates put them.
    pub fn prompt(&self) -> [Option<&'a str>; 2] {
        [self.field("tools"), self.field("messages")]
    }

    pub fn write(&self) -> String {
        serde_json::to_string(&self.0).unwrap_or_default()
    }
}
