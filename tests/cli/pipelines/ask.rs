//! `understudy ask`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use super::stable::{arm, judge, race, thinker};
use crate::support::{FakeServer, Project, Ran, Response, last_message};

fn lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap();
    text.lines().map(parse).collect()
}

#[test]
fn the_example_race_takes_its_settings_from_the_environment() {
    let (thinker, judge) = (thinker(&[0; 3]), judge(&[0.85, 0.2, 0.88]));
    let project = Project::empty();
    let example = include_str!("../../../examples/judged-race/understudy.toml");
    project.write("understudy.toml", example);
    let mut command = project.command(&["ask", "bonsai-decider4b-merge", "--problem", "17*23?"]);
    command.envs([
        ("THINKER_URL", thinker.url().trim_end_matches("/v1")),
        ("JUDGE_URL", judge.url().trim_end_matches("/v1")),
        ("N_PATHS", "3"),
        ("STOP_CONFIDENCE", "0.9"),
    ]);
    let ran = Ran::of(&mut command);
    ran.exits(0).complains("confidence 0.88");
    assert_eq!(ran.stdout, "path 2\n");
    let last = thinker.received().remove(2);
    assert_eq!(last.path, "/v1/chat/completions");
    assert_eq!(last.body["model"], "bonsai");
    assert_eq!(last.body["max_tokens"], 2048);
    assert_eq!(last.body["temperature"], 0.8);
}

#[test]
fn a_file_of_problems_resumes_with_those_that_failed() {
    let is_flaky = Arc::new(AtomicBool::new(true));
    let flaky = is_flaky.clone();
    let server = FakeServer::start(move |request| match last_message(request) {
        "two" if flaky.load(SeqCst) => Response::status(400, "not now"),
        text => Response::text(format!("<think>hm</think>{}", text.to_uppercase())),
    });
    let project = Project::empty();
    let problems = [
        json!({"id": "a", "problem": "one"}),
        json!("two"),
        json!({"id": 7, "messages": [{"role": "user", "content": "three"}]}),
    ];
    project.write("understudy.toml", arm("m", &server, ""));
    project.write_lines("p.jsonl", problems);
    let arguments = ["ask", "m", "--problems", "p.jsonl", "--out", "r.jsonl"];
    let ran = project.run(&arguments);
    ran.exits(4).complains("1 of 3").says("not now");
    is_flaky.store(false, SeqCst);
    let ran = project.run(&arguments);
    let results = lines(&ran.exits(0).stdout);
    let pairs: Vec<Value> = results
        .iter()
        .map(|r| json!([r["id"], r["text"]]))
        .collect();
    assert_eq!(
        json!(pairs),
        json!([["a", "ONE"], ["2", "TWO"], ["7", "THREE"]])
    );
    assert_eq!(lines(&project.read("r.jsonl")), results);
    assert_eq!(server.request_count(), 4);
}

#[test]
fn a_bad_line_is_found_before_any_request() {
    let server = FakeServer::start(|_| Response::text("fine"));
    let project = Project::empty();
    project.write("understudy.toml", arm("m", &server, ""));
    for line in [
        "{\"text\": \"x\"}",
        "plain words",
        "{\"id\": 1, \"problem\": \"x\"}",
    ] {
        project.write("p.jsonl", format!("\"first\"\n\n{line}\n"));
        let ran = project.run(&["ask", "m", "--problems", "p.jsonl"]);
        ran.exits(2).complains("p.jsonl:3");
    }
    assert_eq!(server.request_count(), 0);
}

#[test]
fn when_the_judge_stops_answering_the_greedy_answer_comes_with_a_warning() {
    let thinker = thinker(&[0]);
    let judge = FakeServer::start(|_| Response::status(401, "Invalid API Key"));
    let project = race(&thinker, &judge, "");
    let ran = project.run(&["ask", "pipe", "--problem", "17*23?", "--json"]);
    ran.exits(0).complains("warning").complains("`judge`");
    let result = lines(&ran.stdout).remove(0);
    assert_eq!(result["text"], "path 0");
    assert!(result["confidence"].is_null());
}

#[test]
fn an_arm_that_would_not_answer_as_it_was_evaluated_is_refused() {
    let server = FakeServer::start(|_| Response::text("allow"));
    let task = "[tasks.t]\nlogged = 'row.r'\nprompt = { user_text = '{{ row.post }}' }\n";
    let pipe = |keys: &str| format!("[arms.pipe]\ncascade = {{ first = 'm', {keys} }}\n");
    for (tables, complaint) in [
        (pipe("then = 'logged'"), "is a what-if"),
        (pipe("then = 'm', accept = 'row.tier == 1'"), "`row.tier`"),
        (
            pipe("then = 'r'") + "[arms.r]\nrecorded = 'row.r'",
            "recorded answers",
        ),
        (pipe("then = 'm'") + "[tasks.u]\nlogged = 'row.r'", "--task"),
        (
            pipe("then = 'm'")
                + "[tasks.t.arms.m]\nprompt = { user_text = 'Mind: {{ row.post }}' }",
            "a prompt of its own",
        ),
    ] {
        let project = Project::empty();
        project.write("understudy.toml", arm("m", &server, "") + task + &tables);
        let ran = project.run(&["ask", "pipe", "--problem", "hello"]);
        ran.exits(2).complains(complaint);
    }
    assert_eq!(server.request_count(), 0);
}
