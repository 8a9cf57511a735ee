//! Merges a request and the config's parameters into the body that goes on the wire.

use serde_json::{Map, Value, json};

use crate::chat::{Request, TOKEN_LIMITS, schema_format};
use crate::config::{ArmSettings, Endpoint};

pub(super) fn assemble(
    request: Request,
    task: &str,
    settings: &ArmSettings,
    endpoint: &Endpoint,
) -> Map<String, Value> {
    let mut body = request
        .with("model", endpoint.model.as_str())
        .with("temperature", 0)
        .write();
    let has_limit = |key: &&str| body.get(*key).is_some_and(|limit| !limit.is_null());
    if let Some(limit) = settings.default_max_tokens
        && !TOKEN_LIMITS.iter().any(has_limit)
    {
        body.insert("max_tokens".to_owned(), limit.get().into());
    }
    if let Some(schema) = &settings.answer_rules.schema {
        let format = json!({"name": schema_name(task), "strict": true, "schema": schema.json});
        body.insert("response_format".to_owned(), schema_format(format));
    }
    let layers = [
        &settings.task_params,
        &endpoint.params,
        &settings.own_params,
    ];
    overlay(body, &layers, endpoint)
}

/// A request that belongs to no task, with the endpoint's model and parameters.
pub fn for_endpoint(request: Map<String, Value>, endpoint: &Endpoint) -> Map<String, Value> {
    let mut body = Map::from_iter([("model".to_owned(), Value::Null)]);
    body.extend(request);
    body.insert("model".to_owned(), endpoint.model.as_str().into());
    overlay(body, &[&endpoint.params], endpoint)
}

fn overlay(
    mut body: Map<String, Value>,
    layers: &[&Map<String, Value>],
    endpoint: &Endpoint,
) -> Map<String, Value> {
    for layer in layers {
        // A later layer's limit replaces both spellings of the earlier one.
        if TOKEN_LIMITS.iter().any(|key| layer.contains_key(*key)) {
            body.retain(|key, _| !TOKEN_LIMITS.contains(&key.as_str()));
        }
        merge(&mut body, layer);
    }
    body.retain(|key, _| {
        key != "stream"
            && key != "stream_options"
            && !endpoint.omit.contains(key)
            && (key != "model" || !endpoint.model.is_empty())
    });
    body
}

fn merge(into: &mut Map<String, Value>, layer: &Map<String, Value>) {
    for (key, value) in layer {
        match (into.get_mut(key), value) {
            (Some(Value::Object(existing)), Value::Object(inner)) => merge(existing, inner),
            _ => drop(into.insert(key.clone(), value.clone())),
        }
    }
}

/// OpenAI allows up to 64 letters, digits, `_` and `-`.
fn schema_name(task: &str) -> String {
    let allowed = |letter: char| {
        if letter.is_ascii_alphanumeric() || letter == '-' {
            letter
        } else {
            '_'
        }
    };
    task.chars().take(64).map(allowed).collect()
}
