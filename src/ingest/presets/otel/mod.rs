//! OpenTelemetry's JSON. A call's content may be in log records and its session on a parent span,
//! before or after its own span, so a trace's records are read together.

mod attributes;
mod dialects;

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use self::attributes::{plain_attributes, plain_value};
pub use self::dialects::is_a_usual_limit;
use super::call::{Call, Piece, Span};
use super::values::{as_text, first, into_items, is_set, label, seconds_between, take, time};
use crate::ingest::selection::Selection;

const SESSION_KEYS: [&str; 3] = [
    "session.id",
    "gen_ai.conversation.id",
    "langfuse.session.id",
];
/// The log record that holds a whole call's content, as attributes.
const DETAILS: &str = "gen_ai.client.inference.operation.details";

pub fn recognises(record: &Value) -> bool {
    let batches = ["resourceSpans", "resourceLogs", "resourceMetrics"];
    batches.iter().any(|key| record[key].is_array())
}

/// What a batch of spans alone holds.
pub fn fields() -> Selection {
    let mut fields = Selection::default();
    fields.add(&["resourceSpans"]);
    fields
}

/// A batch for each span, which has a skeleton like the next one's. None for anything but a batch of spans.
pub fn single_spans(batch: &str) -> Option<Vec<String>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Batch<'a> {
        #[serde(borrow)]
        resource_spans: Vec<Resource<'a>>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Resource<'a> {
        #[serde(borrow)]
        resource: Option<&'a RawValue>,
        scope_spans: Vec<Scope<'a>>,
    }
    #[derive(Deserialize)]
    struct Scope<'a> {
        #[serde(borrow)]
        spans: Vec<&'a RawValue>,
    }
    let mut singles = Vec::new();
    for Resource {
        resource,
        scope_spans,
    } in serde_json::from_str::<Batch>(batch).ok()?.resource_spans
    {
        let start = [
            r#"{"resourceSpans":[{"resource":"#,
            resource.map_or("null", RawValue::get),
            r#","scopeSpans":[{"spans":["#,
        ]
        .concat();
        singles.extend(
            scope_spans
                .iter()
                .flat_map(|it| &it.spans)
                .map(|span| [&start, span.get(), "]}]}]}"].concat()),
        );
    }
    Some(singles)
}

pub fn split(mut batch: Value, by_trace: bool) -> Vec<Piece> {
    let spans = leaves(&mut batch, ["resourceSpans", "scopeSpans", "spans"]);
    let records = leaves(&mut batch, ["resourceLogs", "scopeLogs", "logRecords"]);
    let spans = spans
        .into_iter()
        .flat_map(|span| span_pieces(span, by_trace));
    spans.chain(records.into_iter().map(record_piece)).collect()
}

/// The spans or log records of a batch, with plain attributes and lower-case ids.
fn leaves(batch: &mut Value, levels: [&str; 3]) -> Vec<Value> {
    let [resources, scopes, items] = levels;
    let mut leaves = Vec::new();
    for mut resource in into_items(take(batch, resources)) {
        let described = plain_attributes(resource["resource"]["attributes"].clone());
        for mut scope in into_items(take(&mut resource, scopes)) {
            for mut leaf in into_items(take(&mut scope, items))
                .into_iter()
                .filter(Value::is_object)
            {
                leaf["attributes"] = plain_attributes(leaf["attributes"].take());
                leaf["resource"] = described.clone();
                for key in ["traceId", "spanId"] {
                    leaf[key] = as_text(&leaf[key]).to_lowercase().into();
                }
                leaves.push(leaf);
            }
        }
    }
    leaves
}

fn span_pieces(span: Value, by_trace: bool) -> Vec<Piece> {
    let group = as_text(&span["traceId"]);
    if dialects::is_call(&span) {
        return vec![match by_trace {
            true => Piece::Part {
                group,
                value: Value::from_iter([("span", span)]),
            },
            false => call_of(span, &[]).into(),
        }];
    }
    let session = label(first(&span["attributes"], &SESSION_KEYS));
    let session = session.map(|session| json!({"session": session}));
    let session = session.map(|value| Piece::Part { group, value });
    session.into_iter().chain([Piece::Other]).collect()
}

