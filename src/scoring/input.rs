//! What a case asked, for people to read.

use serde_json::Value;

use crate::config::{Conversation, Task};
use crate::expr::{Scope, embedded_json};
use crate::ingest::{INPUT_NAMES, loose_name};
use crate::records::{Case, Request, as_text, is_a_conversation, message_text};

const UNKNOWN: &str = "(Not shown. Give the task a `prompt` that says which field is the input.)";

/// The messages of the request, or else the logged ones.
pub fn messages(task: &Task, case: &Case, request: Option<&Request>) -> Vec<Value> {
    let sent = request.and_then(|request| serde_json::from_str(request.body.get()).ok());
    let logged = || match &task.base.prompt.as_ref()?.conversation {
        Conversation::Messages(expr) | Conversation::Request(expr) => {
            conversation_in(&*expr.value(&Scope::of_row(case.row())).ok()?)
        }
        Conversation::User(_) | Conversation::Builder { .. } => None,
    };
    (sent.as_ref().and_then(conversation_in))
        .or_else(logged)
        .or_else(|| conversation_in(&case.row["request"]))
        .or_else(|| conversation_in(&case.row))
        .unwrap_or_default()
}

/// What the model was answering. The rest of the row is not shown, since it may hold anything.
pub fn input(task: &Task, case: &Case, request: Option<&Request>) -> String {
    let last = |messages: Vec<Value>| messages.iter().rev().find_map(message_text);
    let rendered = || match &task.base.prompt.as_ref()?.conversation {
        Conversation::User(template) => template.render(case.row()).ok(),
        _ => None,
    };
    let judged = || {
        let question = task.judge()?.question.as_ref()?;
        question.label(&Scope::of_row(case.row())).ok()?
    };
    let is_an_answer = |name: &str| {
        let mut reads = task
            .logged
            .iter()
            .chain(&task.truth)
            .flat_map(|expr| expr.reads());
        reads.any(|read| read.path.get(1).is_some_and(|field| field == name))
    };
    let named = |wanted: &str| {
        let mut fields = case.row.as_object()?.iter();
        let (_, value) =
            fields.find(|(name, _)| loose_name(name) == wanted && !is_an_answer(name))?;
        let text = value.is_string().then(|| as_text(value));
        conversation_in(value).and_then(last).or(text)
    };
    // `user` is as often an address or an id as it is a message.
    let mut names = INPUT_NAMES.split(' ').filter(|name| *name != "user");
    last(messages(task, case, request))
        .or_else(rendered)
        .or_else(judged)
        .or_else(|| names.find_map(named))
        .unwrap_or_else(|| UNKNOWN.to_owned())
}

/// A list of messages, or a request's, also where a logger stored it as text.
fn conversation_in(value: &Value) -> Option<Vec<Value>> {
    match value {
        Value::String(text) => conversation_in(&embedded_json(text)?),
        Value::Object(fields) => conversation_in(fields.get("messages")?),
        list => list.as_array().filter(|_| is_a_conversation(list)).cloned(),
    }
}
