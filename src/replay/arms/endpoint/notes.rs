//! What the report must say about how an endpoint was asked.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::names::is_version_of;
use crate::config::Endpoint;
use crate::endpoint::{Address, Identity};
use crate::records::Reply;

pub struct Notes {
    always: Vec<String>,
    /// The requested model, where the name in a reply is all that identifies it.
    unproven_model: Option<String>,
    ignores_tools: bool,
    ignores_schema: bool,
}

#[derive(Default, Deserialize)]
struct Features {
    tools: Option<IgnoredAny>,
    response_format: Option<IgnoredAny>,
}

impl Notes {
    pub fn new(endpoint: &Endpoint, identity: &Identity) -> Self {
        let mut always = Vec::new();
        if identity.weights.is_none() && endpoint.revision.is_none() {
            always.push(
                "the server cannot prove which model it serves, so stored answers would outlive a \
                 change of model; set the arm's `revision`, and change it when the model changes"
                    .to_owned(),
            );
        }
        if !endpoint.omit.is_empty() {
            always.push(format!(
                "`omit` left out of each request: {}",
                endpoint.omit.join(", ")
            ));
        }
        let mut addresses = endpoint
            .urls
            .iter()
            .filter_map(|url| Address::parse(url).ok());
        Self {
            always,
            unproven_model: identity.weights.is_none().then(|| endpoint.model.clone()),
            ignores_tools: identity.ignores_tools,
            ignores_schema: addresses.any(|address| address.host() == "api.anthropic.com"),
        }
    }

    pub fn add_to(&self, reply: &mut Reply, body: &str) {
        reply.notes.extend(self.always.iter().cloned());
        if let Some((requested, named)) = self.unproven_model.as_ref().zip(reply.served_by.as_ref())
            && !is_version_of(named, requested)
        {
            reply.notes.push(format!(
                "asked for `{requested}`, the server answered as `{named}`"
            ));
        }
        if !self.ignores_tools && !self.ignores_schema {
            return;
        }
        let features: Features = serde_json::from_str(body).unwrap_or_default();
        if self.ignores_tools && features.tools.is_some() {
            let note = "the server's chat template knows no tools, so the model never saw them";
            reply.notes.push(note.to_owned());
        }
        if self.ignores_schema && features.response_format.is_some() {
            let note = "this API ignores `response_format`, so the model knows the schema only if \
                the prompt states it";
            reply.notes.push(note.to_owned());
        }
    }
}
