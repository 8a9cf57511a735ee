//! Known layouts, each mapped to the standard row.
//!
//! A layout has a `recognises`, a `split` that takes one record apart, and, if it spreads a call over
//! several records, a `join` that sees them together once the log is read.

mod call;
mod damage;
mod langfuse;
mod langsmith;
mod litellm;
mod llm;
mod messages;
mod nesting;
mod otel;
mod pairs;
mod parameters;
mod shapes;
mod transcript;
mod values;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::call::Call;
pub use self::call::{Piece, StandardRow};
pub use self::damage::prompt_damage;
pub use self::nesting::SpanIds;
pub use self::otel::single_spans;
pub use self::shapes::Shapes;
pub use self::transcript::turns_in;
use super::selection::Selection;
use crate::chat::Dialect;
use crate::util::text::joined;

/// A layout that a well-known logger writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    Openai,
    Anthropic,
    Gemini,
    Bedrock,
    Conversation,
    Litellm,
    Otel,
    Langfuse,
    Langsmith,
    Llm,
}

impl std::fmt::Display for Preset {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl Preset {
    /// Whether its calls are spans, which may lie inside each other or have parts in other records.
    pub fn is_of_traces(self) -> bool {
        matches!(self, Self::Otel | Self::Langfuse | Self::Langsmith)
    }

    /// The fields that it reads, where a scan need parse no others.
    pub(super) fn fields(self, by_trace: bool) -> Option<Selection> {
        let names = match self {
            Self::Litellm => litellm::FIELDS,
            Self::Langfuse if !by_trace => langfuse::FIELDS,
            _ => return None,
        };
        let mut fields = Selection::default();
        names.split(' ').for_each(|name| fields.add(&[name]));
        Some(fields)
    }

    /// Whether a record is one call's own, and no list of calls.
    pub(super) fn is_one_call(self, record: &Value) -> bool {
        self == Self::Litellm || langfuse::is_observation(record)
    }

    fn reads(self, record: &Value) -> bool {
        match self {
            // One log may hold calls to several APIs.
            Self::Openai | Self::Anthropic | Self::Gemini | Self::Bedrock => {
                pairs::recognise(record).is_some()
            }
            Self::Conversation => transcript::key_in(record).is_some(),
            Self::Litellm => litellm::recognises(record),
            Self::Otel => otel::recognises(record),
            Self::Langfuse => langfuse::recognises(record),
            Self::Langsmith => langsmith::recognises(record),
            Self::Llm => llm::recognises(record),
        }
    }
}

/// The layout that a record is in, if it is a known one. One record cannot show that it is a transcript.
pub fn recognise(record: &Value) -> Option<Preset> {
    let of_loggers = [
        Preset::Otel,
        Preset::Litellm,
        Preset::Langfuse,
        Preset::Langsmith,
        Preset::Llm,
    ];
    of_loggers
        .into_iter()
        .find(|preset| preset.reads(record))
        .or_else(|| {
            Some(match pairs::recognise(record)? {
                Dialect::Completions | Dialect::Responses => Preset::Openai,
                Dialect::Anthropic => Preset::Anthropic,
                Dialect::Gemini => Preset::Gemini,
                Dialect::Converse => Preset::Bedrock,
            })
        })
}

/// The one of these presets that reads a record. An error says that it is in another layout.
pub fn choose(presets: &[Preset], record: &Value) -> Result<Preset, String> {
    let mut reading = presets.iter().copied().filter(|it| it.reads(record));
    let found = match (reading.next(), presets.len()) {
        // The loosest tests must not take a logger's record.
        (Some(first), 2..) => recognise(record)
            .filter(|it| presets.contains(it))
            .or(reading.find(|_| first == Preset::Conversation))
            .or(Some(first)),
        (first, _) => first,
    };
    // Langfuse's SDK sends OpenTelemetry spans.
    let of_sdk = || {
        (presets.contains(&Preset::Langfuse) && otel::recognises(record)).then_some(Preset::Otel)
    };
    found.or_else(of_sdk).ok_or_else(|| {
        let likely = recognise(record).map(|other| format!(", but in that of `{other}`"));
        let names = joined(presets, " or ", |it| format!("`{it}`"));
        format!(
            "it is not in the layout of the preset {names}{}",
            likely.unwrap_or_default()
        )
    })
}

/// With `by_trace`, a trace's calls wait for each other. `place` names a record that has no id.
pub fn split(
    preset: Preset,
    record: Value,
    by_trace: bool,
    place: &dyn Fn() -> String,
) -> Vec<Piece> {
    match preset {
        Preset::Openai | Preset::Anthropic | Preset::Gemini | Preset::Bedrock => {
            vec![pairs::split(record)]
        }
        Preset::Conversation => transcript::split(record, &place()),
        Preset::Litellm => vec![litellm::split(record)],
        Preset::Otel => otel::split(record, by_trace),
        Preset::Langfuse => langfuse::split(record, by_trace),
        Preset::Langsmith => vec![langsmith::split(record, by_trace)],
        Preset::Llm => vec![llm::split(record)],
    }
}

/// The rows in one group's parts, which are in the log's order. Each comes with the index of the
/// part that gives its place.
pub fn join(preset: Preset, parts: Vec<Value>) -> Vec<(usize, StandardRow)> {
    let each = |parts: Vec<Value>, call: fn(Value) -> Call| {
        Vec::from_iter(parts.into_iter().map(call).enumerate())
    };
    let calls = match preset {
        Preset::Otel => otel::join(parts),
        Preset::Langfuse => each(parts, langfuse::call_of),
        Preset::Langsmith => each(parts, langsmith::call_of),
        Preset::Llm => llm::join(parts),
        _ => pairs::join(parts),
    };
    nesting::without_doubles(Vec::from_iter(
        calls.into_iter().map(|(at, call)| (at, call.into_row())),
    ))
}

/// The row of a lone record that may be in one of these layouts, or may be a row already.
pub fn as_row(presets: &[Preset], record: Value) -> Value {
    let row = choose(presets, &record).map(|preset| row_of(preset, record.clone()));
    row.ok().filter(Value::is_object).unwrap_or(record)
}

/// The whole row of a record that the scan read only the [`Preset::fields`] of.
pub fn row_of(preset: Preset, record: Value) -> Value {
    match split(preset, record, false, &String::new).pop() {
        Some(Piece::Call(call)) => call.into_row().fields,
        _ => Value::Null,
    }
}