fn record_piece(mut record: Value) -> Piece {
    let name = label(&record["eventName"]).or(label(&record["attributes"]["event.name"]));
    let Some(name) = name.filter(|name| name.starts_with("gen_ai.") && is_set(&record["spanId"]))
    else {
        return Piece::Other;
    };
    record["eventName"] = name.into();
    record["body"] = plain_value(record["body"].take());
    Piece::Part {
        group: as_text(&record["traceId"]),
        value: json!({"record": record}),
    }
}

/// What one trace holds about one call.
#[derive(Default)]
struct SpanRecords {
    /// More than one where the log holds the span twice.
    spans: Vec<(usize, Value)>,
    records: Vec<(usize, Value)>,
}

pub fn join(parts: Vec<Value>) -> Vec<(usize, Call)> {
    let session = parts
        .iter()
        .filter_map(|part| label(&part["session"]))
        .min();
    let mut by_span: HashMap<String, SpanRecords> = HashMap::new();
    for (at, mut part) in parts.into_iter().enumerate() {
        let (span, record) = (take(&mut part, "span"), take(&mut part, "record"));
        let is_span = !span.is_null();
        let item = if is_span { &span } else { &record };
        let id = as_text(&item["spanId"]);
        let known = by_span.entry(id).or_default();
        if is_span {
            known.spans.push((at, span));
        } else if !record.is_null() && !known.records.iter().any(|(_, other)| *other == record) {
            known.records.push((at, record));
        }
    }
    let mut calls = Vec::new();
    for SpanRecords {
        mut spans,
        mut records,
    } in by_span.into_values()
    {
        // Batches of records may be in different files, in any order.
        records.sort_by_cached_key(|(_, record)| {
            as_text(first(record, &["timeUnixNano", "observedTimeUnixNano"]))
                .parse::<u128>()
                .ok()
        });
        if spans.is_empty() {
            spans.extend(records.first().map(|(at, record)| (*at, span_from(record))));
        }
        let records: Vec<Value> = records.into_iter().map(|(_, record)| record).collect();
        for (at, span) in spans {
            let mut call = call_of(span, &records);
            call.session = call.session.or(session.clone());
            calls.push((at, call));
        }
    }
    calls.sort_by_key(|(at, _)| *at);
    calls
}

/// Stands in where only the log records were exported.
fn span_from(record: &Value) -> Value {
    json!({
        "traceId": record["traceId"],
        "spanId": record["spanId"],
        "startTimeUnixNano": first(record, &["timeUnixNano", "observedTimeUnixNano"]),
        "attributes": {},
        "resource": record["resource"],
    })
}

fn call_of(mut span: Value, records: &[Value]) -> Call {
    for details in records
        .iter()
        .filter(|record| record["eventName"] == DETAILS)
    {
        for (key, value) in details["attributes"].as_object().into_iter().flatten() {
            span["attributes"][key] = value.clone();
        }
    }
    let (attributes, status) = (&span["attributes"], &span["status"]);
    let failed = status["code"] == 2 || status["code"] == "STATUS_CODE_ERROR";
    let kind = label(&attributes["error.type"]);
    let error = label(&status["message"]).filter(|_| failed).or(kind);
    let mut call = Call {
        id: label(&(as_text(&span["traceId"]) + &as_text(&span["spanId"])).into()),
        time: time(&span["startTimeUnixNano"]),
        latency: seconds_between(&span["startTimeUnixNano"], &span["endTimeUnixNano"]),
        error: error.or(failed.then(|| "error".to_owned())),
        session: label(first(attributes, &SESSION_KEYS)),
        span: Span::of(&span["traceId"], &span["spanId"], &span["parentSpanId"]),
        ..Call::default()
    };
    dialects::fill(&mut call, &span, records);
    call.raw = span;
    call
}
