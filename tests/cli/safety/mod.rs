//! No file destroyed, no key leaked, and no old GO left behind.

mod children;
mod keys;
mod logs;
mod overwriting;
mod privacy;
mod verdicts;

use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Ran, Response, wait_until};

const OUT: &str = "reports/understudy";

/// `ARM` and `TASK` stand for further keys.
const CONFIG: &str = r#"
[log]
paths = ["log.jsonl"]
id = "row.id"

[arms.new]
ARM

[compare]
candidates = ["new"]

[tasks.t]
logged = "row.response"
gates = [{ name = "same", count = "not agrees", at_most = 0, min_cases = 1 }]
TASK
"#;

const TEMPLATE: &str = r#"prompt = { user_text = "{{ row.post }}" }"#;

fn rows() -> impl Iterator<Item = Value> {
    (0..6).map(|id| json!({"id": id, "post": format!("private post {id}"), "response": "allow"}))
}

fn project(arm: &str, task: &str) -> Project {
    Project::new(&CONFIG.replace("ARM", arm).replace("TASK", task), rows())
}

/// A candidate that gives production's own answers, with no server.
fn recorded() -> Project {
    project("recorded = \"'allow'\"", "")
}

fn allowing() -> FakeServer {
    FakeServer::start(|_| Response::text("allow"))
}

fn endpoint(server: &FakeServer) -> String {
    format!("url = '{}'\nmodel = 'new'\nretries = 0", server.url())
}

fn command(project: &Project, arguments: &str) -> Command {
    project.command(&Vec::from_iter(arguments.split(' ')))
}

fn run(project: &Project, arguments: &str) -> Ran {
    Ran::of(&mut command(project, arguments))
}

/// A command in the background, which is killed when dropped.
struct Running(Child);

impl Running {
    fn start(project: &Project, arguments: &str) -> Self {
        let mut command = command(project, arguments);
        Self(
            command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    fn end_with(mut self, signal: rustix::process::Signal) -> Option<i32> {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), signal).unwrap();
        wait_until(|| self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
