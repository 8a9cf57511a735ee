//! From cases to the requests that production would have sent.

mod body;
mod builder;
mod logged;
mod relay;

use serde_json::value::to_raw_value;

use crate::chat::{self, Role};
use crate::config::{Arm, Config, Conversation, Endpoint, Prompt, Task};
use crate::expr::Scope;
use crate::records::{Case, Format, Request};
use crate::scoring::{at_case, logged_answer};
use crate::util::error::{Error, Result};
pub use body::for_endpoint;
pub use relay::{has_own_conversation, relay, replaced_system};

/// A request for every case, drawn or pinned, and every endpoint that answers for its task.
pub fn build(config: &Config, cases: &[Case]) -> Result<Vec<Request>> {
    let mut requests = Vec::new();
    for task in config.tasks.values() {
        requests.extend(build_for_task(config, task, cases)?);
    }
    Ok(requests)
}

pub fn build_for_task(config: &Config, task: &Task, cases: &[Case]) -> Result<Vec<Request>> {
    let drawn = cases.iter().filter(|case| case.task == task.name);
    let cases = Vec::from_iter(drawn.chain(task.pinned.iter().map(|it| &it.case)));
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
    let mut built = match &prompt.conversation {
        Conversation::Builder {
            program,
            timeout,
            place,
        } => {
            let built = builder::run(program, *timeout, (&task.name, config.own_name(arm)), cases);
            built.map_err(|error| error.at(place))?.into_iter()
        }
        _ => Vec::new().into_iter(),
    };
    let mut request = |case: &Case| {
        let mut request = chat_request(prompt, case, built.next())?;
        let may_hold_it = prompt.logged().is_some()
            && request
                .messages
                .last()
                .is_some_and(|it| it.role() == Some(Role::Assistant));
        if may_hold_it && let Ok(answer) = logged_answer(task, case.row())? {
            logged::drop_answer(&mut request, &answer);
        }
        let body = body::assemble(request, &task.name, settings, endpoint);
        Ok(Request {
            format: Format,
            task: task.name.clone(),
            id: case.id.clone(),
            arm: arm.name.clone(),
            made_from: config.request_made_from(task, arm, &case.row),
            body: to_raw_value(&body).map_err(|error| Error::input(error.to_string()))?,
        })
    };
    cases
        .iter()
        .map(|case| request(case).map_err(|error| at_case(error, case)))
        .collect()
}

/// The request before the config's parameters are added.
fn chat_request(
    prompt: &Prompt,
    case: &Case,
    built: Option<chat::Request>,
) -> Result<chat::Request> {
    let scope = Scope::of_row(case.row());
    let mut request = match &prompt.conversation {
        Conversation::User(template) => chat::Request::of_user(template.render(case.row())?),
        Conversation::Messages(expr) => logged::of_messages(expr.value(&scope)?.into_owned())
            .map_err(|cause| expr.error(cause))?,
        Conversation::Request(expr) => logged::of_request(expr.value(&scope)?.into_owned())
            .map_err(|cause| expr.error(cause))?,
        Conversation::Builder { .. } => {
            built.ok_or_else(|| Error::input("the builder wrote too few lines"))?
        }
    };
    if let Some(system) = &prompt.system {
        request.set_system(system.render(case.row())?);
    }
    Ok(request)
}
