//! Reads the messages or the request that a log row or a prompt builder gives.

use serde_json::{Value, json};

use crate::chat::{self, CONVERSATION_KEYS, Dialect, Request, Role, completions, gap};
use crate::expr::embedded_json;
use crate::records::Reply;
use crate::util::secrets;

pub(super) fn of_messages(value: Value) -> Result<Request, &'static str> {
    match decoded(value) {
        Value::Object(fields) if fields.contains_key("messages") => {
            Err("this is a whole request; write `request =` in place of `messages =`")
        }
        Value::String(_) => Err(
            "this is text, not a list of messages; for a plain prompt write \
             `user_text = \"{{ row.FIELD }}\"`",
        ),
        list => read(json!({"messages": list})),
    }
}

pub(super) fn of_request(value: Value) -> Result<Request, &'static str> {
    let Value::Object(mut parameters) = decoded(value) else {
        return Err("expected a request, which is an object with `messages`");
    };
    let conversation = CONVERSATION_KEYS
        .iter()
        .find_map(|key| parameters.shift_remove_entry(*key));
    // A builder may hand over the arguments of its client library, key included.
    secrets::remove_from_request(&mut parameters);
    parameters.extend(conversation);
    let request = Value::from(parameters);
    match &request["messages"] {
        text @ Value::String(_) if Dialect::of_request(&request) == Dialect::Completions => {
            of_messages(text.clone()).and_then(|_| read(request))
        }
        _ => read(request),
    }
}

fn read(request: Value) -> Result<Request, &'static str> {
    chat::read_request(request).map_err(|why| match why {
        gap::UNKNOWN_PROMPT => {
            "expected a list of messages, each with a `role`; leave such rows out with `where`"
        }
        other => other,
    })
}

/// An application appends the reply to its messages, and a logger that holds that list writes it later.
pub(super) fn drop_answer(request: &mut Request, logged: &Reply) {
    let is_the_answer = |last: &mut chat::Message| {
        let said = completions::read_message(last.json(), &Value::Null).ok();
        let calls = |calls: &[chat::ToolCall]| {
            Vec::from_iter(
                calls
                    .iter()
                    .map(|it| (it.name.clone(), it.parsed_arguments())),
            )
        };
        last.role() == Some(Role::Assistant)
            && said.is_some_and(|it| {
                logged.has_text(&it.text) && calls(&it.tool_calls) == calls(&logged.tool_calls)
            })
    };
    if request.messages.len() > 1 {
        request.messages.pop_if(is_the_answer);
    }
}

/// Loggers often store JSON as text.
fn decoded(value: Value) -> Value {
    value.as_str().and_then(embedded_json).unwrap_or(value)
}
