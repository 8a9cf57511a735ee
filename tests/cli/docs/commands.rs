//! Every command in the manual runs, in the order of its page.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{BACKDROP, ROOT, blocks, pages, project};
use crate::support::{FakeServer, Project, Ran, Response, Review, copy_folder, last_message};

/// Pages that begin with no config, and pages whose first block is their config.
const FROM_NOTHING: [&str; 4] = [
    "README.md",
    "docs/no-worse.md",
    "docs/init.md",
    "docs/ci.md",
];
const WITH_OWN_CONFIG: [&str; 1] = ["docs/model-swap.md"];

fn answer(post: &str) -> String {
    let decision = if post.ends_with('0') {
        "escalate"
    } else {
        "allow"
    };
    json!({"decision": decision, "subtype": "mild", "confidence": 0.9}).to_string()
}

fn intent(question: &str) -> String {
    json!({"intent": if question.ends_with('0') { "lost_or_stolen_card" } else { "change_pin" }})
        .to_string()
}

/// The example's files, with a synthetic log in which the fallback's answers are of no use.
fn with_banking(project: &Project) {
    copy_folder(&Path::new(ROOT).join("examples/banking"), &project.path(""));
    let row = |id: usize| {
        let (question, is_fallback) = (format!("question {id}"), id % 10 == 1);
        let (model, response) = if is_fallback {
            ("fallback", intent("0"))
        } else {
            ("production", intent(&question))
        };
        json!({"id": id, "ts": 1_800_000_000 + id, "seconds": 1, "usage": {"prompt_tokens": 10}, "model": model, "question": question, "response": response})
    };
    let checks = String::from_iter((0..40).map(|it| format!("{},confirmed\n", 10 * it)));
    project
        .write_lines("log.jsonl", (0..400).map(row))
        .write("checks.csv", format!("request,outcome\n{checks}"));
}

fn row(number: usize) -> Value {
    let post = format!("post {number}");
    json!({
        "request_id": number, "ts": 1_800_000_000 + 60 * number, "seconds": 1.5,
        "messages": [{"role": "user", "content": post}],
        "response": answer(&post), "usage": {"prompt_tokens": 10},
    })
}

/// Production and a candidate that differs from it on one post.
struct Servers([FakeServer; 2]);

impl Servers {
    fn start() -> Self {
        Self([false, true].map(|is_candidate| {
            FakeServer::start(move |request| {
                if request["state"].is_object() {
                    return Response::json(200, json!({"answers": {"is_correct": {"noul": 0.9}}}));
                }
                if request["response_format"].to_string().contains("intent") {
                    return Response::text(intent(last_message(request))).tokens(10, 5);
                }
                let post = match last_message(request) {
                    "post 7" if is_candidate => "post 0",
                    post => post,
                };
                Response::text(answer(post)).tokens(10, 5)
            })
        }))
    }

    /// The text with these servers in place of the manual's, and any free port for its own.
    fn localize(&self, text: &str) -> String {
        let [production, candidate] = &self.0;
        text.replace("http://localhost:8010/v1", &production.url())
            .replace("http://localhost:8011/v1", &candidate.url())
            .replace("http://localhost:8080/v1", &candidate.url())
            .replace("--port 8200", "--port 0")
    }
}

fn with_logs() -> Project {
    let project = project();
    project
        .write_lines("log.jsonl", (0..400).map(row))
        .write_lines("calls.jsonl", (0..400).map(row))
        .write_lines("logs/monday.jsonl", (0..200).map(row))
        .write_lines("logs/tuesday.jsonl", (200..400).map(row))
        .write_lines("problems.jsonl", [json!({"problem": "What is 2+2?"})]);
    project
}

/// The lines of a page's shell blocks that start with the binary or git. The examples, whose lines start
/// with the variables that name their models and data, belong to the extra suite.
fn commands(markdown: &str) -> Vec<String> {
    let script = blocks(markdown, "sh").concat().replace("\\\n", " ");
    let lines = script
        .lines()
        .filter(|line| line.starts_with("understudy ") || line.starts_with("git "));
    lines.map(str::to_owned).collect()
}

fn has_gain(project: &Project) -> bool {
    project.read("understudy.toml").contains("\"gain\"")
}

fn run(project: &Project, line: &str) {
    let is_server =
        line.starts_with("understudy serve") || line.starts_with("understudy review --labeller");
    let exec = if is_server { "exec" } else { "" };
    let mut shell = Command::new("sh");
    shell
        .args([
            "-c",
            &format!("understudy() {{ {exec} \"$BINARY\" \"$@\"; }}\n{line}"),
        ])
        .current_dir(project.path(""))
        .env("BINARY", env!("CARGO_BIN_EXE_understudy"))
        .env_remove("GITHUB_STEP_SUMMARY");
    if !is_server {
        let ran = Ran::of(&mut shell);
        let expected =
            if line.contains("--split tune") || (line == "understudy run" && has_gain(project)) {
                3
            } else {
                0
            };
        return assert!(ran.code == expected, "{line}\n{}{}", ran.stdout, ran.stderr);
    }
    if has_gain(project) {
        let review = Review::start(project, "tester");
        review
            .cases()
            .iter()
            .for_each(|(route, _)| review.label(route, Some("both"), ""));
    }
    let mut server = shell.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let listens = output.any(|line| line.unwrap().contains("http://127.0.0.1:"));
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(listens, "{line}");
}

#[test]
fn the_walkthroughs_end_in_go() {
    let servers = Servers::start();
    for name in FROM_NOTHING.into_iter().chain(WITH_OWN_CONFIG) {
        let text = servers.localize(&std::fs::read_to_string(Path::new(ROOT).join(name)).unwrap());
        let project = with_logs();
        if WITH_OWN_CONFIG.contains(&name) {
            with_banking(&project);
            project.write("understudy.toml", &blocks(&text, "toml")[0]);
        }
        run(
            &project,
            "git init -q && git config user.name Tester && git config user.email tester@example.org",
        );
        commands(&text).iter().for_each(|line| run(&project, line));
        assert_eq!(project.report()["verdict"], "go", "{name}");
    }
}

#[test]
fn the_commands_of_the_other_pages_run_on_a_finished_project() {
    let servers = Servers::start();
    let finished = with_logs();
    finished
        .write("understudy.toml", servers.localize(BACKDROP))
        .run(&["run"])
        .exits(0);
    let mut ran = 0;
    for (path, text) in pages() {
        if FROM_NOTHING
            .iter()
            .chain(&WITH_OWN_CONFIG)
            .any(|name| path.ends_with(name))
        {
            continue;
        }
        let project = finished.copy();
        for line in commands(&servers.localize(&text)) {
            run(&project, &line);
            ran += 1;
        }
    }
    assert!(ran >= 20, "only {ran} commands were found");
}
