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
mod openai;
mod otel;
mod parameters;
mod values;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::call::{Call, Piece};
pub use self::damage::prompt_damage;

/// A layout that a well-known logger writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    Openai,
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

/// The layout that a record is in, if it is a known one.
pub fn recognise(record: &Value) -> Option<Preset> {
    // The loosest test comes last.
    [
        Preset::Otel,
        Preset::Litellm,
        Preset::Langfuse,
        Preset::Langsmith,
        Preset::Llm,
        Preset::Openai,
    ]
    .into_iter()
    .find(|preset| is_in(*preset, record))
}

fn is_in(preset: Preset, record: &Value) -> bool {
    match preset {
        Preset::Openai => openai::recognises(record),
        Preset::Litellm => litellm::recognises(record),
        Preset::Otel => otel::recognises(record),
        Preset::Langfuse => langfuse::recognises(record),
        Preset::Langsmith => langsmith::recognises(record),
        Preset::Llm => llm::recognises(record),
    }
}

/// An error says that the record is in another layout.
pub fn split(preset: Preset, record: Value) -> Result<Vec<Piece>, String> {
    let preset = match preset {
        // Langfuse's SDK sends OpenTelemetry spans.
        Preset::Langfuse if otel::recognises(&record) => Preset::Otel,
        other => other,
    };
    if !is_in(preset, &record) {
        let likely = recognise(&record).map(|other| format!(", but in that of `{other}`"));
        let likely = likely.unwrap_or_default();
        return Err(format!(
            "it is not in the layout of the preset `{preset}`{likely}"
        ));
    }
    Ok(match preset {
        Preset::Openai => vec![openai::split(record)],
        Preset::Litellm => vec![litellm::split(record)],
        Preset::Otel => otel::split(record),
        Preset::Langfuse => langfuse::split(record),
        Preset::Langsmith => vec![langsmith::split(record)],
        Preset::Llm => vec![llm::split(record)],
    })
}

/// The calls in one group's parts, which are in the log's order. Each comes with the index of the
/// part that gives its place.
pub fn join(preset: Preset, parts: Vec<Value>) -> Vec<(usize, Call)> {
    match preset {
        Preset::Openai => openai::join(parts),
        Preset::Otel | Preset::Langfuse => otel::join(parts),
        Preset::Llm => llm::join(parts),
        Preset::Litellm | Preset::Langsmith => Vec::new(),
    }
}
