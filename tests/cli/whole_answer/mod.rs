//! A GO covers the whole answer.

mod check;
mod gates;
mod init;
mod shapes;
mod validity;

use serde_json::{Value, json};

use crate::support::traffic::{from_init, logged_call, model};
use crate::support::{Project, Ran};

const AGREES: &str = "gates = [{ name = 'same', rate = 'agrees', at_least = 0.95 }]";

/// One task, `qa`, on 100 rows with the `old` and `new` answers that `answers` gives.
fn recorded(task: &str, answers: impl Fn(usize) -> [Value; 2]) -> Project {
    let row = |index| {
        let [old, new] = answers(index);
        json!({"old": old, "new": new})
    };
    crate::graders::project(task, (0..100).map(row))
}

/// `init` and `run` on 200 calls.
fn init_and_run(
    parameters: &Value,
    old: impl Fn(usize) -> Value,
    new: impl Fn(usize) -> Value + Send + Sync + 'static,
) -> (Project, Ran) {
    let candidate = model(new);
    let rows = (0..200).map(|ticket| logged_call(ticket, parameters, old(ticket)));
    let project = from_init(rows, &candidate);
    let ran = project.run(&["run"]);
    (project, ran)
}

/// The figures of the only task's candidate.
fn figures(project: &Project) -> Value {
    let report = project.report();
    let task = report["tasks"].as_object().unwrap().values().next();
    task.unwrap()["candidates"]["new"].clone()
}

/// Tools that each take an integer `ticket`, and nothing else.
fn tools(names: &[&str]) -> Value {
    let parameters = json!({
        "type": "object",
        "properties": {"ticket": {"type": "integer"}},
        "required": ["ticket"],
        "additionalProperties": false,
    });
    let tool =
        |name| json!({"type": "function", "function": {"name": name, "parameters": parameters}});
    json!({"tools": Vec::from_iter(names.iter().map(tool))})
}
