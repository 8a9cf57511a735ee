//! Reads the messages or the request that a log row or a prompt builder gives.

use serde_json::Value;

use crate::chat::{Message, Request};
use crate::expr::embedded_json;
use crate::util::secrets;

pub(super) fn of_messages(value: Value) -> Result<Request, &'static str> {
    let value = decoded(value);
    let mistake = match &value {
        Value::Object(fields) if fields.contains_key("messages") => {
            "this is a whole request; write `request =` in place of `messages =`"
        }
        Value::String(_) => {
            "this is text, not a list of messages; for a plain prompt write \
             `user_text = \"{{ row.FIELD }}\"`"
        }
        _ => "expected a list of messages, each with a `role`; leave such rows out with `where`",
    };
    Message::read_all(value).map(Request::new).ok_or(mistake)
}

pub(super) fn of_request(value: Value) -> Result<Request, &'static str> {
    let Value::Object(mut parameters) = decoded(value) else {
        return Err("expected a request, which is an object with `messages`");
    };
    let messages = parameters.shift_remove("messages").unwrap_or_default();
    // A builder may hand over the arguments of its client library, key included.
    secrets::remove_from_request(&mut parameters);
    Ok(Request {
        parameters,
        ..of_messages(messages)?
    })
}

/// Loggers often store JSON as text.
fn decoded(value: Value) -> Value {
    value.as_str().and_then(embedded_json).unwrap_or(value)
}
