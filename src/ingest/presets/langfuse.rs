//! Langfuse generations: a trace download, a table or blob export, or a page of its API.

use serde_json::{Map, Value, json};

use super::call::{Call, Piece, Span};
use super::messages::{self, LoggedAnswer};
use super::parameters;
use super::values::{
    count, decoded, first, has_keys, into_items, is_filled, is_set, items, label, seconds_between,
    take, time,
};
use crate::chat::CONVERSATION_KEYS;
use crate::chat::gap::{CUT, NO_HISTORY};

const DEFAULTS_ADDED: &str = "Langfuse logs default parameters that were never sent; those are \
    left out, so set any that the application does send in the task's `params`";

/// The fields of an observation that are read, and those that hold several.
pub const FIELDS: &str = "id type traceId trace_id parentObservationId parent_observation_id startTime start_time endTime end_time \
    model providedModelName provided_model_name level statusMessage status_message inputUsage outputUsage sessionId session_id \
    metadata input output toolCalls toolCallNames tool_calls tool_call_names modelParameters model_parameters usageDetails usage_details \
    observations data trace resourceSpans resourceLogs resourceMetrics";

pub fn recognises(record: &Value) -> bool {
    record["observations"].is_array()
        || is_observation(record)
        || is_observation(&record["data"][0])
}

pub fn is_observation(record: &Value) -> bool {
    let spellings = [
        ["type", "traceId", "startTime"],
        ["type", "trace_id", "start_time"],
    ];
    spellings.iter().any(|keys| has_keys(record, keys))
}

pub fn split(mut record: Value, by_trace: bool) -> Vec<Piece> {
    if is_observation(&record) {
        return vec![piece(record, None, by_trace)];
    }
    let session = label(&record["trace"]["sessionId"]).or(label(&record["sessionId"]));
    let list = if record["observations"].is_array() {
        "observations"
    } else {
        "data"
    };
    let observations = into_items(take(&mut record, list)).into_iter();
    observations
        .map(|one| piece(one, session.clone(), by_trace))
        .collect()
}

fn piece(observation: Value, session: Option<String>, by_trace: bool) -> Piece {
    match label(first(&observation, &["traceId", "trace_id"])).filter(|_| by_trace) {
        _ if observation["type"] != "GENERATION" => Piece::Other,
        Some(group) => Piece::Part {
            group,
            value: Value::Array(vec![observation, session.into()]),
        },
        None => generation(observation, session).into(),
    }
}

/// From the part that [`piece`] made.
pub fn call_of(mut part: Value) -> Call {
    let session = label(&part[1]);
    generation(
        part.get_mut(0).map(Value::take).unwrap_or_default(),
        session,
    )
}

fn generation(observation: Value, session: Option<String>) -> Call {
    let field = |keys: &[&str]| first(&observation, keys);
    let start = field(&["startTime", "start_time"]);
    let end = field(&["endTime", "end_time"]);
    let model = field(&["model", "providedModelName", "provided_model_name"]);
    let error = || label(field(&["statusMessage", "status_message"])).unwrap_or("ERROR".to_owned());
    let mut call = Call {
        id: label(&observation["id"]),
        time: time(start),
        latency: seconds_between(start, end),
        requested_model: label(model),
        prompt_tokens: count(&observation["inputUsage"]).filter(|tokens| *tokens > 0),
        completion_tokens: count(&observation["outputUsage"]).filter(|tokens| *tokens > 0),
        error: (observation["level"] == "ERROR").then(error),
        session: label(field(&["sessionId", "session_id"])).or(session),
        has_calls: [
            "toolCalls",
            "toolCallNames",
            "tool_calls",
            "tool_call_names",
        ]
        .iter()
        .any(|key| is_filled(&decoded(&observation[key]))),
        span: Span::of(
            field(&["traceId", "trace_id"]),
            &observation["id"],
            field(&["parentObservationId", "parent_observation_id"]),
        ),
        ..Call::default()
    };
    let metadata = decoded(&observation["metadata"]);
    let generation = Generation {
        input: &observation["input"],
        output: &observation["output"],
        parameters: field(&["modelParameters", "model_parameters"]),
        usage: field(&["usageDetails", "usage_details"]),
        metadata: &metadata,
    };
    generation.fill(&mut call);
    call.raw = observation;
    call
}

/// What a generation holds in every form, its SDK's spans included.
pub struct Generation<'a> {
    pub input: &'a Value,
    pub output: &'a Value,
    pub parameters: &'a Value,
    pub usage: &'a Value,
    pub metadata: &'a Value,
}

