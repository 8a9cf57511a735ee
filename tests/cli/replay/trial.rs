//! A small project: posts `post 1` to `post N`, all logged as `allow`, and one candidate, `new`.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Ran, Response, last_message};

const TASK: &str = r#"
[log]
paths = ["log.jsonl"]
id = "row.id"

[tasks.triage]
logged = "row.response"
prompt = { user_text = "{{ row.post }}" }
max_tokens = 16
take = "all"
TASK_KEYS

[[tasks.triage.gates]]
name = "no change"
count = "not agrees"
at_most = 0
min_cases = 1
"#;

pub struct Trial(Project);

impl std::ops::Deref for Trial {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Trial {
    pub fn with_posts(count: usize) -> Self {
        let rows =
            (1..=count).map(|n| json!({"id": n, "post": format!("post {n}"), "response": "allow"}));
        Self::with_rows(rows)
    }

    pub fn with_rows(rows: impl IntoIterator<Item = Value>) -> Self {
        Self(Project::new("", rows))
    }

    /// The candidate at `server`, with further keys of the arm.
    pub fn against(server: &FakeServer, posts: usize, arm_keys: &str) -> Self {
        let trial = Self::with_posts(posts);
        trial.point_at(server, arm_keys);
        trial
    }

    pub fn point_at(&self, server: &FakeServer, arm_keys: &str) {
        self.configure(&(arm("new", server, arm_keys) + ONE_CANDIDATE), "");
    }

    /// `tables` are the arms and `[compare]`.
    pub fn configure(&self, tables: &str, task_keys: &str) {
        self.write(
            "understudy.toml",
            TASK.replace("TASK_KEYS", task_keys) + tables,
        );
    }

    /// The words of `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        self.0.command(&arguments.split(' ').collect::<Vec<_>>())
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// The figures of the candidate `new`.
    pub fn figures(&self) -> Value {
        self.report()["tasks"]["triage"]["candidates"]["new"].take()
    }

    pub fn markdown(&self) -> String {
        self.output("report.md")
    }

    pub fn answers(&self) -> Vec<Value> {
        self.output_lines("answers.jsonl")
    }

    pub fn answer(&self, id: &str) -> Value {
        self.answers()
            .into_iter()
            .find(|answer| answer["id"] == id)
            .unwrap()
    }
}

pub const ONE_CANDIDATE: &str = "[compare]\ncandidates = [\"new\"]\n";

/// An endpoint whose model has the arm's name.
pub fn arm(name: &str, server: &FakeServer, keys: &str) -> String {
    format!(
        "[arms.{name}]\nurl = \"{}\"\nmodel = \"{name}\"\n{keys}\n",
        server.url()
    )
}

pub fn allow() -> Response {
    Response::text("allow")
}

/// The N of a request for `post N`.
pub fn post_number(request: &Value) -> usize {
    last_message(request)
        .trim_start_matches("post ")
        .parse()
        .unwrap()
}

/// A server whose script also gets the request's number, from 0 in order of arrival.
pub fn counting(script: impl Fn(usize, &Value) -> Response + Send + Sync + 'static) -> FakeServer {
    let count = std::sync::atomic::AtomicUsize::new(0);
    FakeServer::start(move |request| {
        script(
            count.fetch_add(1, std::sync::atomic::Ordering::SeqCst),
            request,
        )
    })
}
