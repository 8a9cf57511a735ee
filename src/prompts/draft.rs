//! A request before the config's parameters are added: its messages, and any that were logged.

use serde_json::{Map, Value, json};

use crate::expr::embedded_json;
use crate::records::is_a_conversation;
use crate::util::secrets;

pub(super) struct Draft {
    pub messages: Vec<Value>,
    pub parameters: Map<String, Value>,
}

impl Draft {
    pub fn of_user(text: String) -> Self {
        Self {
            messages: vec![json!({"role": "user", "content": text})],
            parameters: Map::new(),
        }
    }

    pub fn of_messages(value: Value) -> Result<Self, String> {
        let value = decoded(value);
        let is_conversation = is_a_conversation(&value);
        match value {
            Value::Array(messages) if is_conversation => Ok(Self {
                messages,
                parameters: Map::new(),
            }),
            Value::Object(fields) if fields.contains_key("messages") => Err(
                "this is a whole request; write `request =` in place of `messages =`".to_owned(),
            ),
            Value::String(_) => Err(
                "this is text, not a list of messages; for a plain prompt write \
                                     `user_text = \"{{ row.FIELD }}\"`"
                    .to_owned(),
            ),
            _ => Err(
                "expected a list of messages, each with a `role`; leave such rows out with `where`"
                    .to_owned(),
            ),
        }
    }

    pub fn of_request(value: Value) -> Result<Self, String> {
        let Value::Object(mut parameters) = decoded(value) else {
            return Err("expected a request, which is an object with `messages`".to_owned());
        };
        let messages = parameters.shift_remove("messages").unwrap_or_default();
        // A builder may hand over the arguments of its client library, key included.
        secrets::remove_from_request(&mut parameters);
        Ok(Self {
            parameters,
            ..Self::of_messages(messages)?
        })
    }

    /// Replaces the opening system prompt, or adds one.
    pub fn set_system(&mut self, text: String) {
        let is_system =
            |message: &&mut Value| message["role"] == "system" || message["role"] == "developer";
        match self.messages.first_mut().filter(is_system) {
            Some(message) => message["content"] = text.into(),
            None => self
                .messages
                .insert(0, json!({"role": "system", "content": text})),
        }
    }
}

/// Loggers often store JSON as text.
fn decoded(value: Value) -> Value {
    value.as_str().and_then(embedded_json).unwrap_or(value)
}
