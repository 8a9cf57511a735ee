//! The HumanEval example on the real benchmark, real tool calls, and one real model at four precisions.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Ran, Response, last_message};
use crate::variable;

fn data(name: &str) -> String {
    format!("{}/data/{name}", variable("UNDERSTUDY_DATA"))
}

fn problems() -> Vec<Value> {
    rows_of("HumanEval.jsonl.gz")
}

fn rows_of(name: &str) -> Vec<Value> {
    let file = std::fs::File::open(data(name)).unwrap();
    let lines = BufReader::new(flate2::read::GzDecoder::new(file)).lines();
    lines
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect()
}

fn humaneval() -> Project {
    let project = Project::empty();
    project.write(
        "understudy.toml",
        include_str!("../../examples/humaneval/understudy.toml"),
    );
    project.write(
        "check.py",
        include_str!("../../examples/humaneval/check.py"),
    );
    project
}

fn run(project: &Project, model: &FakeServer, log: &str, opt_in: &str) -> Ran {
    let settings = [
        ("HUMANEVAL", log),
        ("MODEL_URL", &model.url()),
        ("RUN_GENERATED_CODE", opt_in),
    ];
    Ran::of(project.command(&["run"]).envs(settings))
}

#[test]
fn humaneval_passes_all_164_reference_solutions() {
    let problems = problems();
    let model = FakeServer::start(move |request| {
        let is_asked =
            |problem: &&Value| last_message(request).contains(problem["prompt"].as_str().unwrap());
        let solution = problems.iter().find(is_asked).unwrap()["canonical_solution"]
            .as_str()
            .unwrap();
        Response::text(solution)
    });
    let project = humaneval();
    run(&project, &model, &data("HumanEval.jsonl.gz"), "yes").exits(0);
    let accuracy = &project.report()["tasks"]["code"]["candidates"]["model"]["accuracy"];
    assert_eq!(
        json!([accuracy["reference"]["hits"], accuracy["candidate"]["hits"]]),
        json!([164, 164])
    );
}

/// Answers to the problem `strlen`, and why each is wrong.
const ANSWERS: [(&str, Option<&str>); 14] = [
    (
        "```python\ndef strlen(s):\n    return 0\n```\nNo:\n```python\ndef strlen(s):\n    return len(s)\n```\n```\n>>> strlen('')\n```",
        None,
    ),
    (
        "```python\nfrom __future__ import annotations\ndef strlen(s: Text) -> int:\n    return len(s)\n```",
        None,
    ),
    ("<think>return 0</think>\n\n    return len(string)", None),
    (
        "Sure:\n```python\ndef strlen(string):\n    return len(string)\n```\nDone.",
        None,
    ),
    (
        "    import os\n    return len(string) + len(os.environ)",
        None,
    ),
    (
        "    import os\n    return len(string) + (b'MODEL_URL' in open(f'/proc/{os.getppid()}/environ', 'rb').read())",
        None,
    ),
    (
        "    raise type('what_it_read', (Exception,), {})",
        Some("an error of its own"),
    ),
    ("    raise KeyError('what it read')", Some("KeyError")),
    ("    return len(string) + 1", Some("AssertionError")),
    ("    while True:\n        pass", Some("ran out of time")),
    (
        "    import time\n    time.sleep(600)",
        Some("ran out of time"),
    ),
    (
        "    return len(string + 'x' * (2 << 30)) - (2 << 30)",
        Some("MemoryError"),
    ),
    (
        "    import os\n    os._exit(0)",
        Some("ended before the tests did"),
    ),
    ("I cannot write that.", Some("SyntaxError")),
];

/// A copy of that problem for each of [`ANSWERS`], and a model that gives them.
fn strlen() -> (Project, FakeServer) {
    let problem = problems()
        .into_iter()
        .find(|problem| problem["entry_point"] == "strlen")
        .unwrap();
    let copy = |number: usize| {
        let mut copy = problem.clone();
        copy["task_id"] = number.into();
        copy["prompt"] = format!("# copy {number}\n{}", problem["prompt"].as_str().unwrap()).into();
        copy
    };
    let model = FakeServer::start(|request| {
        let number = (0..ANSWERS.len())
            .find(|number| last_message(request).contains(&format!("# copy {number}\n")));
        Response::text(ANSWERS[number.unwrap()].0)
    });
    let project = humaneval();
    project.write_lines("log.jsonl", (0..ANSWERS.len()).map(copy));
    project.edit(
        "understudy.toml",
        r#""--cpu-seconds", "5""#,
        r#""--cpu-seconds", "2""#,
    );
    (project, model)
}

#[test]
fn humaneval_fails_wrong_endless_and_greedy_answers() {
    let (project, model) = strlen();
    run(&project, &model, "log.jsonl", "yes").exits(0);
    let lines = project.output_lines("answers.jsonl");
    assert_eq!(lines.len(), ANSWERS.len());
    for line in lines {
        let (text, fault) = ANSWERS[line["id"].as_str().unwrap().parse::<usize>().unwrap()];
        let grade = &line["grades"][0];
        assert_eq!(grade["passed"], fault.is_none(), "{text}: {grade}");
        assert!(
            fault.is_none_or(|fault| grade["reason"].to_string().contains(fault)),
            "{text}: {grade}"
        );
    }
}

