//! From cases to the requests that production would have sent.

mod body;
mod builder;
mod logged;
mod relay;

use serde_json::Value;

use crate::chat::{self, Role};
use crate::config::{Arm, Config, Conversation, Endpoint, Prompt, Task};
use crate::expr::{Row, Scope};
use crate::records::{ByTask, Case, Format, Request};
use crate::scoring::{at_case, logged_answer};
use crate::util::error::{Error, Result};
use crate::util::files::Spooled;
pub use body::for_endpoint;
pub use relay::{has_own_conversation, relay, replaced_system};

/// A request for every case, drawn or pinned, and every endpoint that answers for its task.
pub fn build(config: &Config, cases: &[Case]) -> Result<Vec<Request>> {
    let (mut requests, cases) = (Vec::new(), ByTask::new(cases));
    for task in config.tasks.values() {
        requests.extend(build_for_task(config, task, cases.of(&task.name))?);
    }
    Ok(requests)
}

/// `drawn` are the task's own.
pub fn build_for_task(config: &Config, task: &Task, drawn: &[&Case]) -> Result<Vec<Request>> {
    let cases = Vec::from_iter(
        drawn
            .iter()
            .copied()
            .chain(task.pinned.iter().map(|it| &it.case)),
    );
    let mut requests = Vec::new();
    for (arm, endpoint) in config.endpoints_for(task) {
        requests.extend(build_for_arm(config, task, arm, endpoint, &cases)?);
    }
    Ok(requests)
}

fn build_for_arm(
    config: &Config,
    task: &Task,
    arm: &Arm,
    endpoint: &Endpoint,
    cases: &[&Case],
) -> Result<Vec<Request>> {
    let settings = task.settings_for(&arm.name);
    let Some(prompt) = &settings.prompt else {
        return Ok(Vec::new());
    };
    let request = |case: &Case, built: Option<chat::Request>| {
        let row = case.load_row()?;
        let mut request = chat_request(prompt, row.row(), built)?;
        let may_hold_it = prompt.logged().is_some()
            && request
                .messages
                .last()
                .is_some_and(|it| it.role() == Some(Role::Assistant));
        if may_hold_it && let Ok(answer) = logged_answer(task, row.row())? {
            logged::drop_answer(&mut request, &answer);
        }
        let body = body::assemble(request, &task.name, settings, endpoint);
        Ok(Request {
            format: Format,
            task: task.name.clone(),
            id: case.id.clone(),
            arm: arm.name.clone(),
            made_from: config.request_made_from(task, arm, &case.row.json()?),
            body: Spooled::new(Value::from(body).to_string()),
        })
    };
    let request = |case: &Case, built| request(case, built).map_err(|error| at_case(error, case));
    match &prompt.conversation {
        Conversation::Builder {
            program,
            timeout,
            place,
        } => {
            let built = builder::run(
                program,
                *timeout,
                (&task.name, config.own_name(arm)),
                cases,
                |case, it| request(case, Some(it)),
            );
            built
                .map_err(|error| error.at(place))?
                .into_iter()
                .collect()
        }
        _ => cases.iter().map(|case| request(case, None)).collect(),
    }
}

/// The request before the config's parameters are added.
fn chat_request(
    prompt: &Prompt,
    row: Row<'_>,
    built: Option<chat::Request>,
) -> Result<chat::Request> {
    let scope = Scope::of_row(row);
    let mut request = match &prompt.conversation {
        Conversation::User(template) => chat::Request::of_user(template.render(row)?),
        Conversation::Messages(expr) => logged::of_messages(expr.value(&scope)?.into_owned())
            .map_err(|cause| expr.error(cause))?,
        Conversation::Request(expr) => logged::of_request(expr.value(&scope)?.into_owned())
            .map_err(|cause| expr.error(cause))?,
        Conversation::Builder { .. } => {
            built.ok_or_else(|| Error::input("the builder wrote too few lines"))?
        }
    };
    if let Some(system) = &prompt.system {
        request.set_system(system.render(row)?);
    }
    Ok(request)
}
