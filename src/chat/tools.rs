//! Tools and the choice among them, from any API's form to that of chat completions.

use serde_json::{Value, json};

use super::dialect::{Dialect, object};
use super::json::{first, is_set, items};
use super::reading::Reading;
use super::{gap, gemini};
use crate::expr::embedded_json;

const SCHEMA_KEYS: [&str; 3] = ["parameters", "input_schema", "inputSchema"];

/// Also drops what servers refuse where there are no tools.
pub(super) fn normalize(reading: &mut Reading, dialect: Option<Dialect>) {
    let tools = chat_tools(&reading.parameters["tools"], dialect);
    let Some(tools) = tools else {
        return reading.lacks(gap::HOSTED_TOOL);
    };
    if tools.is_empty() {
        let fields = reading.parameters.as_object_mut();
        return fields.into_iter().for_each(|it| {
            it.retain(|key, _| !["tools", "tool_choice", "parallel_tool_calls"].contains(&&**key))
        });
    }
    reading.set("tools", tools.into());
    let choice = &reading.parameters["tool_choice"];
    let is_single = choice["disable_parallel_tool_use"].as_bool();
    let chat = match (
        first(choice, &["name", "toolName"]),
        choice["type"].as_str(),
    ) {
        (name @ Value::String(_), Some("custom")) => {
            json!({"type": "custom", "custom": {"name": name}})
        }
        (name @ Value::String(_), _) => json!({"type": "function", "function": {"name": name}}),
        (_, Some("any" | "required")) => "required".into(),
        (_, Some(kind @ ("auto" | "none"))) => kind.into(),
        _ => Value::Null,
    };
    reading.set("tool_choice", chat);
    reading.set("parallel_tool_calls", is_single.map(|it| !it).into());
}

/// None where one of them is a provider's own.
pub fn chat_tools(logged: &Value, dialect: Option<Dialect>) -> Option<Vec<Value>> {
    let mut tools = Vec::new();
    for tool in items(logged) {
        let parsed = tool.as_str().and_then(embedded_json);
        let tool = parsed.as_ref().unwrap_or(tool);
        match gemini::declared(tool) {
            Some(functions) => {
                tools.extend(functions.map(|it| json!({"type": "function", "function": it})))
            }
            None => tools.push(chat_tool(tool, dialect)?),
        }
    }
    Some(tools)
}

fn chat_tool(tool: &Value, dialect: Option<Dialect>) -> Option<Value> {
    if tool["function"].is_object() || tool["custom"].is_object() {
        return Some(tool.clone());
    }
    let (name, schema) = (
        tool.get("name").filter(|it| is_set(it))?,
        first(tool, &SCHEMA_KEYS),
    );
    let described = |key: &str| {
        tool.get(key)
            .filter(|it| is_set(it))
            .cloned()
            .unwrap_or_default()
    };
    let named = [
        ("name", name.clone()),
        ("description", described("description")),
    ];
    let mut chat = match tool["type"].as_str() {
        // Anthropic calls any tool of the user's own `custom`, and OpenAI only one that takes free text.
        Some("custom") if schema.is_null() => json!({"type": "custom", "custom": object(named)}),
        None | Some("function" | "custom") => {
            let schema = schema
                .as_str()
                .and_then(embedded_json)
                .unwrap_or_else(|| schema.clone());
            let [name, description] = named;
            let function = object([
                name,
                description,
                ("parameters", schema),
                ("strict", described("strict")),
            ]);
            json!({"type": "function", "function": function})
        }
        Some(_) => return None,
    };
    let own = match dialect {
        _ if is_set(&tool["input_schema"]) => Dialect::Anthropic,
        Some(Dialect::Responses) => Dialect::Responses,
        _ => return Some(chat),
    };
    if own == Dialect::Responses && tool["strict"].is_null() {
        own.keep(&mut chat, "$strict", true.into());
    }
    Some(own.keep_rest(
        chat,
        tool,
        &[&SCHEMA_KEYS[..], &["type", "name", "description", "strict"]].concat(),
    ))
}
