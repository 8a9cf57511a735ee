//! One turn of a conversation, and the parts that it is made of.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ToolCall;
use super::json::{as_text, first, is_filled, items};
use crate::expr::embedded_json;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
    Function,
}

impl Role {
    /// None for a role that only some servers have.
    pub fn read(name: &Value) -> Option<Self> {
        Self::deserialize(name).ok()
    }
}

/// A piece of what a message says. Tool calls are apart from these.
#[derive(Debug, Clone, PartialEq)]
pub enum Part {
    Text(String),
    Reasoning(String),
    Refusal(String),
    /// An image, a sound or a file, as it was written.
    Attachment(Value),
    /// Anything else, as it was written. A request passes it on, and a reply with one is unusable.
    Unknown(Value),
}

/// A new message's content. Servers treat text and a list of one text part differently.
pub enum Content {
    None,
    Text(String),
    Parts(Vec<Part>),
}

/// A message keeps the JSON that it was read from, so a request goes out as it was logged, with
/// every field and part that is not known here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Message(Value);

impl Part {
    pub fn read(part: &Value) -> Self {
        let is_bare_text =
            part["text"].is_string() && part.as_object().is_some_and(|it| it.len() == 1);
        match part["type"].as_str().unwrap_or_default() {
            "text" | "input_text" | "output_text" => {
                Self::Text(as_text(first(part, &["text", "content"])))
            }
            "refusal" => Self::Refusal(as_text(&part["refusal"])),
            "reasoning" | "reasoning_text" | "reasoning_content" | "thinking"
            | "redacted_thinking" => Self::Reasoning(reasoning_in(part)),
            "image_url" | "input_audio" | "file" => Self::Attachment(part.clone()),
            _ if is_bare_text => Self::Text(as_text(&part["text"])),
            _ if part.is_string() => Self::Text(as_text(part)),
            _ => Self::Unknown(part.clone()),
        }
    }

    pub fn image(url: &Value) -> Self {
        Self::Attachment(json!({"type": "image_url", "image_url": {"url": url}}))
    }

    fn write(self) -> Value {
        match self {
            Self::Text(text) => json!({"type": "text", "text": text}),
            Self::Reasoning(text) => json!({"type": "reasoning", "text": text}),
            Self::Refusal(text) => json!({"type": "refusal", "refusal": text}),
            Self::Attachment(part) | Self::Unknown(part) => part,
        }
    }
}

/// What a part calls itself. Some APIs have no `type`, and tell a part by its key.
pub(super) fn kind_of(part: &Value) -> String {
    let key = || part.as_object()?.keys().next().map(String::as_str);
    part["type"]
        .as_str()
        .or_else(key)
        .unwrap_or("unnamed")
        .to_owned()
}

