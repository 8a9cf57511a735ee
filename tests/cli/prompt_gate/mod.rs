//! The prompt gate: `--base` through real git, against a model that flips some of its answers.

mod action;
mod base;
mod exceptions;
mod noise;

use std::collections::HashMap;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::traffic::ticket_of;
use crate::support::{FakeServer, Project, Ran, Response};

const CONFIG: &str = "understudy.toml";
const PROMPT: &str = "prompts/route.jinja";
const EXCESS: &str = "[[tasks.route.gates]]\nname = 'steady'\nmean = 'excess'\nat_most = 0.1\n";
const RETEST: &str = "[[tasks.route.gates]]\nname = 'fraud kept'\n\
    count = \"reference.decision == 'fraud' and not agrees\"\nat_most = 0\nretest = true\nmin_cases = 5\n";

fn label(ticket: usize) -> &'static str {
    if ticket.is_multiple_of(10) {
        "fraud"
    } else {
        ["billing", "shipping"][ticket % 2]
    }
}

/// It obeys a few words in the system prompt, and flips a share of its answers, anew each time it is asked.
struct Model {
    server: FakeServer,
    /// From then on the provider answers `billing` for every sixteenth ticket.
    has_drifted: Arc<AtomicBool>,
}

impl Model {
    fn flipping(share: f64) -> Self {
        let (asked, has_drifted) = (Mutex::new(HashMap::new()), Arc::new(AtomicBool::new(false)));
        let drifted = has_drifted.clone();
        let server = FakeServer::start(move |request| {
            let (system, ticket) = (
                request["messages"][0]["content"].as_str().unwrap(),
                ticket_of(request),
            );
            let times = *asked
                .lock()
                .unwrap()
                .entry(request.to_string())
                .and_modify(|it| *it += 1)
                .or_insert(0);
            let seed = format!("{system} {ticket} {times}")
                .bytes()
                .fold(0u64, |sum, it| sum.wrapping_mul(31).wrapping_add(it.into()));
            Response::text(match label(ticket) {
                _ if rand_chacha::ChaCha8Rng::seed_from_u64(seed).random_bool(share) => "other",
                _ if drifted.load(SeqCst) && ticket % 16 == 1 => "billing",
                "fraud" if system.contains("careless") && ticket % 100 == 10 => "billing",
                "shipping" if system.contains("delivery") => "delivery",
                own => own,
            })
        });
        Self {
            server,
            has_drifted,
        }
    }
}

fn row(ticket: usize) -> Value {
    let messages = json!([{"role": "system", "content": "Route it."}, {"role": "user", "content": format!("Ticket {ticket}")}]);
    json!({"id": ticket, "ts": jiff::Timestamp::now().as_second() - 86_400, "email": "a@example.org", "messages": messages, "response": label(ticket)})
}

fn git(project: &Project, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.args([
        "-c",
        "user.name=Tester",
        "-c",
        "user.email=tester@example.org",
    ])
    .args(arguments.split(' '));
    Ran::of(git.current_dir(project.path("")))
        .exits(0)
        .stdout
        .clone()
}

fn commit(project: &Project) {
    git(project, "add -A");
    git(project, "commit -q --allow-empty -m change");
}

/// A repository whose one commit has a prompt, a config that ends in `gates`, and a log of 200 rows.
fn repository(model: &Model, gates: &str) -> Project {
    let config = format!(
        "[log]\npaths = ['log.jsonl']\nid = 'row.id'\ntime = 'row.ts'\n[arms.app]\nurl = '{}'\nmodel = 'm'\n\
         [compare]\ncandidates = ['app']\n[tasks.route]\nlogged = 'row.response'\ndecision = 'text'\n\
         prompt = {{ messages = 'row.messages', system = '{PROMPT}' }}\n{gates}",
        model.server.url()
    );
    let project = Project::new(&config, (0..200).map(row));
    git(project.write(PROMPT, "Route it."), "init -q -b main");
    commit(&project);
    project
}

fn gate(project: &Project) -> Ran {
    project.run(&["run", "--base", "HEAD"])
}

fn figures(project: &Project) -> Value {
    project.report()["tasks"]["route"]["candidates"]["app"].take()
}

fn append(project: &Project, text: &str) {
    project.write(CONFIG, project.read(CONFIG) + "\n" + text + "\n");
}
