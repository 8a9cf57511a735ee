//! A request and its response in any API's form, under any names: as an application, a proxy, a HAR
//! capture or Bedrock's invocation log keeps them, or in a provider's batch files.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::values::{
    as_text, count, decoded, first, has_keys, is_set, items, label, number, thread, time,
};
use super::{Call, Piece};
use crate::chat::gap::{AMBIGUOUS_ID, NO_BATCH_INPUT, NO_BODY, NO_PROMPT, UNKNOWN_PROMPT};
use crate::chat::{self, Dialect};

const BATCH_IDS: [&str; 2] = ["custom_id", "key"];

/// The API of the record's call, if it is in this layout.
pub fn recognise(record: &Value) -> Option<Dialect> {
    if record["schemaType"] == "ModelInvocationLog" {
        return Some(Dialect::Converse);
    }
    let (request, response) = match pair(record) {
        _ if is_batch_line(record) => (
            Cow::Borrowed(batch_request(record)),
            Cow::Borrowed(batch_response(record)),
        ),
        None if is_captured(record) => return Some(Dialect::Completions),
        found => found?,
    };
    Some(chat::as_completion(&response).map_or(Dialect::of_request(&request), |it| it.1))
}

fn is_captured(record: &Value) -> bool {
    record["startedDateTime"].is_string() && record["request"]["url"].is_string()
}

fn is_batch_line(record: &Value) -> bool {
    let has_response = record["response"].get("status_code").is_some()
        || has_keys(record, &["response", "error"])
        || record["result"]["type"].is_string();
    let is_geminis = || {
        record.as_object().is_some_and(|it| it.len() == 2)
            && (is_set(&record["request"]["contents"])
                || is_response(&record["response"])
                || record["error"].is_object())
    };
    is_set(&record["custom_id"]) && (first(record, &["body", "params"]).is_object() || has_response)
        || is_set(&record["key"]) && is_geminis()
}

fn batch_request(line: &Value) -> &Value {
    first(line, &["body", "params", "request"])
}

fn batch_response(line: &Value) -> &Value {
    let places = [
        &line["response"]["body"],
        &line["result"]["message"],
        &line["response"],
    ];
    places
        .into_iter()
        .find(|it| !it.is_null())
        .unwrap_or(&Value::Null)
}

fn is_request(value: &Value) -> bool {
    value["messages"].is_array()
        || has_keys(value, &["model", "input"])
        || value["contents"].is_array()
        || has_keys(value, &["model", "contents"])
}

/// A bare message or a list of blocks could as well be a home-made log's answer.
fn is_response(value: &Value) -> bool {
    let lists = ["choices", "output", "data"];
    lists.iter().any(|key| value[key].is_array())
        || value["error"].is_object()
        || chat::read_error(value).is_some()
        || chat::as_completion(value).is_some()
}

/// The request, and the response or else what stands in its place.
fn pair(record: &Value) -> Option<(Cow<'_, Value>, Cow<'_, Value>)> {
    const WRAPPED: [&str; 5] = [
        "/body",
        "/inputBodyJson",
        "/outputBodyJson",
        "/postData/text",
        "/content/text",
    ];
    if let [request, response, ..] = items(record) {
        return is_request(request).then_some((Cow::Borrowed(request), Cow::Borrowed(response)));
    }
    let find = |is_it: fn(&Value) -> bool| {
        let mut fields = record.as_object()?.values().map(decoded);
        fields.find_map(|field| match field {
            field if is_it(&field) => Some(field),
            field => {
                let mut inner = WRAPPED
                    .iter()
                    .filter_map(|path| field.pointer(path))
                    .map(decoded);
                inner
                    .find(|it| is_it(it))
                    .map(|it| Cow::Owned(it.into_owned()))
            }
        })
    };
    let request = find(is_request)?;
    let error = first(record, &["error", "errorCode"]);
    match find(is_response) {
        Some(response) => Some((request, response)),
        None if is_set(error) => Some((request, Cow::Owned(json!({"error": error})))),
        None if failing_status(record).is_some() => Some((request, Cow::Owned(Value::Null))),
        None => (!is_set(record.get("response")?)).then_some((request, Cow::Owned(Value::Null))),
    }
}

fn failing_status(record: &Value) -> Option<String> {
    let statuses =
        [&record["response"], record].map(|it| count(first(it, &["status_code", "status"])));
    statuses
        .into_iter()
        .flatten()
        .find(|it| *it >= 400)
        .map(|status| format!("status {status}"))
}

/// A capture may hold a body in base64.
fn decode_body(record: &mut Value) {
    let Some(content) = record
        .pointer_mut("/response/content")
        .filter(|it| it["encoding"] == "base64")
    else {
        return;
    };
    let bytes = BASE64_STANDARD
        .decode(as_text(&content["text"]))
        .unwrap_or_default();
    *content = json!({"text": String::from_utf8(bytes).ok()});
}