/// Servers nest the text of reasoning in several ways, or withhold it.
fn reasoning_in(value: &Value) -> String {
    let keys = [
        "thinking",
        "text",
        "reasoning",
        "reasoning_content",
        "summary",
        "content",
    ];
    match value {
        Value::Array(parts) => parts.iter().map(reasoning_in).collect(),
        Value::Object(_) => reasoning_in(first(value, &keys)),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// Whether content is a list of parts. Any other list is JSON text that a logger has parsed.
pub fn is_part_list(content: &Value) -> bool {
    let is_told_by_its_key = |part: &Value| {
        let only = part.as_object().filter(|fields| fields.len() == 1);
        only.is_some_and(|fields| part["text"].is_string() || fields.values().all(Value::is_object))
    };
    let is_part = |part: &Value| part["type"].is_string() || is_told_by_its_key(part);
    let list = content.as_array();
    list.is_some_and(|list| list.is_empty() || list.iter().any(is_part))
}

/// The parts of a message or of a stream's piece of one, in whichever field each came.
pub(super) fn parts_of(message: &Value) -> Vec<Part> {
    let mut parts = match &message["content"] {
        Value::Null => Vec::new(),
        content if is_part_list(content) => items(content).iter().map(Part::read).collect(),
        content => vec![Part::Text(as_text(content))],
    };
    let fields = message.as_object().into_iter().flatten();
    let mut reasoning = None;
    for (name, value) in fields.filter(|(_, value)| is_filled(value)) {
        match name.as_str() {
            // A server that has both fields says the same in each.
            "reasoning_content" | "reasoning" => reasoning = reasoning.or(Some(value)),
            "refusal" => parts.push(Part::Refusal(as_text(value))),
            "audio" | "images" => parts.push(Part::Unknown(json!({name: value}))),
            _ => {}
        }
    }
    parts.extend(reasoning.map(|value| Part::Reasoning(reasoning_in(value))));
    parts
}

/// Where servers and frameworks keep a message's tool calls. The last two are the legacy call.
pub const CALL_KEYS: [&str; 6] = [
    "tool_calls",
    "toolCalls",
    "toolInvocations",
    "tool_invocations",
    "function_call",
    "functionCall",
];

/// The tool calls of a message, as they were written. A logger may have stored them as JSON text.
pub fn calls_of(message: &Value) -> Vec<Value> {
    let decoded = |it: &Value| {
        it.as_str()
            .and_then(embedded_json)
            .unwrap_or_else(|| it.clone())
    };
    let is_blank = |call: &Value| {
        call.as_object()
            .is_some_and(|it| !it.values().any(is_filled))
    };
    let mut written = CALL_KEYS
        .iter()
        .filter_map(|key| message.get(key))
        .map(decoded);
    match written.find(|it| is_filled(it) && !is_blank(it)) {
        Some(Value::Array(calls)) => calls.iter().map(decoded).collect(),
        one => Vec::from_iter(one),
    }
}

impl Message {
    pub fn new(role: Role, content: Content) -> Self {
        let content = match content {
            Content::None => Value::Null,
            Content::Text(text) => text.into(),
            Content::Parts(parts) => parts.into_iter().map(Part::write).collect(),
        };
        Self(
            [("role", json!(role)), ("content", content)]
                .into_iter()
                .collect(),
        )
    }

    pub fn text(role: Role, text: impl Into<String>) -> Self {
        Self::new(role, Content::Text(text.into()))
    }

    /// Takes a message as it was written. It needs only a role, which may be any server's own.
    pub fn read(json: Value) -> Option<Self> {
        json["role"].is_string().then_some(Self(json))
    }

    /// Takes a list of at least one message.
    pub fn read_all(list: Value) -> Option<Vec<Self>> {
        match list {
            Value::Array(list) if !list.is_empty() => list.into_iter().map(Self::read).collect(),
            _ => None,
        }
    }

    /// The messages in a list or a request, also where a logger stored that as text.
    pub fn find_all(logged: &Value) -> Option<Vec<Self>> {
        match logged {
            Value::String(text) => Self::find_all(&embedded_json(text)?),
            Value::Object(fields) => Self::find_all(fields.get("messages")?),
            list => Self::read_all(list.clone()),
        }
    }

    /// Makes this the result of the tool call with that id.
    pub fn answering(self, call_id: Option<String>) -> Self {
        self.with_after_role("tool_call_id", call_id.into())
    }

    pub fn named(self, name: String) -> Self {
        self.with_after_role("name", name.into())
    }

    fn with_after_role(mut self, key: &str, value: Value) -> Self {
        if let Some(fields) = self.0.as_object_mut() {
            fields.shift_insert(fields.len().min(1), key.to_owned(), value);
        }
        self
    }

    /// Adds a call in any spelling. One of an unknown kind stays as it was written.
    pub fn add_call(&mut self, logged: &Value) {
        let call = ToolCall::read(logged).map_or_else(|_| logged.clone(), |call| call.write());
        match &mut self.0["tool_calls"] {
            Value::Array(calls) => calls.push(call),
            none => *none = vec![call].into(),
        }
    }

    pub fn set_text(&mut self, text: String) {
        self.0["content"] = text.into();
    }

    pub fn role(&self) -> Option<Role> {
        Role::read(&self.0["role"])
    }

    pub fn role_name(&self) -> &str {
        self.0["role"].as_str().unwrap_or_default()
    }

    pub fn is_system(&self) -> bool {
        matches!(self.role(), Some(Role::System | Role::Developer))
    }

    /// The text of each text part.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        parts_of(&self.0).into_iter().filter_map(|part| match part {
            Part::Text(text) => Some(text),
            _ => None,
        })
    }

    /// The JSON of each call's name and arguments, as it was written.
    pub fn calls(&self) -> impl Iterator<Item = &Value> {
        let calls = items(&self.0["tool_calls"]).iter();
        calls.map(|call| call.get("function").unwrap_or(call))
    }

    /// The content for people to read, with a word in place of each attachment. None without any.
    pub fn shown(&self) -> Option<String> {
        let lines = parts_of(&self.0).into_iter().filter_map(|part| match part {
            Part::Text(text) | Part::Refusal(text) => Some(text),
            Part::Reasoning(_) => None,
            Part::Attachment(part) | Part::Unknown(part) => Some(format!("[{}]", kind_of(&part))),
        });
        lines.reduce(|all, line| all + "\n" + &line)
    }

    pub fn json(&self) -> &Value {
        &self.0
    }
}

impl From<Message> for Value {
    fn from(message: Message) -> Self {
        message.0
    }
}
