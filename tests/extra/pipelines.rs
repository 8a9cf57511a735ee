//! `serve` under the official Python client, and pipelines on a real llama-server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::llama::Llama;
use crate::support::{FakeServer, Project, Ran, Response, last_message};
use crate::variable;

const RACE: &str = "[arms.merge.race]\nthinker = 'thinker'\njudge = 'judge'\n";

/// Killed when dropped.
struct Served(Child, String);

impl Served {
    fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        let stdout = process.stdout.as_mut().unwrap();
        BufReader::new(stdout).read_line(&mut line).unwrap();
        Self(process, line.split_whitespace().last().unwrap().to_owned())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn arm(name: &str, url: &str, keys: &str) -> String {
    format!("[arms.{name}]\nurl = '{url}'\nmodel = '{name}'\n{keys}\n")
}

fn verdict(score: f64) -> Response {
    let usage = json!({"input_tokens": 30, "output_tokens": 1});
    let answers = json!({"is_correct": {"noul": score}});
    Response::json(200, json!({"answers": answers, "usage": usage}))
}

/// The body that comes back from a route at the root of this base URL.
fn fetch(url: &str, route: &str, body: &str) -> String {
    let mut socket = TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
    let length = body.len();
    let head = format!("{route} HTTP/1.0\r\nContent-Length: {length}\r\n\r\n");
    socket.write_all((head + body).as_bytes()).unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).unwrap();
    reply.split_once("\r\n\r\n").unwrap().1.to_owned()
}

/// For each slot that is at work, how many tokens it has written.
fn busy_slots(url: &str) -> Vec<u64> {
    let slots: Vec<Value> = serde_json::from_str(&fetch(url, "GET /slots", "")).unwrap();
    let busy = slots.iter().filter(|slot| slot["is_processing"] == true);
    let written = |slot: &Value| slot["next_token"][0]["n_decoded"].as_u64().unwrap();
    busy.map(written).collect()
}

#[test]
fn the_official_python_client_works_against_serve() {
    let thinker = FakeServer::start(|request| match last_message(request) {
        "tool" => Response::tool_call("water", "{\"litres\": 2}"),
        text if text.starts_with("slow") => Response::text(text).after_ms(1000),
        text => Response::text(text),
    });
    let judge = FakeServer::start(|_| verdict(0.9));
    let project = Project::empty();
    let arms =
        arm("thinker", &thinker.url(), "") + &arm("judge", &judge.url(), "api = 'systemone'");
    project.write("understudy.toml", arms + RACE);
    let mut serve = project.command(&["serve", "merge", "--port", "0", "--queue", "8"]);
    let served = Served::start(serve.env("UNDERSTUDY_API_KEY", "open-sesame"));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/extra/openai_client.py");
    let mut python = Command::new(variable("OPENAI_PYTHON"));
    Ran::of(python.args([script, &served.1, "open-sesame"])).exits(0);
}

/// The grammar lets a path end at once or never, and the seeds give some of each.
#[test]
fn a_race_frees_the_slots_of_the_paths_that_it_cancels() {
    let llama = Llama::start("MODEL_135M_Q8_0", "-np 4 -c 8192");
    let (url, running) = (llama.url(), std::sync::Arc::new(AtomicUsize::new(0)));
    let seen = running.clone();
    let judge = FakeServer::start(move |_| {
        seen.store(busy_slots(&url).len(), SeqCst);
        verdict(0.9)
    });
    let grammar = r#"root ::= "Yes" | "No" (" no" | " never"){1900}"#;
    let params = format!("params = {{ max_tokens = 2000, grammar = '{grammar}' }}");
    let arms =
        arm("thinker", &llama.url(), &params) + &arm("judge", &judge.url(), "api = 'systemone'");
    let project = Project::empty();
    let race = "paths = 4\nanchor = false\ntemperature = 5\n";
    project.write("understudy.toml", arms + RACE + race);
    // A server stays up after its reply, so only the race itself can have closed the streams.
    let served = Served::start(&mut project.command(&["serve", "merge", "--port", "0"]));
    let request = json!({"messages": [{"role": "user", "content": "Yes or No: is it raining?"}]});
    let reply = fetch(&served.1, "POST /v1/chat/completions", &request.to_string());
    let reply: Value = serde_json::from_str(&reply).unwrap();
    assert_eq!(reply["choices"][0]["message"]["content"], "Yes");
    assert!(running.load(SeqCst) > 0, "no path was left to cancel");
    let ended = Instant::now();
    while let Some(&written) = busy_slots(&llama.url()).iter().max() {
        assert!(written < 100, "a cancelled path goes on");
        std::thread::sleep(Duration::from_millis(10));
    }
    println!("{running:?} slots freed within {:?}", ended.elapsed());
}

#[test]
fn a_live_cascade_and_a_race_with_a_chat_judge_run_on_real_models() {
    let small = Llama::start("MODEL_135M_Q4_0", "-np 2 -c 1024");
    let large = Llama::start("MODEL_135M_Q8_0", "-np 2 -c 1024");
    let tables = r#"
paths = 2
stop = false
[arms.cascade]
cascade = { first = "small", accept = "decision == row.truth", then = "thinker" }
[log]
paths = ["log.jsonl"]
id = "row.id"
[compare]
reference = "thinker"
candidates = ["small", "cascade", "merge"]
[tasks.facts]
prompt = { system_text = "Answer Yes or No.", user_text = "{{ row.question }}" }
params = { grammar = 'root ::= "Yes" | "No"' }
labels = ["Yes", "No"]
max_tokens = 4
gates = []
"#;
    let questions = [
        ("Is water wet?", "Yes"),
        ("Is Paris in France?", "Yes"),
        ("Can pigs fly?", "No"),
        ("Is ice hot?", "No"),
    ];
    let arms = arm("small", &small.url(), "")
        + &arm("thinker", &large.url(), "")
        + &arm("judge", &large.url(), "");
    let rows = questions.map(|(question, truth)| json!({"id": format!("{truth} {question}"), "question": question, "truth": truth}));
    let project = Project::new(&(arms + RACE + tables), rows);
    project.run(&["run"]).exits(0);
    let answers = project.output_lines("answers.jsonl");
    let of = |arm: &'static str| answers.iter().filter(move |answer| answer["arm"] == arm);
    for ((cascade, small), large) in of("cascade").zip(of("small")).zip(of("thinker")) {
        let truth = small["id"].as_str().unwrap().split(' ').next().unwrap();
        let (stage, source) = match small["text"] == truth {
            true => ("first", small),
            false => ("then", large),
        };
        assert_eq!(cascade["stage"], stage);
        assert_eq!(cascade["text"], source["text"]);
    }
    let stages: std::collections::HashSet<_> = of("cascade").map(|it| &it["stage"]).collect();
    assert_eq!(stages.len(), 2, "one stage answered everything");
    assert_eq!(of("merge").count(), questions.len());
    for raced in of("merge") {
        let confidence = raced["confidence"].as_f64().unwrap();
        assert!(confidence > 0.0 && confidence < 1.0, "{raced}");
        assert_eq!(raced["usage"]["calls"], 4);
    }
}
