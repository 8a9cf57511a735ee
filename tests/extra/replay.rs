//! Replay against a real llama-server, and against a real TLS server.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::llama::{Llama, Process, free_port, local};
use crate::support::{Project, wait_until};

const TASK: &str = r#"
[log]
paths = ["log.jsonl"]
id = "row.id"

[tasks.reply]
logged = "row.response"
prompt = { system_text = "Be brief.", user_text = "{{ row.post }}" }
max_tokens = 3
gates = []

[compare]
"#;

/// Two slots of 256 tokens, always under one alias.
const OPTIONS: &str = "--alias prod -np 2 -c 512";

fn serve(model: &str, port: u16) -> Llama {
    Llama::loading(model, port, OPTIONS)
}

fn with_posts(posts: &[String]) -> Project {
    let row = |(id, post)| json!({"id": id, "post": post, "response": "Yes"});
    Project::new("", posts.iter().enumerate().map(row))
}

/// Each arm is a name, a URL and further keys.
fn configure(project: &Project, arms: &[(&str, String, String)]) {
    let names: Vec<&str> = arms.iter().map(|arm| arm.0).collect();
    let mut config = format!("{TASK}candidates = {names:?}\n");
    for (name, url, keys) in arms {
        config += &format!("[arms.{name}]\nurl = \"{url}\"\nmodel = \"prod\"\n{keys}\n");
    }
    project.write("understudy.toml", config);
}

fn at_port(posts: &[String], port: u16) -> Project {
    let project = with_posts(posts);
    configure(&project, &[("small", local(port), String::new())]);
    project
}

/// Runs to the end, and gives the answers, none of which may have failed.
fn answers(project: &Project, flags: &[&str]) -> Vec<Value> {
    project.run(&[&["run"], flags].concat()).exits(0);
    let answers = project.output_lines("answers.jsonl");
    assert!(
        answers.iter().all(|answer| answer["error"].is_null()),
        "{answers:?}"
    );
    answers
}

fn stored(project: &Project) -> i64 {
    let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
    let cache =
        rusqlite::Connection::open_with_flags(project.path(".understudy/cache.sqlite"), flags);
    let count = cache
        .and_then(|cache| cache.query_row("SELECT count(*) FROM answers", [], |row| row.get(0)));
    count.unwrap_or(0)
}

fn questions(count: usize) -> Vec<String> {
    (0..count)
        .map(|n| format!("What comes after {n}?"))
        .collect()
}

fn cached(answers: &[Value]) -> usize {
    answers
        .iter()
        .filter(|answer| answer["usage"]["cached"] == 1)
        .count()
}

#[test]
fn a_server_killed_and_restarted_in_mid_run_lets_the_run_complete() {
    let port = free_port();
    let server = serve("MODEL_135M_Q8_0", port);
    let project = at_port(&questions(12), port);
    std::thread::scope(|scope| {
        let run = scope.spawn(|| answers(&project, &[]));
        wait_until(|| stored(&project) >= 2);
        drop(server);
        assert!(stored(&project) < 12, "the kill came too late");
        let _server = serve("MODEL_135M_Q8_0", port);
        assert_eq!(run.join().unwrap().len(), 12);
    });
}

#[test]
fn another_model_behind_the_same_port_and_alias_gets_nothing_stale() {
    let port = free_port();
    let project = at_port(&questions(2), port);
    for (model, from_cache) in [("Q8_0", 0), ("Q4_0", 0), ("Q8_0", 2)] {
        let _server = serve(&format!("MODEL_135M_{model}"), port);
        let answers = answers(&project, &[]);
        assert_eq!(cached(&answers), from_cache);
        assert!(
            answers
                .iter()
                .all(|answer| answer["served_by"].as_str().unwrap().contains(model))
        );
    }
}

#[test]
fn a_swap_in_mid_run_ends_the_run() {
    let port = free_port();
    let server = serve("MODEL_135M_Q8_0", port);
    let project = at_port(&questions(100), port);
    std::thread::scope(|scope| {
        let run = scope.spawn(|| project.run(&["run"]));
        wait_until(|| stored(&project) >= 1);
        drop(server);
        let _server = serve("MODEL_135M_Q4_0", port);
        run.join().unwrap().exits(4).complains("changed its model");
    });
}

#[test]
fn a_prompt_that_overflows_the_context_is_invalid() {
    let port = free_port();
    let _server = serve("MODEL_135M_Q8_0", port);
    let project = at_port(&["Hi".to_owned(), "one two ".repeat(300)], port);
    answers(&project, &[]);
    let report = project.report();
    let reasons = &report["tasks"]["reply"]["candidates"]["small"]["invalid_reasons"];
    assert_eq!(reasons["too long for the context"], 1);
}

#[test]
fn two_fresh_reproducible_runs_agree_on_every_answer() {
    let port = free_port();
    let _server = serve("MODEL_135M_Q8_0", port);
    let project = with_posts(&questions(6));
    // Log-probabilities move long before the text does.
    configure(
        &project,
        &[(
            "small",
            local(port),
            "params = { logprobs = true }".to_owned(),
        )],
    );
    let [first, second] = [(); 2].map(|()| answers(&project, &["--fresh", "--reproducible"]));
    assert_eq!(cached(&second), 0);
    for (first, second) in first.iter().zip(&second) {
        assert!(first["logprobs"].is_array());
        assert_eq!(
            (&first["text"], &first["logprobs"]),
            (&second["text"], &second["logprobs"])
        );
        assert_eq!(
            second["usage"]["prefill_tokens"],
            second["usage"]["prompt_tokens"]
        );
    }
}

#[test]
fn start_runs_two_quantizations_on_one_port() {
    let port = free_port();
    let project = with_posts(&questions(2));
    let arm = |name| {
        (
            name,
            local(port),
            format!(
                "start = {:?}",
                Llama::command(&format!("MODEL_135M_{name}"), port, OPTIONS)
            ),
        )
    };
    configure(&project, &[arm("Q8_0"), arm("Q4_0")]);
    let answers = answers(&project, &[]);
    assert_eq!(answers.len(), 4);
    for answer in answers {
        assert!(
            answer["served_by"]
                .as_str()
                .unwrap()
                .contains(answer["arm"].as_str().unwrap())
        );
    }
    assert!(std::net::TcpStream::connect(("127.0.0.1", port)).is_err());
}

const CERTIFICATES: &str = "
    key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    openssl req -x509 $key -subj /CN=authority -keyout ca.key -out ca.pem &&
    openssl req -x509 $key -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";

const TLS_SERVER: &str = r#"
import http.server, ssl
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = b'{"choices": [{"message": {"content": "Yes"}, "finish_reason": "stop"}]}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.pem", "server.key")
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
"#;

#[test]
fn a_private_authority_is_trusted_only_when_it_is_named() {
    let project = with_posts(&questions(1));
    let folder = &project.path("");
    let made = Command::new("sh")
        .args(["-c", CERTIFICATES])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(made.status.success(), "{made:?}");
    let mut python = Command::new("python3");
    python.args(["-c", TLS_SERVER]).current_dir(folder);
    let mut server = Process(
        python
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let port = BufReader::new(server.0.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let url = format!("https://127.0.0.1:{port}/v1");

    configure(&project, &[("small", url.clone(), String::new())]);
    project.run(&["run"]).exits(4).complains("`ca_file`");
    configure(
        &project,
        &[("small", url, "ca_file = \"ca.pem\"".to_owned())],
    );
    assert_eq!(answers(&project, &[])[0]["text"], "Yes");
}
