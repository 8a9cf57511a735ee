//! The providers' APIs against real exports, their own SDKs and a real server; and real Jinja2 and Parquet.

use std::collections::HashMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::llama::Llama;
use crate::support::native::reply;
use crate::support::traffic::{calls, logged_call, says};
use crate::support::{FakeServer, Project, Ran, Response};
use crate::variable;

fn data(path: &str) -> String {
    format!("{}/{path}", variable("UNDERSTUDY_DATA"))
}

fn init(project: &Project, log: &str, url: &str, api: &str) -> Ran {
    project.run(&["init", log, "--url", url, "--model", "new", "--api", api])
}

fn peer(project: &Project, arguments: &[&str]) -> Value {
    let mut command = Command::new(variable("OPENAI_PYTHON"));
    command
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/extra/peers.py"))
        .args(arguments)
        .current_dir(project.path(""));
    serde_json::from_str(&Ran::of(&mut command).exits(0).stdout).unwrap()
}

/// Each export, the API of its `pairs` file, the calls that must be left out, and what its logger never keeps.
const NATIVE: [(&str, &str, u64, &str); 13] = [
    ("pairs-anthropic", "anthropic", 0, ""),
    ("spend-anthropic", "anthropic", 0, ""),
    ("langsmith-anthropic", "anthropic", 0, ""),
    ("openinference-anthropic", "anthropic", 0, ""),
    ("litellm-anthropic", "anthropic", 1, ""),
    ("pairs-responses", "responses", 1, ""),
    ("litellm-responses", "responses", 1, ""),
    (
        "langfuse-responses",
        "responses",
        0,
        "text previous_response_id",
    ),
    (
        "openllmetry-responses",
        "responses",
        1,
        "text previous_response_id strict",
    ),
    (
        "langchain-responses",
        "responses",
        0,
        "text reasoning max_output_tokens strict call_id arguments",
    ),
    ("pairs-gemini", "gemini", 0, ""),
    ("openinference-gemini", "gemini", 0, ""),
    ("langsmith-gemini", "gemini", 2, ""),
];

fn case_of(request: &Value) -> String {
    let text = request.to_string();
    text.rsplit("case:")
        .next()
        .unwrap()
        .split(' ')
        .next()
        .unwrap()
        .to_owned()
}

/// Without what a replay sets itself, and what the logger `lost`.
fn meaning(request: &Value, lost: &str) -> Value {
    match request {
        Value::Array(items) => items.iter().map(|it| meaning(it, lost)).collect(),
        Value::Object(fields) => {
            let is_kept = |key: &str, value: &Value| {
                !"model temperature store"
                    .split(' ')
                    .chain(lost.split(' '))
                    .any(|it| it == key)
                    && (key, value.as_str()) != ("type", Some("message"))
            };
            let field = |(key, value): (&String, &Value)| match key == "input" && value.is_string()
            {
                true => (key.clone(), json!([{"role": "user", "content": value}])),
                false => (key.clone(), meaning(value, lost)),
            };
            fields
                .iter()
                .filter(|(key, value)| is_kept(key, value))
                .map(field)
                .collect()
        }
        other => other.clone(),
    }
}

/// What a chat request must hold of one of Gemini's.
fn check_gemini(sent: &Value, truth: &Value) {
    let (messages, config) = (
        sent["messages"].as_array().unwrap(),
        &truth["generationConfig"],
    );
    assert_eq!(
        messages[0],
        json!({"role": "system", "content": truth["systemInstruction"]["parts"][0]["text"]})
    );
    assert_eq!(
        messages[1]["content"],
        truth["contents"][0]["parts"][0]["text"]
    );
    assert_eq!(
        messages.len(),
        1 + truth["contents"].as_array().unwrap().len()
    );
    assert_eq!(
        sent["tools"][0]["function"]["parameters"],
        truth["tools"][0]["functionDeclarations"][0]["parameters_json_schema"]
    );
    assert_eq!(
        sent["response_format"]["json_schema"]["schema"],
        config["responseJsonSchema"]
    );
    assert_eq!(sent["max_tokens"], config["maxOutputTokens"]);
}

