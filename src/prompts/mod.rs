//! From cases to the requests that production would have sent.

mod body;
mod builder;
mod draft;
mod relay;

use serde_json::value::to_raw_value;

use crate::config::{Arm, Config, Conversation, Endpoint, Prompt, Task};
use crate::expr::Scope;
use crate::records::{Case, Format, Request};
use crate::scoring::at_case;
use crate::util::error::{Error, Result};
pub use body::{TOKEN_LIMITS, for_endpoint};
use draft::Draft;
pub use relay::{has_own_conversation, relay, replaced_system};

/// A request for every case and every endpoint that answers for its task.
pub fn build(config: &Config, cases: &[Case]) -> Result<Vec<Request>> {
    let mut requests = Vec::new();
    for task in config.tasks.values() {
        let cases: Vec<&Case> = cases.iter().filter(|case| case.task == task.name).collect();
        for (arm, endpoint) in config.endpoints_for(task) {
            requests.extend(build_for_arm(config, task, arm, endpoint, &cases)?);
        }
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
    let setup = task.settings_for(&arm.name);
    let Some(prompt) = &setup.prompt else {
        return Ok(Vec::new());
    };
    let mut built = match &prompt.conversation {
        Conversation::Builder {
            program,
            timeout,
            place,
        } => {
            let drafts = builder::run(program, *timeout, (&task.name, &arm.name), cases);
            drafts.map_err(|error| error.at(place))?.into_iter()
        }
        _ => Vec::new().into_iter(),
    };
    let mut request = |case: &Case| {
        let draft = draft(prompt, case, built.next())?;
        let body = body::assemble(draft, &task.name, setup, endpoint);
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

fn draft(prompt: &Prompt, case: &Case, built: Option<Draft>) -> Result<Draft> {
    let scope = Scope::of_row(case.row());
    let mut draft = match &prompt.conversation {
        Conversation::User(template) => Draft::of_user(template.render(case.row())?),
        Conversation::Messages(expr) => Draft::of_messages(expr.value(&scope)?.into_owned())
            .map_err(|cause| expr.error(cause))?,
        Conversation::Request(expr) => Draft::of_request(expr.value(&scope)?.into_owned())
            .map_err(|cause| expr.error(cause))?,
        Conversation::Builder { .. } => {
            built.ok_or_else(|| Error::input("the builder wrote too few lines"))?
        }
    };
    if let Some(system) = &prompt.system {
        draft.set_system(system.render(case.row())?);
    }
    Ok(draft)
}
