//! Changes to a request on its way out. Each one that could change an answer leaves a note.

use std::borrow::Cow;
use std::sync::Mutex;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::chat::{Dialect, RawRequest, write_request};
use crate::config::Endpoint;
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
    /// Whether its token limit is one that the API needs, and that nobody asked for.
    pub has_made_up_limit: bool,
}

/// A stored request in the form of the endpoint's API.
pub struct Translated<'a> {
    body: Cow<'a, str>,
    left_out: Vec<String>,
    has_made_up_limit: bool,
    dialect: Dialect,
}

impl<'a> Translated<'a> {
    /// An error says what the API cannot express.
    pub fn new(body: &'a str, endpoint: &Endpoint) -> Result<Self, String> {
        let dialect = endpoint.api.dialect();
        let Some(mut written) = write_request(body, dialect, &endpoint.model)? else {
            return Ok(Self {
                body: body.into(),
                left_out: Vec::new(),
                has_made_up_limit: false,
                dialect,
            });
        };
        written.body.retain(|name, _| !endpoint.omit.contains(name));
        Ok(Self {
            body: Value::from(written.body).to_string().into(),
            left_out: written.left_out,
            has_made_up_limit: written.has_made_up_limit,
            dialect,
        })
    }

    pub fn body(&self) -> &str {
        &self.body
    }
}

#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub stream: bool,
    pub no_prompt_cache: bool,
    /// For a gateway that has just answered from a cache of its own.
    pub no_gateway_cache: bool,
    /// For a server that ignores `max_completion_tokens`.
    pub older_limit: bool,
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

    pub fn prepare(&self, request: &Translated<'_>, extras: Extras) -> Outgoing {
        let (body, applied) = (request.body(), lock(&self.refused).clone());
        let mut notes = Vec::from_iter(
            (!request.left_out.is_empty()).then(|| Note::LeftOut(request.left_out.clone())),
        );
        let is_plain = applied.is_empty()
            && !extras.stream
            && !extras.no_prompt_cache
            && !extras.no_gateway_cache
            && !extras.older_limit;
        let changed = (!is_plain).then(|| change(request, extras, &applied, &mut notes));
        Outgoing {
            body: changed.flatten().unwrap_or_else(|| body.to_owned()),
            notes,
            applied,
            has_made_up_limit: request.has_made_up_limit,
        }
    }
}

/// Only top-level fields change; the others keep their bytes.
fn change(
    translated: &Translated<'_>,
    extras: Extras,
    refused: &[RefusedField],
    notes: &mut Vec<Note>,
) -> Option<String> {
    let mut request = RawRequest::read(translated.body())?;
    let is_chat = translated.dialect == Dialect::Completions;
    let fields = &mut request.0;
    if extras.stream {
        fields.insert("stream".into(), RawValue::TRUE);
    }
    if let Some(limit) = extras
        .older_limit
        .then(|| fields.shift_remove("max_completion_tokens"))
        .flatten()
    {
        fields.insert("max_tokens".into(), limit);
    }
    if extras.stream && is_chat {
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
    for &field in refused
        .iter()
        .filter(|it| is_chat || **it != RefusedField::MaxTokens)
    {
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