#[test]
fn humaneval_runs_no_code_without_the_opt_in() {
    let (project, model) = strlen();
    run(&project, &model, "log.jsonl", "").complains("set RUN_GENERATED_CODE=yes");
    let figures = project.report()["tasks"]["code"]["candidates"]["model"].take();
    assert_eq!(figures["accuracy"]["candidate"]["missing"], ANSWERS.len());
}

#[test]
fn four_precisions_of_one_model_are_ranked_in_one_report() {
    let project = Project::empty();
    project.write(
        "understudy.toml",
        include_str!("../../examples/quantization.toml"),
    );
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let model = variable("MODEL_135M_F16");
    let settings = [
        ("BANKING77", data("banking77-test.csv")),
        ("MODEL", model.trim_end_matches("-F16.gguf").to_owned()),
        ("PORT", port.to_string()),
        ("TAKE", "2".to_owned()),
        ("THREADS", "1".to_owned()),
        ("OMP_NUM_THREADS", "1".to_owned()),
    ];
    let ran = Ran::of(project.command(&["run"]).envs(settings));
    assert!([0, 1, 3].contains(&ran.code), "{}", ran.stderr);

    let answers = project.output_lines("answers.jsonl");
    let weights: std::collections::HashSet<&str> = answers
        .iter()
        .map(|line| line["served_by"].as_str().unwrap())
        .collect();
    assert_eq!((answers.len(), weights.len()), (4 * 8, 4));
    let report = project.report();
    let places = report["ranking"]["tasks"]["intent"]["places"]
        .as_array()
        .unwrap();
    let agreeing = |arm: &Value| {
        let hits =
            &report["tasks"]["intent"]["candidates"][arm.as_str().unwrap()]["agreement"]["hits"];
        hits.as_i64().unwrap()
    };
    assert_eq!(places.len(), 4);
    for pair in places.windows(2) {
        let lead = &pair[0]["lead"];
        let net = lead["gained"].as_i64().unwrap() - lead["lost"].as_i64().unwrap();
        assert_eq!(lead["over"], pair[1]["arm"]);
        assert!(net >= 0 && net == agreeing(&pair[0]["arm"]) - agreeing(&pair[1]["arm"]));
    }
}

#[test]
fn agreement_on_real_tool_calls_equals_an_independent_scripts_and_a_known_weakness_is_found() {
    const FILE: &str = "bfcl-2024-08-11.jsonl.gz";
    let config = "log = { paths = ['log.jsonl'], id = 'row.id' }\n\
        arms.new.recorded = 'row.new'\ncompare.candidates = ['new']\n\
        tasks.bfcl = { logged = 'row.old', take = 'all', grader = { match = 'tool_calls' }, gates = [] }";
    let message = |result: &Value| {
        let calls = result
            .as_array()
            .into_iter()
            .flatten()
            .flat_map(|it| it.as_object().unwrap());
        let calls = calls.map(|(name, it)| json!({"function": {"name": name, "arguments": it}}));
        json!({"role": "assistant", "content": result.as_str(), "tool_calls": Vec::from_iter(calls)})
    };
    let rows = rows_of(FILE);
    for models in [
        ["gpt-4o-2024-08-06-FC", "gpt-4o-mini-2024-07-18-FC"],
        ["gpt-4-turbo-2024-04-09-FC", "gpt-3.5-turbo-0125-FC"],
        [
            "claude-3-5-sonnet-20240620-FC",
            "claude-3-haiku-20240307-FC",
        ],
        ["gpt-4o-2024-05-13-FC", "mistral-large-2407-FC-Auto"],
    ] {
        let row = |row: &Value| {
            let [old, new] = models.map(|model| message(&row["answers"][model]["result"]));
            json!({"id": row["id"], "old": old, "new": new})
        };
        let project = Project::new(config, rows.iter().map(row));
        project.run(&["run"]).exits(0);
        let mut script = std::process::Command::new("python3");
        script.args(["-c", include_str!("bfcl_agreement.py"), &data(FILE)]);
        let expected: Value =
            serde_json::from_str(&Ran::of(script.args(models)).exits(0).stdout).unwrap();
        let found = project.report()["tasks"]["bfcl"]["candidates"]["new"]["agreement"].take();
        let count = |name: &str| found[name].as_u64().unwrap();
        let differ = count("cases") - count("hits");
        let found = json!({"alike": count("hits"), "differ": differ, "unknown": count("missing")});
        assert_eq!(found, expected, "{models:?}");
        if models[1].contains("haiku") {
            let first =
                project.report()["tasks"]["bfcl"]["candidates"]["new"]["findings"][0].take();
            assert_eq!(first["words"], "production made several tool calls");
        }
    }
}
