//! Pairs of an OpenAI request and its response, under any names, and Batch API files.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::damage::AMBIGUOUS_ID;
use super::values::{as_text, decoded, first, has_keys, is_set, items, label, number, time};
use super::{Call, Piece};

pub fn recognises(record: &Value) -> bool {
    is_batch_line(record) || pair(record).is_some()
}

fn is_batch_line(record: &Value) -> bool {
    let has_response =
        record["response"].get("status_code").is_some() || has_keys(record, &["response", "error"]);
    is_set(&record["custom_id"]) && (record.get("body").is_some() || has_response)
}

fn is_request(value: &Value) -> bool {
    value["messages"].is_array() || has_keys(value, &["model", "input"])
}

fn is_response(value: &Value) -> bool {
    let lists = ["choices", "output", "data"];
    lists.iter().any(|key| value[key].is_array()) || value["error"].is_object()
}

/// The request, and the response or else what stands in its place.
fn pair(record: &Value) -> Option<(Cow<'_, Value>, Cow<'_, Value>)> {
    if let [request, response, ..] = items(record) {
        return is_request(request).then_some((Cow::Borrowed(request), Cow::Borrowed(response)));
    }
    let find = |is_it: fn(&Value) -> bool| {
        let mut fields = record.as_object()?.values().map(decoded);
        fields.find_map(|field| match field {
            field if is_it(&field) => Some(field),
            field => Some(decoded(&field["body"]).into_owned())
                .filter(is_it)
                .map(Cow::Owned),
        })
    };
    let request = find(is_request)?;
    match find(is_response) {
        Some(response) => Some((request, response)),
        None if is_set(&record["error"]) => {
            Some((request, Cow::Owned(json!({"error": record["error"]}))))
        }
        None => (!is_set(record.get("response")?)).then_some((request, Cow::Owned(Value::Null))),
    }
}

pub fn split(record: Value) -> Piece {
    if is_batch_line(&record) {
        let group = as_text(&record["custom_id"]);
        return Piece::Part {
            group,
            value: record,
        };
    }
    let call = pair(&record).and_then(|(request, response)| call_of(&request, &response));
    let Some(mut call) = call else {
        return Piece::Other;
    };
    // A failed call has no response, and so only what its wrapper says.
    call.id = call.id.or(label(first(&record, &["id", "request_id"])));
    call.time = call
        .time
        .or(time(first(&record, &["time", "timestamp", "ts"])));
    call.latency = number(&record["latency"]);
    call.raw = record;
    call.into()
}

/// None for an embedding.
fn call_of(request: &Value, response: &Value) -> Option<Call> {
    if response["data"].is_array() {
        return None;
    }
    let mut call = Call::default();
    call.set_request(request);
    call.set_completion(response);
    // The cookbook's script writes the errors of all attempts.
    if let Some(error) = items(response).last() {
        call.error = Some(as_text(error));
    }
    Some(call)
}

/// The lines of a batch's input, output and error files that share a `custom_id`.
pub fn join(parts: Vec<Value>) -> Vec<(usize, Call)> {
    let (inputs, outputs): (Vec<_>, Vec<_>) =
        parts.iter().partition(|line| line.get("body").is_some());
    let succeeded = |line: &&&Value| line["response"]["status_code"] == 200;
    let input = inputs.first().copied().unwrap_or(&Value::Null);
    let output = outputs.iter().find(succeeded).or(outputs.first());
    let output = output.copied().unwrap_or(&Value::Null);
    let is_embedding = input["url"]
        .as_str()
        .is_some_and(|url| url.ends_with("/embeddings"));
    let call = call_of(&input["body"], &output["response"]["body"]);
    let Some(mut call) = call.filter(|_| !is_embedding) else {
        return Vec::new();
    };
    call.id = parts.first().and_then(|line| label(&line["custom_id"]));
    if !output.is_null() && !succeeded(&&output) && call.error.is_none() {
        let status = || format!("status {}", output["response"]["status_code"]);
        call.error = Some(label(&output["error"]["message"]).unwrap_or_else(status));
    }
    if inputs.iter().any(|other| other["body"] != input["body"]) {
        call.damage = Some(AMBIGUOUS_ID);
    }
    call.raw = json!({"input": input, "output": output});
    vec![(0, call)]
}
