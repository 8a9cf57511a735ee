//! Changes to a request on its way out. Each one that could change an answer leaves a note.

use std::sync::Mutex;

use serde_json::value::RawValue;

use crate::chat::RawRequest;
use crate::records::{Note, RefusedField};
use crate::util::system::lock;

/// The fields that this endpoint has refused so far.
#[derive(Default)]
pub struct Adapter {
    refused: Mutex<Vec<RefusedField>>,
}

pub struct Outgoing {
    pub body: String,
    pub notes: Vec<Note>,
    /// The refusals that this body already allows for.
    applied: Vec<RefusedField>,
}

#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub stream: bool,
    pub no_prompt_cache: bool,
    /// For a gateway that has just answered from a cache of its own.
    pub no_gateway_cache: bool,
}

impl Adapter {
    /// Learns of a refusal, and says whether sending again would differ.
    pub fn learn(&self, field: RefusedField, sent: &Outgoing) -> bool {
        let mut refused = lock(&self.refused);
        if !refused.contains(&field) {
            refused.push(field);
        }
        !sent.applied.contains(&field)
    }

    pub fn prepare(&self, body: &str, extras: Extras) -> Outgoing {
        let applied = lock(&self.refused).clone();
        let mut notes = Vec::new();
        let is_plain = applied.is_empty()
            && !extras.stream
            && !extras.no_prompt_cache
            && !extras.no_gateway_cache;
        let changed = (!is_plain).then(|| change(body, extras, &applied, &mut notes));
        Outgoing {
            body: changed.flatten().unwrap_or_else(|| body.to_owned()),
            notes,
            applied,
        }
    }
}

/// Only top-level fields change; the others keep their bytes.
fn change(
    body: &str,
    extras: Extras,
    refused: &[RefusedField],
    notes: &mut Vec<Note>,
) -> Option<String> {
    let mut request = RawRequest::read(body)?;
    let fields = &mut request.0;
    if extras.stream {
        fields.insert("stream".into(), RawValue::TRUE);
        let options = serde_json::from_str(r#"{"include_usage":true}"#).ok()?;
        fields.insert("stream_options".into(), options);
    }
    if extras.no_prompt_cache {
        fields.insert("cache_prompt".into(), RawValue::FALSE);
    }
    if extras.no_gateway_cache {
        fields.insert(
            "cache".into(),
            serde_json::from_str(r#"{"no-cache":true}"#).ok()?,
        );
    }
    for &field in refused {
        let Some(value) = fields.shift_remove(field.name()) else {
            continue;
        };
        if field == RefusedField::MaxTokens {
            fields
                .entry("max_completion_tokens".into())
                .or_insert(value);
        }
        notes.push(Note::Refused(field));
    }
    notes.sort_by_key(Note::to_string);
    Some(request.write())
}
