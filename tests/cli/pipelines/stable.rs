//! Scripted thinkers and judges, and a small project to race them in.

use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Response};

pub const TASK: &str = r#"
[log]
paths = ["log.jsonl"]
id = "row.id"

[compare]
candidates = ["pipe"]

[tasks.triage]
logged = "row.response"
prompt = { user_text = "{{ row.post }}" }
max_tokens = 16
take = "all"
"#;

/// An endpoint whose model has the arm's name.
pub fn arm(name: &str, server: &FakeServer, keys: &str) -> String {
    let url = server.url();
    format!("[arms.{name}]\nurl = \"{url}\"\nmodel = \"{name}\"\nrevision = \"1\"\n{keys}\n")
}

/// Which path of a race a request is for. With the config's seed at 0, that is its seed.
pub fn path_of(request: &Value) -> usize {
    request["seed"].as_u64().unwrap_or(0) as usize
}

/// Path N answers `path N`, after the Nth of these delays in milliseconds.
pub fn thinker(delays: &'static [u64]) -> FakeServer {
    FakeServer::start(|request| {
        let path = path_of(request);
        Response::text(format!("path {path}")).after_ms(delays[path])
    })
}

pub fn verdict(score: f64) -> Response {
    let answers = json!({"is_correct": {"type": "noul", "noul": score}});
    let usage = json!({"input_tokens": 30, "output_tokens": 1});
    Response::json(200, json!({"answers": answers, "usage": usage}))
}

pub fn judged_path(request: &Value) -> usize {
    let path = request["state"]["path"].as_str().unwrap();
    path.trim_start_matches("path ").parse().unwrap()
}

/// Gives `path N` the Nth of these scores.
pub fn judge(scores: &'static [f64]) -> FakeServer {
    FakeServer::start(|request| verdict(scores[judged_path(request)]))
}

/// The arm `pipe` is a race with these keys. The log has one post.
pub fn race(thinker: &FakeServer, judge: &FakeServer, keys: &str) -> Project {
    let config = [
        format!("{TASK}gates = []\n"),
        arm("thinker", thinker, "concurrency = 8\nretries = 0"),
        arm("judge", judge, "api = \"systemone\"\nretries = 0"),
        format!("[arms.pipe.race]\nthinker = \"thinker\"\njudge = \"judge\"\n{keys}\n"),
    ];
    let row = json!({"id": 1, "post": "What is 17*23?", "response": "path 2"});
    Project::new(&config.concat(), [row])
}

/// Longer than any test waits: a reply with this delay has to be cancelled.
pub const NEVER: u64 = 600_000;
