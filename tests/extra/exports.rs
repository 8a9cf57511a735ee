//! Real loggers' exports, against the record of what their server saw and gave.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Response};

/// Each export, its calls that can be replayed, and the parameters that its logger never keeps.
const EXPORTS: [(&str, usize, &[&str]); 15] = [
    ("openai-pairs.jsonl", 10, &[]),
    ("litellm.jsonl", 10, &[]),
    ("otel-genai-span.jsonl", 7, &["tools", "response_format"]),
    ("otel-genai-event.jsonl", 7, &["tools", "response_format"]),
    (
        "otel-genai-legacy-events.jsonl",
        8,
        &["tools", "response_format"],
    ),
    ("otel-openllmetry.jsonl", 10, &[]),
    ("otel-openllmetry-indexed.jsonl", 10, &[]),
    ("otel-openllmetry-indexed-overflow.jsonl", 9, &[]),
    ("otel-openinference.jsonl", 10, &[]),
    ("otel-openinference-truncated.jsonl", 9, &[]),
    ("langfuse-sdk-otlp.jsonl", 10, &[]),
    ("langsmith-openai.jsonl", 10, &[]),
    ("langsmith-langchain.jsonl", 10, &[]),
    ("llm.json", 11, &[]),
    ("llm-0.27.json", 11, &[]),
];

fn export(name: &str) -> PathBuf {
    let data = std::env::var_os("UNDERSTUDY_DATA").expect("set UNDERSTUDY_DATA");
    PathBuf::from(data).join("exports").join(name)
}

/// `init` and then `run`, with no editing.
fn first_report(name: &str) -> Project {
    let server = FakeServer::start(|_| Response::text("billing"));
    let (project, log) = (Project::empty(), export(name));
    project
        .run(&[
            "init",
            log.to_str().unwrap(),
            "--url",
            &server.url(),
            "--model",
            "small",
        ])
        .exits(0);
    let ran = project.run(&["run"]);
    assert!([0, 1, 3].contains(&ran.code), "{name}: {}", ran.stderr);
    assert_eq!(
        server.requests().is_empty(),
        project.output("requests.jsonl").is_empty()
    );
    project
}

/// Without what loggers cannot keep: nulls, the spelling of numbers and of a tool call's arguments.
fn plain(value: &Value) -> Value {
    match value {
        Value::Number(number) => json!(number.as_f64()),
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(_, field)| !field.is_null());
            let field = |(key, field): (&String, &Value)| match field.as_str() {
                Some(text) if key == "arguments" => {
                    (key.clone(), serde_json::from_str(text).unwrap())
                }
                _ => (key.clone(), plain(field)),
            };
            kept.map(field).collect()
        }
        other => other.clone(),
    }
}

fn parameters(request: &Value, lost: &[&str]) -> Value {
    let mut parameters = plain(request);
    let is_kept = |key: &str| {
        !["model", "messages", "stream", "stream_options"].contains(&key) && !lost.contains(&key)
    };
    parameters
        .as_object_mut()
        .unwrap()
        .retain(|key, _| is_kept(key));
    // OpenLLMetry keeps a schema without its name.
    if let Some(format) = parameters.get_mut("response_format") {
        *format = format["json_schema"]["schema"].take();
    }
    parameters
}

#[test]
fn every_case_is_a_call_that_the_server_saw() {
    for (name, replayable, lost) in EXPORTS {
        let project = first_report(name);
        let truth = std::fs::read(export(name).with_extension("truth.json")).unwrap();
        let truth: Vec<Value> = serde_json::from_slice(&truth).unwrap();
        let (cases, requests) = (
            project.output_lines("sample.jsonl"),
            project.output_lines("requests.jsonl"),
        );
        assert_eq!(cases.len(), replayable, "{name}");
        for case in &cases {
            let row = &case["row"];
            let sent = &requests
                .iter()
                .find(|request| request["id"] == case["id"])
                .unwrap()["body"];
            let call = truth
                .iter()
                .find(|call| plain(&call["messages"]) == plain(&sent["messages"]));
            let call = call.unwrap_or_else(|| panic!("{name}: never sent: {}", sent["messages"]));
            let about = format!("{name}, {}", call["kind"]);
            assert_eq!(
                parameters(&row["request"], &[]),
                parameters(&call["params"], lost),
                "{about}"
            );
            match call["tool_calls"].is_array() {
                true => assert_eq!(
                    plain(&row["response"]["tool_calls"]),
                    plain(&call["tool_calls"]),
                    "{about}"
                ),
                false => assert_eq!(row["response"], call["text"], "{about}"),
            }
            if !call["prompt_tokens"].is_null() {
                assert_eq!(row["prompt_tokens"], call["prompt_tokens"], "{about}");
                assert_eq!(
                    row["completion_tokens"], call["completion_tokens"],
                    "{about}"
                );
            }
            let apart = row["time"].as_f64().unwrap() - call["time"].as_f64().unwrap();
            assert!(apart.abs() < 10.0, "{about}: {apart} s apart");
            let has_sessions = !name.starts_with("openai");
            assert_eq!(row["session"].is_string(), has_sessions, "{about}");
        }
        let warnings = project.output("manifest.json");
        assert_eq!(
            warnings.contains("tools not logged"),
            lost.contains(&"tools"),
            "{name}"
        );
        assert_eq!(
            warnings.contains("its schema"),
            lost.contains(&"response_format"),
            "{name}"
        );
        assert_eq!(
            warnings.contains("never sent"),
            name.starts_with("langfuse"),
            "{name}"
        );
    }
}

#[test]
fn exports_without_content_are_refused_with_the_reason() {
    for (name, preset, reason) in [
        (
            "litellm-redacted.jsonl",
            "litellm",
            "redacted by the logger: 10",
        ),
        (
            "otel-openinference-redacted.jsonl",
            "otel",
            "redacted by the logger: 10",
        ),
        ("otel-genai-nocontent.jsonl", "otel", "no logged prompt: 10"),
    ] {
        let (project, log) = (Project::empty(), export(name));
        project
            .run(&["init", log.to_str().unwrap()])
            .exits(2)
            .complains(reason);
        let config = format!(
            "[log]\npaths = [{}]\npreset = '{preset}'\n[tasks.all]",
            json!(log)
        );
        project
            .write("understudy.toml", config)
            .run(&["sample"])
            .exits(2)
            .complains(reason);
    }
}

#[test]
fn public_langfuse_traces_give_chat_requests() {
    for (name, roles, tool) in [
        (
            "langgraph-2025-08-22",
            vec!["user user", "user user assistant tool"],
            json!("Web-Search"),
        ),
        (
            "openai-agents-2025-09-30",
            vec!["system user", "system user assistant tool"],
            json!("get_weather"),
        ),
        // Its second call holds only the newest turns of a thread.
        (
            "microsoft-agent-2025-10-14",
            vec!["user"],
            json!("get_weather"),
        ),
        (
            "openai-assistants-2024-05-29",
            vec!["assistant user"],
            Value::Null,
        ),
    ] {
        let project = first_report(&format!("langfuse-public/{name}.json"));
        let mut found = Vec::new();
        for request in project.output_lines("requests.jsonl") {
            assert_eq!(
                request["body"]["tools"][0]["function"]["name"], tool,
                "{name}"
            );
            let messages = request["body"]["messages"].as_array().unwrap().iter();
            found.push(
                messages
                    .map(|message| message["role"].as_str().unwrap())
                    .collect::<Vec<_>>()
                    .join(" "),
            );
        }
        found.sort();
        assert_eq!(found, roles, "{name}");
    }
}
