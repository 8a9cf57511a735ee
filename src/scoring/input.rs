//! What a case asked, for people to read.

use crate::chat::{Message, messages_in};
use crate::config::{Conversation, Task};
use crate::expr::{Row, Scope};
use crate::ingest::{INPUT_NAMES, loose_name};

pub const UNKNOWN_INPUT: &str =
    "(Not shown. Give the task a `prompt` that says which field is the input.)";

/// The messages of the request, or else the logged ones.
pub(super) fn messages(task: &Task, row: Row<'_>, request: Option<&str>) -> Vec<Message> {
    let sent = request.map(messages_in);
    let logged = || {
        let expr = task.logged_prompt()?;
        Message::find_all(&*expr.value(&Scope::of_row(row)).ok()?)
    };
    sent.filter(|sent| !sent.is_empty())
        .or_else(logged)
        .or_else(|| Message::find_all(&row.fields["request"]))
        .or_else(|| Message::find_all(row.fields))
        .unwrap_or_default()
}

/// What the model was answering. The rest of the row is not shown, since it may hold anything.
pub(super) fn input(task: &Task, row: Row<'_>, messages: Vec<Message>) -> Option<String> {
    let last = |messages: Vec<Message>| messages.iter().rev().find_map(Message::shown);
    let rendered = || match &task.base.prompt.as_ref()?.conversation {
        Conversation::User(template) => template.render(row).ok(),
        _ => None,
    };
    let judged = || {
        let question = task.judges().find_map(|judge| judge.question.as_ref())?;
        question.label(&Scope::of_row(row)).ok()?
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
        let mut fields = row.fields.as_object()?.iter();
        let (_, value) =
            fields.find(|(name, _)| loose_name(name) == wanted && !is_an_answer(name))?;
        let text = value.as_str().map(str::to_owned);
        Message::find_all(value).and_then(last).or(text)
    };
    // `user` is as often an address or an id as it is a message.
    let mut names = INPUT_NAMES.split(' ').filter(|name| *name != "user");
    last(messages)
        .or_else(rendered)
        .or_else(judged)
        .or_else(|| names.find_map(named))
}
