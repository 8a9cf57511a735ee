//! Every provider's calls are read rightly, or counted as unread.

mod command;
mod endpoints;
mod files;
mod init;
mod logs;

use serde_json::{Value, json};

use crate::support::native::{reply, ticket_in};
use crate::support::traffic::{from_init, logged_call, says};
use crate::support::{FakeServer, Project, Ran, Response};

const CONFIG: &str = "understudy.toml";
const APIS: [&str; 3] = ["openai", "responses", "anthropic"];

fn label(ticket: usize) -> &'static str {
    ["keep", "drop"][ticket % 2]
}

fn sound(api: &'static str) -> FakeServer {
    FakeServer::start(move |request| reply(api, request, label(ticket_in(request)), None))
}

fn run(project: &Project, arguments: &str) -> Ran {
    project.run(&Vec::from_iter(arguments.split(' ')))
}

fn init(project: &Project, server: &FakeServer, arguments: &str) -> Ran {
    run(
        project,
        &format!("init --url {} --model new {arguments}", server.url()),
    )
}

fn calls(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|ticket| logged_call(ticket, &json!({}), says(label(ticket))))
}

fn figures(project: &Project) -> Value {
    let report = project.report();
    report["tasks"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap()["candidates"]["new"]
        .clone()
}

fn left_out(project: &Project) -> Value {
    let manifest = project.output_json("manifest.json");
    manifest["tasks"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap()["left_out"]
        .clone()
}
