//! From a client's own request to the one that an endpoint gets.

use serde_json::{Map, Value};

use super::body::{assemble, for_endpoint};
use crate::chat::{Request, TOKEN_LIMITS};
use crate::config::{Conversation, Endpoint, Prompt, Task};
use crate::expr::{Row, Template};
use crate::util::error::Result;

/// With a task, the request is shaped as a logged one is in that task's replay.
pub fn relay(
    request: &Request,
    task: Option<&Task>,
    (arm, endpoint): (&str, &Endpoint),
    row: Row<'_>,
) -> Result<Map<String, Value>> {
    let mut relayed = request.clone();
    let mut body = match task {
        Some(task) => {
            if let Some(system) = replaced_system(task, arm) {
                relayed.set_system(system.render(row)?);
            }
            assemble(relayed, &task.name, task.settings_for(arm), endpoint)
        }
        None => {
            relayed.parameters.entry("temperature").or_insert(0.into());
            for_endpoint(relayed.write(), endpoint)
        }
    };
    let limit_in = |fields: &Map<String, Value>, key: &str| fields.get(key)?.as_u64();
    let asked = TOKEN_LIMITS
        .iter()
        .filter_map(|key| limit_in(&request.parameters, key));
    if let Some(asked) = asked.min() {
        // A client may ask for less than the arm's limit, but not for more.
        for key in TOKEN_LIMITS {
            if limit_in(&body, key).is_some_and(|limit| limit > asked) {
                body.insert(key.to_owned(), asked.into());
            }
        }
    }
    Ok(body)
}

/// The system prompt that this arm gets in place of the one that the application sends.
pub fn replaced_system<'a>(task: &'a Task, arm: &str) -> Option<&'a Template> {
    let prompt = task.settings_for(arm).prompt.as_ref()?;
    let own = prompt.system.as_ref()?;
    let usual = task.base.prompt.as_ref().and_then(|p| p.system.as_ref());
    let is_the_applications = matches!(prompt.conversation, Conversation::User(_))
        && usual.is_some_and(|usual| usual.source() == own.source());
    (!is_the_applications).then_some(own)
}

/// Whether the arm's messages are built from a log row in another way than the application's.
pub fn has_own_conversation(task: &Task, arm: &str) -> bool {
    let form = |prompt: &Option<Prompt>| match &prompt.as_ref()?.conversation {
        Conversation::User(template) => Some(template.source().to_owned()),
        Conversation::Messages(expr) | Conversation::Request(expr) => Some(expr.source().into()),
        Conversation::Builder { program, .. } => Some(program.words().join("\n")),
    };
    let usual = form(&task.base.prompt);
    usual.is_some() && usual != form(&task.settings_for(arm).prompt)
}
