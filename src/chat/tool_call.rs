//! A model's call of a function.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Unusable;
use super::json::{as_text, first, is_set, items};
use crate::util::files::repair_surrogates;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// It ties a call to its result in a conversation. An answer is stored without it.
    #[serde(skip)]
    pub id: Option<String>,
    pub name: String,
    /// JSON text, which may be cut short.
    pub arguments: String,
}

impl ToolCall {
    /// Reads a call, or a stream's piece of one, as any API or framework spells it.
    pub fn read(call: &Value) -> Result<Self, Unusable> {
        let kind = as_text(&call["type"]);
        if !["", "function", "function_call", "tool_call", "tool_use"].contains(&kind.as_str()) {
            return Err(Unusable::UnknownToolCall(kind));
        }
        let function = Some(&call["function"]).filter(|inner| inner.is_object());
        let function = function.unwrap_or(call);
        Ok(Self {
            id: Self::id_in(first(call, &["call_id", "tool_call_id", "id"])),
            name: as_text(first(function, &["name", "function"])),
            arguments: as_text(first(function, &["arguments", "args", "input"])),
        })
    }

    /// A call's id. One framework logs a list of the run's id and the call's.
    pub fn id_in(logged: &Value) -> Option<String> {
        let id = items(logged).last().unwrap_or(logged);
        is_set(id).then(|| as_text(id))
    }

    /// The call as a chat message holds it.
    pub(super) fn write(&self) -> Value {
        let arguments = Some(self.arguments.as_str()).filter(|text| !text.is_empty());
        let function = json!({"name": self.name, "arguments": arguments.unwrap_or("{}")});
        json!({"id": self.id, "type": "function", "function": function})
    }

    /// None where they are no JSON. Some servers send no arguments as empty text.
    pub fn parsed_arguments(&self) -> Option<Value> {
        match self.arguments.trim() {
            "" => Some(json!({})),
            text => serde_json::from_str(&repair_surrogates(text)).ok(),
        }
    }

    /// Some text, and then each call on a line.
    pub fn after(text: &str, calls: &[Self]) -> String {
        let text = Some(text.to_owned()).filter(|text| !text.is_empty());
        let lines = text.into_iter().chain(calls.iter().map(Self::to_string));
        lines.collect::<Vec<_>>().join("\n")
    }
}

impl std::fmt::Display for ToolCall {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}({})", self.name, self.arguments)
    }
}
