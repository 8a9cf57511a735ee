//! `understudy serve`, through bare sockets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::stable::{NEVER, arm, judge, race, thinker};
use crate::support::{FakeServer, Project, Response, last_message, wait_until};

const CHAT: &str = "POST /v1/chat/completions";

struct Served {
    process: Child,
    address: String,
}

struct Got {
    status: u16,
    head: String,
    body: String,
}

impl Served {
    fn start(project: &Project, arguments: &[&str]) -> Self {
        Self::of(project.command(&["serve", "--port", "0"]).args(arguments))
    }

    fn of(command: &mut Command) -> Self {
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut line = String::new();
        let stdout = process.stdout.as_mut().unwrap();
        BufReader::new(stdout).read_line(&mut line).unwrap();
        let address = line.split('/').nth(2).expect("it did not start").to_owned();
        Self { process, address }
    }

    /// HTTP/1.0, so that a body is not chunked and ends with its connection.
    fn send(&self, route: &str, headers: &str, body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        let length = body.len();
        let request =
            format!("{route} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        socket.write_all(request.as_bytes()).unwrap();
        socket
    }

    fn call(&self, route: &str, headers: &str, body: &str) -> Got {
        Got::from(self.send(route, headers, body))
    }

    fn chat(&self, request: Value) -> Got {
        self.call(CHAT, "", &request.to_string())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Got {
    fn from(mut socket: TcpStream) -> Self {
        let mut text = String::new();
        socket.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Self {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            head: head.to_lowercase(),
            body: body.to_owned(),
        }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    fn chunks(&self) -> Vec<Value> {
        let events = self
            .body
            .lines()
            .filter_map(|line| line.strip_prefix("data: "));
        events
            .filter_map(|event| serde_json::from_str(event).ok())
            .collect()
    }

    fn streamed_text(&self) -> String {
        let text =
            |chunk: &Value| Some(chunk["choices"][0]["delta"]["content"].as_str()?.to_owned());
        self.chunks().iter().filter_map(text).collect()
    }

    #[track_caller]
    fn is_refusal(&self, status: u16, code: &str) {
        assert_eq!(self.status, status, "{}", self.body);
        let error = &self.json()["error"];
        assert_eq!(error["code"], code);
        assert!(error["message"].is_string() && error["type"].is_string());
    }
}

fn saying(text: &str) -> Value {
    json!({"messages": [{"role": "user", "content": text}]})
}

fn with(mut request: Value, key: &str, value: impl Into<Value>) -> Value {
    request[key] = value.into();
    request
}

fn plain(server: &FakeServer, keys: &str) -> Project {
    let project = Project::empty();
    project.write("understudy.toml", arm("m", server, keys));
    project
}

#[test]
fn a_race_is_one_model_with_its_judges_confidence() {
    let (thinker, judge) = (thinker(&[0; 2]), judge(&[0.1, 0.9]));
    let served = Served::start(&race(&thinker, &judge, "paths = 2"), &["pipe"]);
    assert_eq!(served.call("GET /health", "", "").status, 200);
    assert_eq!(
        served.call("GET /v1/models", "", "").json()["data"][0]["id"],
        "pipe"
    );
    let reply = served.chat(with(saying("17*23?"), "model", "pipe")).json();
    assert_eq!(reply["model"], "pipe");
    assert_eq!(reply["choices"][0]["message"]["content"], "path 1");
    assert_eq!(reply["merge"]["judge_confidence"], 0.9);
    assert_eq!(reply["usage"]["total_tokens"], 2 * (15 + 31));

    let streamed = served.chat(with(saying("17*23?"), "stream", true));
    assert!(streamed.head.contains("text/event-stream"));
    assert_eq!(streamed.streamed_text(), "path 1");
    let last = streamed.chunks().pop().unwrap();
    assert_eq!(last["choices"][0]["finish_reason"], "stop");
    assert_eq!(last["merge"]["judge_confidence"], 0.9);
    assert!(streamed.body.ends_with("data: [DONE]\n\n"));
    assert_eq!(
        thinker.request_count(),
        4,
        "a served answer is never a stored one"
    );
}

#[test]
fn a_cascade_is_served_by_its_tasks_settings_and_outlives_its_first_stage() {
    let small = FakeServer::start(|request| Response::text(last_message(request)));
    let big = FakeServer::start(|_| Response::text("block"));
    let tables = r#"
[arms.pipe]
cascade = { first = "small", accept = "decision != 'block'", then = "big" }
[tasks.triage]
logged = "row.response"
prompt = { request = "row.request" }
labels = ["allow", "block"]
max_tokens = 16
[tasks.triage.arms.small]
prompt = { system_text = "Be strict." }
"#;
    let project = Project::empty();
    let arms = arm("small", &small, "retries = 0") + &arm("big", &big, "");
    project.write("understudy.toml", arms + tables);
    let served = Served::start(&project, &["pipe"]);
    let stage = |request| served.chat(request).json()["cascade"]["stage"].take();
    assert_eq!(stage(with(saying("allow"), "max_tokens", 99)), "first");
    assert_eq!(stage(with(saying("junk"), "max_tokens", 8)), "then");
    let asked = small.requests();
    assert_eq!(asked[0]["messages"][0]["content"], "Be strict.");
    assert_eq!([&asked[0]["max_tokens"], &asked[1]["max_tokens"]], [16, 8]);
    assert_eq!(big.requests()[0]["messages"], saying("junk")["messages"]);
    let streamed = served.chat(with(saying("junk"), "stream", true));
    assert_eq!(streamed.streamed_text(), "block");
    small.stop();
    assert_eq!(stage(saying("allow")), "then");
}

#[test]
fn errors_have_openais_shape() {
    let server = FakeServer::start(|request| match last_message(request) {
        "long" => {
            let error = json!({"message": "too long", "type": "exceed_context_size_error"});
            Response::json(400, json!({"error": error}))
        }
        "odd" => Response::status(400, "no such parameter"),
        _ => Response::status(500, "oops"),
    });
    let served = Served::start(&plain(&server, "retries = 0"), &["m", "--max-body", "1000"]);
    served.call(CHAT, "", "{").is_refusal(400, "invalid_json");
    served
        .chat(json!({"messages": []}))
        .is_refusal(400, "invalid_value");
    served
        .chat(with(saying("x"), "n", 2))
        .is_refusal(400, "invalid_value");
    served
        .chat(with(saying("x"), "model", "gpt"))
        .is_refusal(404, "model_not_found");
    served
        .chat(saying(&"x".repeat(3_000_000)))
        .is_refusal(413, "request_too_large");
    served
        .call("GET /v1/chat/completions", "", "")
        .is_refusal(405, "invalid_method");
    served
        .call("POST /v1/embeddings", "", "")
        .is_refusal(404, "unknown_url");
    assert_eq!(server.request_count(), 0);
    served
        .chat(saying("long"))
        .is_refusal(400, "context_length_exceeded");
    served
        .chat(saying("odd"))
        .is_refusal(400, "upstream_rejected");
    served
        .chat(with(saying("x"), "stream", true))
        .is_refusal(502, "upstream_error");
    server.stop();
    served
        .chat(saying("x"))
        .is_refusal(503, "upstream_unavailable");
}

#[test]
fn a_stream_is_passed_on_as_it_comes_and_never_mixes_two_attempts() {
    let attempts = AtomicUsize::new(0);
    let server = FakeServer::start(move |_| match attempts.fetch_add(1, SeqCst) {
        0 | 2 => Response::text("Hello").cut_at(0.6),
        1 => Response::text("Hello there"),
        _ => Response::text("Goodbye"),
    });
    let served = Served::start(&plain(&server, ""), &["m"]);
    let request = with(saying("hi"), "stream", true);
    assert_eq!(served.chat(request.clone()).streamed_text(), "Hello there");
    let broken = served.chat(request);
    assert_eq!(broken.streamed_text(), "Hello");
    assert_eq!(
        broken.chunks().pop().unwrap()["error"]["type"],
        "server_error"
    );
}

#[test]
fn a_key_is_required_off_loopback_and_checked_when_set() {
    let server = FakeServer::start(|_| Response::text("fine"));
    let project = plain(&server, "");
    let ran = project.run(&["serve", "m", "--host", "0.0.0.0", "--port", "0"]);
    ran.exits(2).complains("a key is required");
    let body = saying("hi").to_string();

    let open = Served::start(&project, &["m"]);
    for header in ["Host: site.example\r\n", "Origin: http://site.example\r\n"] {
        open.call(CHAT, header, &body).is_refusal(403, "not_local");
    }
    let mut command = project.command(&["serve", "m", "--port", "0"]);
    let locked = Served::of(command.env("UNDERSTUDY_API_KEY", "open-sesame"));
    locked
        .call("GET /v1/models", "", "")
        .is_refusal(401, "invalid_api_key");
    let wrong = locked.call(CHAT, "Authorization: Bearer open\r\n", &body);
    wrong.is_refusal(401, "invalid_api_key");
    assert_eq!(locked.call("GET /health", "", "").status, 200);
    let right = locked.call(CHAT, "Authorization: Bearer open-sesame\r\n", &body);
    assert_eq!(right.status, 200);
    assert_eq!(server.request_count(), 1);
    assert!(!server.received()[0].headers.contains_key("authorization"));
}

#[test]
fn a_client_that_leaves_cancels_its_work() {
    let (thinker, judge) = (thinker(&[0, NEVER, NEVER, NEVER]), judge(&[0.1]));
    let served = Served::start(&race(&thinker, &judge, "paths = 4"), &["pipe"]);
    for (round, stream) in [(1, false), (2, true)] {
        let client = served.send(CHAT, "", &with(saying("hi"), "stream", stream).to_string());
        wait_until(|| thinker.request_count() == 4 * round);
        drop(client);
        wait_until(|| thinker.abandoned() == 3 * round);
    }
}

/// A server that answers nothing until the flag is set.
fn held() -> (FakeServer, Arc<AtomicBool>) {
    let released = Arc::new(AtomicBool::new(false));
    let flag = released.clone();
    let server = FakeServer::start(move |request| {
        wait_until(|| flag.load(SeqCst));
        Response::text(last_message(request))
    });
    (server, released)
}

#[test]
fn two_hundred_clients_get_their_own_answer_or_a_429() {
    let (server, released) = held();
    let served = Served::start(&plain(&server, "concurrency = 4"), &["m", "--queue", "46"]);
    let refused = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        for client in 0..200 {
            let (served, refused) = (&served, &refused);
            scope.spawn(move || {
                let got = served.chat(saying(&client.to_string()));
                if got.status == 200 {
                    let text = &got.json()["choices"][0]["message"]["content"];
                    return assert_eq!(*text, client.to_string());
                }
                got.is_refusal(429, "queue_full");
                assert!(got.head.contains("retry-after"));
                refused.fetch_add(1, SeqCst);
            });
        }
        wait_until(|| refused.load(SeqCst) == 150);
        assert_eq!(served.call("GET /health", "", "").status, 200);
        released.store(true, SeqCst);
    });
    assert_eq!(server.request_count(), 50);
    assert!(server.most_at_once() <= 4);
}

#[cfg(unix)]
#[test]
fn a_signal_lets_the_requests_that_were_taken_finish() {
    use rustix::process::{Pid, Signal, kill_process};
    let (server, released) = held();
    let mut served = Served::start(&plain(&server, ""), &["m"]);
    let client = served.send(CHAT, "", &saying("last").to_string());
    wait_until(|| server.request_count() == 1);
    kill_process(Pid::from_child(&served.process), Signal::TERM).unwrap();
    wait_until(|| TcpStream::connect(&served.address).is_err());
    released.store(true, SeqCst);
    assert_eq!(Got::from(client).status, 200);
    assert!(served.process.wait().unwrap().success());
}

#[test]
fn its_log_can_be_sampled_and_replayed() {
    let server = FakeServer::start(|request| match last_message(request) {
        "tool" => Response::tool_call("water", "{\"litres\": 2}"),
        "odd" => Response::status(400, "no"),
        text => Response::text(text.to_uppercase()),
    });
    let project = plain(&server, "");
    let served = Served::start(&project, &["m", "--log", "logs/served.jsonl"]);
    served.chat(saying("one"));
    served.chat(with(saying("two"), "stream", true));
    served.chat(saying("odd"));
    let call = served.chat(saying("tool")).json()["choices"][0].take();
    assert_eq!(call["finish_reason"], "tool_calls");
    let tables = "[log]\npaths = ['logs/served.jsonl']\npreset = 'openai'\n\
                  [compare]\ncandidates = ['m']\n[tasks.all]\ngates = []\n";
    project.write("understudy.toml", arm("m", &server, "") + tables);
    project.run(&["run"]).exits(0);
    let agreement = &project.report()["tasks"]["all"]["candidates"]["m"]["agreement"];
    assert_eq!([&agreement["hits"], &agreement["cases"]], [3, 3]);
}

#[test]
fn a_client_that_never_ends_its_headers_is_dropped() {
    let (server, project) = (FakeServer::start(|_| Response::text("a")), Project::empty());
    project.write(
        "understudy.toml",
        format!("[arms.a]\nurl = '{}'\nmodel = 'm'", server.url()),
    );
    let served = Served::start(&project, &["a"]);
    let mut socket = TcpStream::connect(&served.address).unwrap();
    socket
        .write_all(format!("{CHAT} HTTP/1.1\r\nHost: loc").as_bytes())
        .unwrap();
    socket
        .set_read_timeout(Some(std::time::Duration::from_secs(120)))
        .unwrap();
    socket.read_to_end(&mut Vec::new()).unwrap();
}
