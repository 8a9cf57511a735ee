//! `sample` and `init` on logs as they come.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Ran, Response};

const CONFIG: &str = r#"
[log]
paths = ["log.jsonl"]
id = "row.request_id"
time = "row.ts"

[tasks.sort]
logged = "row.response"
decision = "text"
take = 5
"#;

/// A ticket a day from 1 January 2026; every fourth is about billing.
fn tickets(numbers: std::ops::Range<u64>) -> impl Iterator<Item = Value> {
    numbers.map(|n| {
        let topic = if n % 4 == 0 { "billing" } else { "shipping" };
        json!({
            "request_id": format!("r{n}"),
            "ts": 1_767_225_600 + 86_400 * n,
            "system_prompt": "Sort the ticket: billing or shipping.",
            "ticket": format!("Ticket {n} is about {topic}"),
            "response": topic,
        })
    })
}

fn with_stdin(project: &Project, file: &str, arguments: &[&str]) -> Ran {
    Ran::of(
        project
            .command(arguments)
            .stdin(File::open(project.path(file)).unwrap()),
    )
}

#[test]
fn parts_merge_to_the_sample_of_the_whole() {
    let project = Project::new(CONFIG, tickets(0..90));
    project.run(&["sample"]).exits(0);
    let whole = ["sample.jsonl", "manifest.json"].map(|name| project.output(name));
    std::fs::remove_dir_all(project.path("reports")).unwrap();

    for (index, numbers) in [50..90, 0..0, 0..50].into_iter().enumerate() {
        project.write_lines("part", tickets(numbers));
        let mapped = with_stdin(&project, "part", &["sample", "--partial", "--log", "-"]);
        project.write(&format!("parts/{index}"), &mapped.exits(0).stdout);
    }
    assert!(!project.path("reports").exists());
    let combined = project.run(&["sample", "--merge", "parts/0", "parts/1", "--partial"]);
    project.write("combined", &combined.exits(0).stdout);
    project
        .run(&["sample", "--merge", "combined", "parts/2"])
        .exits(0);
    assert_eq!(
        ["sample.jsonl", "manifest.json"].map(|name| project.output(name)),
        whole
    );

    project.write("cut", &combined.stdout[..200]);
    project
        .run(&["sample", "--merge", "cut"])
        .exits(2)
        .complains("cut:1");
    project.edit("understudy.toml", "id = \"row.request_id\"", "");
    with_stdin(&project, "part", &["sample", "--partial", "--log", "-"])
        .exits(2)
        .complains("no id");
}

#[test]
fn since_and_until_take_dates() {
    let project = Project::new(CONFIG, tickets(0..90));
    project
        .run(&["sample", "--since", "2026-02-01", "--until", "2026-03-01"])
        .exits(0);
    assert_eq!(
        project.output_json("manifest.json")["filtered_out"],
        90 - 28
    );
    project
        .run(&["sample", "--since", "soon"])
        .exits(2)
        .complains("--since");
    project
        .run(&["sample", "--since", "2027-01-01"])
        .exits(2)
        .complains("dropped all 90 rows");
}

#[test]
fn a_row_with_a_20_mb_image_is_drawn_and_an_endless_one_is_refused() {
    let mut rows: Vec<Value> = tickets(0..3).collect();
    rows[1]["image"] = "A".repeat(20 << 20).into();
    let project = Project::new(CONFIG, rows);
    project.run(&["sample"]).exits(0);
    assert!(project.output("sample.jsonl").len() > 20 << 20);

    let mebibyte = zstd::encode_all(&[b'a'; 1 << 20][..], 1).unwrap();
    let start = zstd::encode_all(&b"{\"response\": \"a\"}\n{\"image\": \""[..], 1).unwrap();
    project.write("log.jsonl", [start, mebibyte.repeat(10_000)].concat());
    project
        .run(&["sample"])
        .exits(2)
        .complains("log.jsonl:2")
        .complains("limit of 128 MB");
}

fn init(project: &Project, log: &str, server: &FakeServer) -> String {
    project
        .run(&["init", log, "--url", &server.url(), "--model", "small"])
        .exits(0);
    project.read("understudy.toml")
}

#[test]
fn init_and_run_judge_a_home_made_table() {
    let server = FakeServer::start(|request| {
        let ticket = request["messages"][1]["content"]
            .as_str()
            .unwrap_or_default();
        Response::text(ticket.rsplit(' ').next().unwrap())
    });
    let row = |row: Value| {
        let [id, system, ticket, topic] =
            ["request_id", "system_prompt", "ticket", "response"].map(|key| &row[key]);
        format!("{id};13/01/2026 09:00;{system};{ticket};{topic}\r\n")
    };
    let header = "\u{feff}Request ID;Date;System prompt;Customer wrote;Model output\r\n";
    let project = Project::empty();
    project.write(
        "export.csv",
        header.to_owned() + &tickets(0..400).map(row).collect::<String>(),
    );

    let config = init(&project, "export.csv", &server);
    for line in [
        "id = \"row['Request ID']\"  # guess",
        "date_order = \"dmy\"",
        "shipping 300, billing 100",
    ] {
        assert!(config.contains(line), "{line} not in {config}");
    }
    project.run(&["run"]).exits(0);
    assert_eq!(project.report()["verdict"], "go");

    project
        .run(&["init", "export.csv"])
        .exits(2)
        .complains("exists");
    assert_eq!(project.read("understudy.toml"), config);
}