#[test]
fn each_export_sends_what_went_over_the_wire_or_leaves_the_call_out() {
    let export = |name: &str| data(&format!("exports/native/{name}.jsonl"));
    for (name, truth, left_out, lost) in NATIVE {
        let api = if truth == "gemini" { "openai" } else { truth };
        let (project, server) = (
            Project::empty(),
            FakeServer::start(move |it| reply(api, it, "billing", None)),
        );
        init(&project, &export(name), &server.url(), api).exits(0);
        project.write(
            "understudy.toml",
            project
                .read("understudy.toml")
                .replace("\ndefault_max_tokens", "\n# "),
        );
        assert!([1, 3].contains(&project.run(&["run"]).code), "{name}");
        let pairs = std::fs::read_to_string(export(&format!("pairs-{truth}"))).unwrap();
        let pairs = pairs
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["request"].take());
        let pairs = HashMap::<_, _>::from_iter(pairs.map(|it| (case_of(&it), it)));
        let read = project.output_json("manifest.json")["read"]
            .as_u64()
            .unwrap();
        assert_eq!(read - server.request_count() as u64, left_out, "{name}");
        for sent in server.requests() {
            match pairs.get(&case_of(&sent)) {
                Some(wire) if truth == "gemini" => check_gemini(&sent, wire),
                Some(wire) => assert_eq!(meaning(&sent, lost), meaning(wire, lost), "{name}"),
                None => assert_eq!((name, &*case_of(&sent)), ("langchain-responses", "forced")),
            }
        }
        assert!(
            !project.output("cases.csv").contains("SECRET-THOUGHT"),
            "{name}"
        );
    }
    for name in [
        "vercel-v6",
        "vercel-v7",
        "litellm-chat2claude",
        "litellm-chat2gemini",
    ] {
        let (project, server) = (
            Project::empty(),
            FakeServer::start(|_| Response::text("billing")),
        );
        init(&project, &export(name), &server.url(), "openai").exits(0);
        project.run(&["run"]).exits(1);
        assert_eq!(
            project.output_json("manifest.json")["read"],
            server.request_count()
        );
        for sent in server.requests() {
            assert!(sent["messages"][0].to_string().contains("SYS-MARK"));
            assert_eq!(
                sent["tools"][0]["function"]["parameters"].is_object(),
                case_of(&sent) == "forced",
                "{name}"
            );
        }
    }
    init(
        &Project::empty(),
        &export("litellm-gemini"),
        "http://127.0.0.1:1/v1",
        "openai",
    )
    .exits(2)
    .complains("system prompt not logged: 6");
}

#[test]
fn productions_own_answers_get_go_on_tau_bench() {
    let log = data("data/tau-airline-gpt-4o.jsonl.gz");
    let text = Ran::of(Command::new("gzip").args(["-dc", &log])).stdout;
    let mut answers = HashMap::new();
    for line in text.lines() {
        let messages = serde_json::from_str::<Value>(line).unwrap()["messages"].take();
        let turns = messages.as_array().unwrap();
        for (at, turn) in turns
            .iter()
            .enumerate()
            .filter(|it| it.1["role"] == "assistant")
        {
            answers.insert(json!(turns[1..at]).to_string(), turn.clone());
        }
    }
    let server = FakeServer::start(move |request| {
        Response::message(
            answers[&json!(request["messages"].as_array().unwrap()[1..]).to_string()].clone(),
        )
    });
    let project = Project::empty();
    // The count is that of the data's own description.
    init(&project, &log, &server.url(), "openai")
        .exits(0)
        .says("2454 can be replayed");
    project.run(&["run"]).exits(0);
    project.edit(
        "understudy.toml",
        "# tools = \"tools.json\"",
        &format!("tools = {:?}", data("data/tau-airline-tools.json")),
    );
    project.run(&["run"]).exits(0);
    assert_eq!(
        server.requests().last().unwrap()["tools"]
            .as_array()
            .unwrap()
            .len(),
        14
    );
}

#[test]
fn the_sdks_accept_our_scripted_replies_and_send_what_we_send() {
    let schema = json!({"type": "object", "properties": {"team": {"type": "string"}}});
    let mut earlier = calls(&[("route", json!({"team": "a"}))]);
    earlier["tool_calls"][0]["id"] = "c1".into();
    let request = json!({
        "max_tokens": 9, "tool_choice": "required",
        "messages": [{"role": "system", "content": "Sort."}, {"role": "user", "content": "Hi"}, earlier, {"role": "tool", "tool_call_id": "c1", "content": "Closed."}],
        "tools": [{"type": "function", "function": {"name": "route", "parameters": schema}}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "team", "schema": schema}},
    });
    for api in ["anthropic", "responses"] {
        let server =
            FakeServer::start(move |it| reply(api, it, "On it.", Some(json!({"team": "b"}))));
        let project = Project::empty();
        project.write_lines(
            "log.jsonl",
            [logged_call(
                0,
                &request,
                calls(&[("route", json!({"team": "b"}))]),
            )],
        );
        let read = json!(["On it.", {"team": "b"}]);
        assert_eq!(
            peer(&project, &[&format!("{api}_sdk"), &server.url()]),
            json!([read, read])
        );
        init(&project, "log.jsonl", &server.url(), api).exits(0);
        project.run(&["run"]).exits(3);
        let mut received = server.received();
        received[2]
            .body
            .as_object_mut()
            .unwrap()
            .remove("temperature");
        assert_eq!(
            (&received[2].path, &received[2].body),
            (&received[0].path, &received[0].body)
        );
    }
}

