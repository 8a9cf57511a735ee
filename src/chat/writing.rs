//! What the writers of all APIs have in common.

use serde_json::{Map, Value};

use super::dialect::{Dialect, NATIVE, merge};
use super::json::items;
use super::message::kind_of;
use crate::util::text::clip;

/// Parameters of chat completions, and of its common servers, that another API must not get as they are.
const OF_CHAT_ONLY: &str = "stop seed n frequency_penalty presence_penalty repetition_penalty min_p \
    logit_bias logprobs top_logprobs prediction modalities audio web_search_options stream_options";

/// A request in the form of the API that it goes to.
#[derive(Debug, Default)]
pub struct Written {
    pub body: Map<String, Value>,
    /// The parameters that this API does not have.
    pub left_out: Vec<String>,
    /// Whether the API needs a token limit, and got one that nobody asked for.
    pub has_made_up_limit: bool,
}

impl Written {
    pub(super) fn set(&mut self, name: &str, value: Value) {
        if !value.is_null() {
            merge(self.body.entry(name).or_insert(Value::Null), &value);
        }
    }

    /// Any other name is taken to be this API's own, as the arm's `params` may hold it.
    pub(super) fn pass_on(&mut self, name: &str, value: &Value, also_unknown: &[&str]) {
        match OF_CHAT_ONLY.split(' ').any(|it| it == name) || also_unknown.contains(&name) {
            true => self.left_out.push(name.to_owned()),
            false => self.set(name, value.clone()),
        }
    }

    /// Takes the parameters that were kept for this API, and names those kept for others.
    pub(super) fn restore(&mut self, dialect: Dialect, request: &Value) {
        for (api, kept) in request[NATIVE].as_object().into_iter().flatten() {
            for (name, value) in kept.as_object().into_iter().flatten() {
                match api == dialect.name() {
                    true => self.set(name, value.clone()),
                    false => self.left_out.push(name.clone()),
                }
            }
        }
    }
}

/// Why a request has no form in an API. Sending the rest would be another call than production's.
pub(super) fn cannot(dialect: Dialect, what: &str) -> String {
    format!("`api = \"{}\"` cannot express {what}", dialect.name())
}

pub(super) fn cannot_send(dialect: Dialect, part: &Value) -> String {
    cannot(
        dialect,
        &format!("a part of the kind `{}`", clip(&kind_of(part), 40)),
    )
}

/// Writes each part of a list, and leaves text as it is.
pub(super) fn content_with(
    content: &Value,
    write: impl Fn(&Value) -> Result<Value, String>,
) -> Result<Value, String> {
    match content {
        Value::Array(_) => items(content).iter().map(write).collect(),
        text => Ok(text.clone()),
    }
}
