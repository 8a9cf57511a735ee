//! Changes to a request on its way out. Each one that could change an answer leaves a note.

use std::sync::Mutex;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::fault::Field;
use crate::util::system::lock;

/// The fields that this endpoint has refused so far.
#[derive(Default)]
pub struct Adapter {
    refused: Mutex<Vec<Field>>,
}

pub struct Outgoing {
    pub body: String,
    pub notes: Vec<String>,
    /// The refusals that this body already heeds.
    heeded: Vec<Field>,
}

#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub stream: bool,
    pub no_prompt_cache: bool,
}

impl Adapter {
    /// Learns of a refusal, and says whether sending again would differ.
    pub fn learn(&self, field: Field, sent: &Outgoing) -> bool {
        let mut refused = lock(&self.refused);
        if !refused.contains(&field) {
            refused.push(field);
        }
        !sent.heeded.contains(&field)
    }

    pub fn prepare(&self, body: &str, extras: Extras) -> Outgoing {
        let heeded = lock(&self.refused).clone();
        let mut notes = Vec::new();
        let is_plain = heeded.is_empty() && !extras.stream && !extras.no_prompt_cache;
        let changed = (!is_plain).then(|| change(body, extras, &heeded, &mut notes));
        Outgoing {
            body: changed
                .and_then(Result::ok)
                .unwrap_or_else(|| body.to_owned()),
            notes,
            heeded,
        }
    }
}

/// Only top-level fields change; the others keep their bytes.
fn change(
    body: &str,
    extras: Extras,
    refused: &[Field],
    notes: &mut Vec<String>,
) -> serde_json::Result<String> {
    let mut fields: IndexMap<String, &RawValue> = serde_json::from_str(body)?;
    if extras.stream {
        fields.insert("stream".into(), RawValue::TRUE);
        let options = serde_json::from_str(r#"{"include_usage":true}"#)?;
        fields.insert("stream_options".into(), options);
    }
    if extras.no_prompt_cache {
        fields.insert("cache_prompt".into(), RawValue::FALSE);
    }
    for field in refused {
        let name = match field {
            Field::MaxTokens => "max_tokens",
            Field::Temperature => "temperature",
            Field::CachePrompt => "cache_prompt",
            Field::StreamOptions => "stream_options",
        };
        let Some(value) = fields.shift_remove(name) else {
            continue;
        };
        let consequence = match field {
            Field::MaxTokens => {
                fields
                    .entry("max_completion_tokens".into())
                    .or_insert(value);
                "the limit was sent as `max_completion_tokens`, which counts reasoning too"
            }
            Field::Temperature => {
                "it was left out, and answers are sampled at the server's default"
            }
            Field::CachePrompt => "its prompt cache could not be turned off",
            Field::StreamOptions => "streamed answers may have no token counts",
        };
        notes.push(format!("the server refused `{name}`, so {consequence}"));
    }
    notes.sort();
    serde_json::to_string(&fields)
}