/// Whether a captured request went to a chat API, whatever is left of its bodies.
fn is_captured_call(record: &Value) -> bool {
    const ROUTES: [&str; 8] = [
        "/chat/completions",
        "/responses",
        "/v1/messages",
        ":generatecontent",
        ":streamgeneratecontent",
        "/converse",
        "/converse-stream",
        "/api/chat",
    ];
    let (request, url) = (
        &record["request"],
        as_text(&record["request"]["url"]).to_lowercase(),
    );
    let path = url.split('?').next().unwrap_or_default();
    is_captured(record)
        && request["method"] == "POST"
        && (ROUTES.iter().any(|route| path.ends_with(route))
            || is_request(&decoded(&request["postData"]["text"])) && !path.ends_with("/embeddings"))
}

pub fn split(mut record: Value) -> Piece {
    if is_batch_line(&record) {
        let group = as_text(first(&record, &BATCH_IDS));
        return Piece::Part {
            group,
            value: record,
        };
    }
    decode_body(&mut record);
    let model = label(&record["modelId"]);
    let call = match pair(&record) {
        Some((request, response)) => call_of(&request, &response),
        None if model.as_ref().is_some_and(|it| is_for_chat(it)) => {
            let has_body = is_set(&record["input"]["inputBodyJson"]);
            let has_prompt = is_request(&decoded(&record["input"]["inputBodyJson"]));
            Some(Call {
                damage: Some(match has_body {
                    _ if has_prompt => NO_BODY,
                    true => UNKNOWN_PROMPT,
                    false => NO_PROMPT,
                }),
                error: label(&record["errorCode"]),
                ..Call::default()
            })
        }
        None if is_captured_call(&record) => Some(Call {
            damage: Some(NO_BODY),
            ..Call::default()
        }),
        None => None,
    };
    let Some(mut call) = call else {
        return Piece::Other;
    };
    // A failed call has no response, and so only what its wrapper says.
    call.id = call.id.or(label(first(
        &record,
        &["id", "request_id", "requestId", "recordId"],
    )));
    call.time = call.time.or(time(first(
        &record,
        &["startedDateTime", "time", "timestamp", "ts"],
    )));
    call.requested_model = call.requested_model.or(model).or(label(&record["model"]));
    call.error = call.error.or(failing_status(&record));
    call.latency = number(&record["latency"]);
    call.session = thread(&record);
    call.raw = record;
    call.into()
}

/// Bedrock logs every kind of model alike.
fn is_for_chat(model: &str) -> bool {
    !["embed", "rerank", "image", "canvas", "reel", "stability"]
        .iter()
        .any(|it| model.contains(it))
}

/// None for an embedding.
fn call_of(request: &Value, response: &Value) -> Option<Call> {
    if response["data"].is_array() {
        return None;
    }
    let mut call = Call::default();
    call.set_request(request);
    call.set_response(response);
    // The cookbook's script writes the errors of all attempts.
    if let Some(error) = items(response).last().filter(|_| !chat::is_reply(response)) {
        call.error = Some(as_text(error));
    }
    Some(call)
}

/// The lines of a batch's input, output and error files that share an id.
pub fn join(parts: Vec<Value>) -> Vec<(usize, Call)> {
    let (inputs, outputs): (Vec<_>, Vec<_>) = parts
        .iter()
        .partition(|line| batch_request(line).is_object());
    let succeeded = |line: &&&Value| {
        line["response"]["status_code"] == 200
            || line["result"]["type"] == "succeeded"
            || line.get("key").is_some() && line["response"].is_object()
    };
    let input = inputs.first().copied().unwrap_or(&Value::Null);
    let output = outputs.iter().find(succeeded).or(outputs.first());
    let output = output.copied().unwrap_or(&Value::Null);
    let is_embedding = input["url"]
        .as_str()
        .is_some_and(|url| url.ends_with("/embeddings"));
    let call = call_of(batch_request(input), batch_response(output));
    let Some(mut call) = call.filter(|_| !is_embedding) else {
        return Vec::new();
    };
    call.id = parts
        .first()
        .and_then(|line| label(first(line, &BATCH_IDS)));
    if !output.is_null() && !succeeded(&&output) && call.error.is_none() {
        let causes = [&output["error"]["message"], &output["result"]["type"]];
        let cause = causes
            .into_iter()
            .find_map(label)
            .or(failing_status(output));
        call.error = Some(cause.unwrap_or("error".to_owned()));
    }
    if inputs.is_empty() {
        call.damage = Some(NO_BATCH_INPUT);
    } else if inputs
        .iter()
        .any(|other| batch_request(other) != batch_request(input))
    {
        call.damage = Some(AMBIGUOUS_ID);
    }
    call.raw = json!({"input": input, "output": output});
    vec![(0, call)]
}
