//! What the report must say about how an endpoint was asked.

use crate::chat::{RawRequest, is_version_of};
use crate::config::{Api, Endpoint};
use crate::endpoint::{Address, Identity};
use crate::records::{Note, Reply};

pub struct EndpointNotes {
    always: Vec<Note>,
    /// The requested model, where the name in a reply is all that identifies it.
    unproven_model: Option<String>,
    ignores_tools: bool,
    ignores_schema: bool,
}

impl EndpointNotes {
    pub fn new(endpoint: &Endpoint, identity: &Identity) -> Self {
        let mut always = Vec::new();
        if !endpoint.omit.is_empty() {
            always.push(Note::Omitted(endpoint.omit.clone()));
        }
        let mut addresses = endpoint
            .urls
            .iter()
            .filter_map(|url| Address::parse(url).ok());
        Self {
            always,
            unproven_model: identity.weights.is_none().then(|| endpoint.model.clone()),
            ignores_tools: identity.ignores_tools,
            ignores_schema: endpoint.api == Api::Openai
                && addresses.any(|address| address.host() == "api.anthropic.com"),
        }
    }

    pub fn add_to(&self, reply: &mut Reply, body: &str) {
        reply.notes.extend(self.always.iter().cloned());
        if let Some((requested, named)) = self.unproven_model.as_ref().zip(reply.served_by.as_ref())
            && !is_version_of(named, requested)
        {
            let (requested, answered) = (requested.clone(), named.clone());
            reply.notes.push(Note::OtherName {
                requested,
                answered,
            });
        }
        let has =
            |name| RawRequest::read(body).is_some_and(|request| request.field(name).is_some());
        if self.ignores_tools && has("tools") {
            reply.notes.push(Note::ToolsIgnored);
        }
        if self.ignores_schema && has("response_format") {
            reply.notes.push(Note::SchemaIgnored);
        }
    }
}
