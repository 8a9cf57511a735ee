//! A GO covers the whole traffic, and the model that is there now.

mod control;
mod join;
mod looks;
mod model;
mod rows;

use serde_json::{Value, json};

use crate::support::traffic::{from_init, logged_call, says, ticket_of};
use crate::support::{FakeServer, Project, Ran, Response};

const CONFIG: &str = "understudy.toml";
const AGREES: &str = "[[tasks.t.gates]]\nname = 'same'\nrate = 'agrees'\nat_least = 0.95\n";
/// The first of January 2026.
const NEW_YEAR: usize = 1_767_225_600;

fn label(ticket: usize) -> &'static str {
    ["billing", "shipping"][ticket % 2]
}

/// A model that gives the other label on the tickets that it `misses`.
fn missing(misses: impl Fn(usize) -> bool + Send + Sync + 'static) -> FakeServer {
    FakeServer::start(move |request| {
        let ticket = ticket_of(request);
        Response::text(label(ticket + usize::from(misses(ticket))))
    })
}

fn sound() -> FakeServer {
    missing(|_| false)
}

/// Production's request and response, an hour after the last.
fn call(ticket: usize) -> Value {
    let mut call = logged_call(ticket, &json!({}), says(label(ticket)));
    call["response"]["created"] = json!(NEW_YEAR + 3600 * ticket);
    call
}

/// The same as a row of a home-made log.
fn row(ticket: usize) -> Value {
    let (prompt, ts) = (format!("Ticket {ticket}"), NEW_YEAR + 3600 * ticket);
    json!({"id": ticket, "ts": ts, "prompt": prompt, "answer": label(ticket)})
}

fn with(mut row: Value, key: &str, value: impl serde::Serialize) -> Value {
    row[key] = json!(value);
    row
}

/// One task, `t`, on a home-made log. `task` has its further keys, its gates, and any other tables.
fn project(candidate: &FakeServer, task: &str, rows: impl IntoIterator<Item = Value>) -> Project {
    let config = format!(
        "[log]\npaths = ['log.jsonl']\nid = 'row.id'\ntime = 'row.ts'\n\
         [arms.new]\nurl = '{}'\nmodel = 'new'\n[compare]\ncandidates = ['new']\n\
         [tasks.t]\nlogged = 'row.answer'\nprompt = {{ user_text = '{{{{ row.prompt }}}}' }}\n{task}",
        candidate.url()
    );
    Project::new(&config, rows)
}

fn add_control(project: &Project, production: &FakeServer) {
    let arm = format!("[arms.old]\nurl = '{}'\nmodel = 'old'", production.url());
    let compare = format!("{arm}\n[compare]\ncontrol = {{ arm = 'old' }}");
    project.edit(CONFIG, "[compare]", &compare);
}

fn run(project: &Project, arguments: &str) -> Ran {
    project.run(&Vec::from_iter(arguments.split(' ')))
}
