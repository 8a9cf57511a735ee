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
    /// Gemini's signature, which a client must send back with the call.
    #[serde(skip)]
    pub extra_content: Option<Value>,
    pub name: String,
    /// JSON text, which may be cut short.
    pub arguments: String,
    /// A custom tool takes free text, such as a query, in place of JSON.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub custom: bool,
}

/// The object that names a tool or a call of one, at whichever level its API puts that.
pub(super) fn described(tool: &Value) -> &Value {
    let inner = [&tool["function"], &tool["custom"]];
    inner.into_iter().find(|it| it.is_object()).unwrap_or(tool)
}

impl ToolCall {
    /// Reads a call, or a stream's piece of one, as any API or framework spells it.
    pub fn read(call: &Value) -> Result<Self, Unusable> {
        let kind = as_text(&call["type"]);
        let custom = call["custom"].is_object() || kind == "custom_tool_call";
        if !custom && !["", "function", "function_call", "tool_call", "tool_use"].contains(&&*kind)
        {
            return Err(Unusable::UnknownToolCall(kind));
        }
        let function = described(call);
        Ok(Self {
            id: Self::id_in(first(
                call,
                &["call_id", "tool_call_id", "toolCallId", "id"],
            )),
            extra_content: call
                .get("extra_content")
                .filter(|it| it.is_object())
                .cloned(),
            name: as_text(first(function, &["name", "function", "toolName"])),
            arguments: as_text(first(function, &["arguments", "args", "input"])),
            custom,
        })
    }

    /// Reads one call or a list of them that was kept without its message. A name alone could be
    /// any record's, so each call must have arguments or a type.
    pub fn read_bare(logged: &Value) -> Option<Vec<Self>> {
        let read = |written: &Value| {
            let has_arguments = |key: &&str| described(written).get(key).is_some();
            let is_call = is_set(&written["type"])
                || ["arguments", "args", "input"].iter().any(has_arguments);
            let call = Self::read(written).ok()?;
            (is_call && !call.name.is_empty()).then_some(call)
        };
        match logged {
            Value::Array(calls) => calls.iter().map(read).collect(),
            _ if logged["tool_calls"].is_array() => Self::read_bare(&logged["tool_calls"]),
            one => Some(vec![read(one)?]),
        }
    }

    /// A call's id. One framework logs a list of the run's id and the call's.
    pub fn id_in(logged: &Value) -> Option<String> {
        let id = items(logged).last().unwrap_or(logged);
        is_set(id).then(|| as_text(id))
    }

    /// The call as a chat message holds it.
    pub(super) fn write(&self) -> Value {
        if self.custom {
            let custom = json!({"name": self.name, "input": self.arguments});
            return json!({"id": self.id, "type": "custom", "custom": custom});
        }
        let arguments = Some(self.arguments.as_str()).filter(|text| !text.is_empty());
        let function = json!({"name": self.name, "arguments": arguments.unwrap_or("{}")});
        let mut call = json!({"id": self.id, "type": "function", "function": function});
        if let Some(extra) = &self.extra_content {
            call["extra_content"] = extra.clone();
        }
        call
    }

    /// None where they are no JSON. Some servers send no arguments as empty text.
    pub fn parsed_arguments(&self) -> Option<Value> {
        match self.arguments.trim() {
            _ if self.custom => Some(json!({"input": self.arguments})),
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