#[test]
fn init_tells_tasks_apart_and_says_that_prose_needs_a_judge() {
    let opening = "You are the helpful assistant of a parcel service, it's ${NAME}.\n";
    let call = |n: usize| {
        let (job, answer) = match n % 4 {
            0 => (
                "Write a reply.",
                format!("Thank you for writing to us about parcel {n}."),
            ),
            _ => (
                "Triage.",
                json!({"reason": format!("case {n}"), "urgent": n % 8 == 1}).to_string(),
            ),
        };
        let messages = json!([
            {"role": "system", "content": format!("{opening}{job} Today is day {n}.").replace("Today", &" ".repeat(20))},
            {"role": "user", "content": format!("Parcel {n}")},
        ]);
        json!({
            "request": {"model": "big", "messages": messages},
            "response": {"id": n, "choices": [{"message": {"role": "assistant", "content": answer}}]},
        })
    };
    let server = FakeServer::start(|_| Response::text(r#"{"urgent": false}"#));
    let project = Project::empty();
    project.write_lines("calls.jsonl", (0..800).map(call));

    let config = init(&project, "calls.jsonl", &server);
    for line in [
        "preset = \"openai\"",
        "decision = \"answer.urgent\"",
        "mean = \"gain\"",
    ] {
        assert!(config.contains(line), "{line} not in {config}");
    }
    project.run(&["run"]).exits(1);
    let manifest = project.output_json("manifest.json");
    let tasks = manifest["tasks"].as_object().unwrap().values();
    assert_eq!(
        tasks.map(|task| &task["matched"]).collect::<Vec<_>>(),
        [600, 200]
    );
}

#[test]
fn init_caps_the_calls_that_had_no_token_limit_and_leaves_the_others_theirs() {
    let server = FakeServer::start(|_| Response::text("yes"));
    let project = Project::empty();
    let limits = [
        json!({"max_tokens": 8}),
        json!({"max_completion_tokens": 900}),
        json!({"max_tokens": null}),
        json!({}),
    ];
    let row = |(id, mut request): (usize, Value)| {
        request["messages"] = json!([{"role": "user", "content": id.to_string()}]);
        json!({"id": id, "request": request, "response": "yes"})
    };
    project.write_lines("calls.jsonl", limits.into_iter().enumerate().map(row));
    init(&project, "calls.jsonl", &server);
    project.run(&["run"]);
    let mut sent = server.requests();
    sent.sort_by_key(|request| request["messages"][0]["content"].to_string());
    let limits = |sent: &Value| json!([sent["max_tokens"], sent["max_completion_tokens"]]);
    assert_eq!(
        sent.iter().map(limits).collect::<Value>(),
        json!([[8, null], [null, 900], [512, null], [512, null]])
    );
}

/// Runs the config that `init` writes for these logged answers, on a candidate that always says `reply`.
fn init_and_run(answers: impl Iterator<Item = Value>, reply: fn() -> Response) -> (String, Ran) {
    let server = FakeServer::start(move |_| reply());
    let project = Project::empty();
    let row = |(id, answer)| json!({"id": id, "messages": [{"role": "user", "content": format!("post {id}")}], "response": answer});
    project.write_lines("calls.jsonl", answers.enumerate().map(row));
    let config = init(&project, "calls.jsonl", &server);
    let ran = project.run(&["run"]);
    assert!(
        server
            .requests()
            .iter()
            .all(|sent| sent["max_tokens"] == 512)
    );
    (config, ran)
}

#[test]
fn init_guards_a_decision_that_is_too_rare_for_a_rate() {
    let answers = (0..1000).map(|id| json!(if id < 8 { "block" } else { "allow" }));
    let (_, ran) = init_and_run(answers, || Response::text("allow"));
    ran.exits(1)
        .says("\"keeps the rare decision block\" failed");
}

#[test]
fn init_takes_nothing_constant_for_the_decision() {
    let call = |id| {
        let arguments = json!({"kind": if id % 5 == 0 { "block" } else { "allow" }}).to_string();
        json!({"role": "assistant", "tool_calls": [{"function": {"name": "classify", "arguments": arguments}}]})
    };
    let (config, ran) = init_and_run((0..200).map(call), || {
        Response::tool_call("classify", r#"{"kind": "allow"}"#)
    });
    assert!(config.contains("decision = \"answer.kind\""), "{config}");
    ran.exits(1);

    let (_, ran) = init_and_run((0..200).map(call), || {
        Response::tool_call("delete", r#"{"kind": "allow"}"#)
    });
    ran.exits(1).says("few new invalid answers\" failed");

    let prose = |id| json!({"lang": "en", "summary": format!("a long account of case {id}")});
    let (_, ran) = init_and_run((0..200).map(prose), || Response::text(r#"{"lang": "en"}"#));
    ran.exits(1).says("`summary` differs");
}