#[test]
fn a_real_server_gives_the_same_answers_on_its_three_routes() {
    let server = Llama::start("MODEL_135M_Q8_0", "-np 1 -c 1024");
    let chat = |n: usize| {
        let messages = json!([{"role": "system", "content": "Answer briefly."}, {"role": "user", "content": format!("Count from {n}.")}]);
        logged_call(
            n,
            &json!({"messages": messages, "max_tokens": 3}),
            says("a"),
        )
    };
    let answers = ["openai", "responses", "anthropic"].map(|api| {
        let project = Project::empty();
        init(
            project.write_lines("log.jsonl", (0..4).map(chat)),
            "log.jsonl",
            &server.url(),
            api,
        )
        .exits(0);
        assert!([1, 3].contains(&project.run(&["run", "--reproducible"]).code));
        let figures = |it: &Value| {
            json!([
                it["text"],
                it["ending"],
                it["usage"]["prompt_tokens"],
                it["served_by"]
            ])
        };
        Vec::from_iter(project.output_lines("answers.jsonl").iter().map(figures))
    });
    assert!(
        answers[0]
            .iter()
            .all(|it| it[0].is_string() && it[2].as_u64() > Some(5))
    );
    assert_eq!([&answers[1], &answers[2]], [&answers[0]; 2]);
}

const RECORDED: &str = "[log]\npaths = ['log.jsonl']\n[arms.new]\nurl = 'http://127.0.0.1:1/v1'\nmodel = 'm'\n\
    [compare]\ncandidates = ['new']\n[tasks.t]\nlogged = 'row.said'\ngates = []\n";

#[test]
fn templates_render_as_jinja2_does() {
    let template = "{{ row.post[:12] }}|{{ row.post | length }}|{{ row.post | tojson }}|{{ row.meta | tojson }}\n{{ row.meta | tojson(indent=2) }}\n\
        {{ row.post | truncate(20) }}|{{ row.post | truncate(18, true, '~', 0) }}|{{ row.post | striptags }}|{{ row.post | urlencode }}\n\
        {{ row.post | wordwrap(14) }}\n{{ row.post | wordwrap(9, false, '/') }}\n{{ row.post | upper | indent(2) }}|{{ row.meta.n | round(1) }}\n\
        {% for tag in row.meta.z %}{{ loop.index }}={{ tag }} {% endfor %}{{ row.meta.z | join(', ') }}";
    let posts = [
        "[1, 2, 3]",
        "A well-known <b>café</b> &amp; bar charged me twice,\n\nsupercalifragilistic as it's 🙂 a/b?",
        "{\"z\": 1, \"a\": \"é\"}",
        "short",
    ];
    let row = |(id, post)| json!({"id": id, "said": "a", "post": post, "meta": {"z": ["x", 2], "a": "é<", "n": 1.26, "e": {}}});
    let project = Project::new(
        &format!("{RECORDED}prompt = {{ user = 'user.jinja' }}"),
        posts.iter().enumerate().map(row),
    );
    project.write("user.jinja", template).edit(
        "understudy.toml",
        "[log]\n",
        "[log]\nid = 'row.id'\n",
    );
    let expected = peer(&project, &["jinja", "user.jinja", "log.jsonl"]);
    for stage in ["sample", "prompts"] {
        project.run(&[stage]).exits(0);
    }
    for request in project.output_lines("requests.jsonl") {
        assert_eq!(
            request["body"]["messages"][0]["content"],
            expected[request["id"].as_str().unwrap().parse::<usize>().unwrap()]
        );
    }
}

#[test]
fn parquet_from_real_writers_gives_the_values_that_went_in() {
    let row = |id: usize| {
        let field = ["a", "b"][id % 2];
        let tool = json!({"type": "function", "function": {"name": "f", "parameters": {"properties": {field: {"type": "string"}}}}});
        json!({"id": id, "said": {field: 1}, "request": {"messages": [{"role": "user", "content": "Hi"}], "tools": [tool]}})
    };
    let project = Project::new(
        &format!("{RECORDED}prompt = {{ request = 'row.request' }}"),
        (0..4).map(row),
    );
    project.edit("understudy.toml", "[log]\n", "[log]\nid = 'row.id'\n");
    peer(&project, &["parquet", "log.jsonl"]);
    let rows = |log: &str| {
        project.run(&["sample", "--log", log]).exits(0);
        Vec::from_iter(
            project
                .output_lines("sample.jsonl")
                .into_iter()
                .map(|mut it| it["row"].take()),
        )
    };
    assert_eq!(
        [rows("arrow.parquet"), rows("duck.parquet")],
        [rows("log.jsonl"), rows("log.jsonl")]
    );

    project.write(
        "understudy.toml",
        format!("{RECORDED}prompt = {{ user_text = '{{{{ row.said }}}}' }}"),
    );
    let wide: Value = serde_json::from_str(&format!("-{}.25", "9".repeat(45))).unwrap();
    let expected = json!({"said": "a", "took": 1.5, "waited": 2.0, "half": -0.375, "wide": wide, "never": "9999-12-31T23:59:00Z", "task": "a b", "day": 7});
    assert_eq!(rows("types"), [expected]);
    assert_eq!(rows("interval.parquet")[0]["took"], 90.0);
    project
        .run(&["sample", "--log", "variant.parquet"])
        .exits(2)
        .complains("`more` is a VARIANT");
}