impl Generation<'_> {
    pub fn fill(&self, call: &mut Call) {
        call.parameters = parameters::known(self.parameters);
        if drop_wrapper_defaults(&mut call.parameters) {
            call.notes.push(DEFAULTS_ADDED);
        }
        let extras = [
            ("response_format", &self.metadata["response_format"]),
            (
                "tools",
                &self.metadata["attributes"]["gen_ai.tool.definitions"],
            ),
        ];
        for (key, value) in extras.into_iter().filter(|(_, value)| is_set(value)) {
            call.parameters
                .insert(key.to_owned(), decoded(value).into_owned());
        }
        let usage = decoded(self.usage);
        let read = tokens(&usage, "input", "prompt_tokens");
        let written = tokens(&usage, "output", "completion_tokens");
        call.prompt_tokens = call.prompt_tokens.or(read);
        call.completion_tokens = call.completion_tokens.or(written);

        let input = decoded(self.input);
        let inner = CONVERSATION_KEYS.iter().find_map(|key| input.get(key));
        call.parameters.extend(parameters::known(&input));
        call.messages = match (inner, &*input) {
            (Some(inner), _) => inner.clone(),
            (_, Value::String(text)) => unflattened(text).unwrap_or_else(|| self.input.clone()),
            _ => input.into_owned(),
        };

        let reason = label(&self.metadata["finish_reason"]);
        call.finish_reason = reason.map(|reason| reason.trim_matches('"').to_owned());
        call.set_answer(self.output);
        let is_cut = |text: &str| text.starts_with("{\"role\"") && messages::is_cut_json(text);
        if matches!(&call.answer, LoggedAnswer::Text(text) if self.output == text && is_cut(text)) {
            call.damage = Some(CUT);
        } else if starts_amid_a_tool_call(&call.messages) {
            call.damage = Some(NO_HISTORY);
        }
    }
}

/// OpenLIT joins the messages into one text, with a role at the start of each.
fn unflattened(text: &str) -> Option<Value> {
    let mut turns: Vec<(&str, String)> = Vec::new();
    for line in text.split('\n') {
        match line.split_once(": ") {
            Some((role @ ("system" | "developer" | "user" | "assistant"), rest)) => {
                turns.push((role, rest.to_owned()))
            }
            _ => turns.last_mut()?.1 += &format!("\n{line}"),
        }
    }
    let is_a_chat = turns.last()?.0 == "user";
    is_a_chat.then(|| {
        turns
            .iter()
            .map(|(role, text)| json!({"role": role, "content": text}))
            .collect()
    })
}

/// An agent whose thread lives on the server logs only the newest turns.
fn starts_amid_a_tool_call(logged: &Value) -> bool {
    let entries = items(logged);
    let has_role = |role: &str| entries.iter().any(|entry| entry["role"] == role);
    let has_result = |entry: &Value| {
        items(&entry["parts"])
            .iter()
            .any(|part| part["type"] == "tool_call_response")
    };
    !has_role("user") && !has_role("system") && entries.iter().any(has_result)
}

/// `input` can leave out cached tokens, which then have keys of their own such as `input_cached`.
fn tokens(usage: &Value, side: &str, openai_key: &str) -> Option<u64> {
    let parts = usage
        .as_object()?
        .iter()
        .filter(|(key, _)| key.contains(side));
    let sum = parts
        .filter_map(|(_, tokens)| count(tokens))
        .fold(0, u64::saturating_add);
    count(&usage[openai_key]).or((sum > 0).then_some(sum))
}

/// The OpenAI wrapper logs all of these for every call, with OpenAI's defaults where none was sent.
fn drop_wrapper_defaults(parameters: &mut Map<String, Value>) -> bool {
    const DEFAULTS: [(&str, f64); 4] = [
        ("temperature", 1.0),
        ("top_p", 1.0),
        ("frequency_penalty", 0.0),
        ("presence_penalty", 0.0),
    ];
    parameters.retain(|key, value| !key.starts_with("max_") || value.is_number());
    if !DEFAULTS
        .iter()
        .all(|(key, _)| parameters.contains_key(*key))
    {
        return false;
    }
    let before = parameters.len();
    parameters.retain(|key, value| {
        !value
            .as_f64()
            .is_some_and(|value| DEFAULTS.contains(&(key, value)))
    });
    parameters.len() < before
}
