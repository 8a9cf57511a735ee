//! What a request demands of its answer: a format, the tools on offer, and a start to go on from.

use serde_json::Value;

use super::json::{first, items};
use super::message::{Part, calls_of, parts_of};
use super::tool_call::described;

pub enum AnswerFormat<'a> {
    Any,
    Json,
    Schema(&'a Value),
}

impl<'a> AnswerFormat<'a> {
    /// Reads a `response_format`. Some servers take the schema one level up.
    pub fn read(format: &'a Value) -> Self {
        let places = [&format["json_schema"]["schema"], &format["schema"]];
        match places.into_iter().find(|schema| schema.is_object()) {
            Some(schema) => Self::Schema(schema),
            None if format["type"] == "json_object" || format["type"] == "json_schema" => {
                Self::Json
            }
            None => Self::Any,
        }
    }
}

/// Each tool's name and the schema of its arguments, which is null where it has none.
pub fn offered_tools(tools: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let declared = items(tools).iter().flat_map(|tool| {
        match first(tool, &["functionDeclarations", "function_declarations"]) {
            Value::Array(several) => several.as_slice(),
            _ => std::slice::from_ref(described(tool)),
        }
    });
    declared.filter_map(|tool| {
        let schema = first(tool, &["parameters", "input_schema"]);
        Some((tool["name"].as_str()?, schema))
    })
}

/// The text that the model is to go on from, where a conversation ends in an assistant's message.
pub fn prefill(last_message: &Value) -> Option<String> {
    if last_message["role"] != "assistant" || !calls_of(last_message).is_empty() {
        return None;
    }
    let texts = parts_of(last_message).into_iter().map(|part| match part {
        Part::Text(text) => text,
        _ => String::new(),
    });
    Some(texts.collect::<String>()).filter(|text| !text.trim().is_empty())
}
