//! From a real model's log to a verdict on a smaller one, and the Python prompt builder.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::llama::Llama;
use crate::support::{Project, Ran, copy_folder, demo};
use crate::variable;

#[test]
fn the_banking_example_runs_on_real_models() {
    let project = Project::empty();
    copy_folder(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/banking"),
        &project.path(""),
    );
    let (large, small) = (
        Llama::start("MODEL_360M_Q8_0", "-np 1 -c 1024 --metrics"),
        Llama::start("MODEL_135M_Q8_0", "-np 1 -c 1024 --metrics"),
    );
    let questions = format!("{}/data/banking77-test.csv", variable("UNDERSTUDY_DATA"));
    let mut application = Command::new("python3");
    application
        .current_dir(project.path(""))
        .arg("make_log.py")
        .args([&questions, "--per-intent", "2", "--url", &large.url()]);
    let log = Ran::of(&mut application).exits(0).stdout.clone();
    project.write("log.jsonl", &log);

    project
        .edit("understudy.toml", "http://localhost:8010/v1", &large.url())
        .edit("understudy.toml", "http://localhost:8011/v1", &small.url());
    // Twelve answers may hold no confirmed theft, and a gate's stratum must have a row.
    project.write(
        "checks.csv",
        format!(
            "request,outcome\n{},confirmed\n",
            serde_json::from_str::<Value>(log.lines().next().unwrap()).unwrap()["id"]
        ),
    );
    let run = || project.run(&["run"]);
    // Twelve cases cannot pass these gates, whatever the models say.
    assert!([1, 3].contains(&run().code));
    let task = &project.report()["tasks"]["intent"];
    assert_eq!(
        [
            &task["cases"],
            &task["control"]["rerun"],
            &task["control"]["prompt_tokens"]["matched"]
        ],
        [12; 3]
    );
    assert!(task["control"]["reproduced"].as_u64().unwrap() >= 10);

    let intent = |text: &Value| {
        serde_json::from_str::<Value>(text.as_str().unwrap()).unwrap_or_default()["intent"].clone()
    };
    let answers = project.output_lines("answers.jsonl");
    let rows = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let agreeing = rows.filter(|row| {
        let own = |answer: &&Value| {
            answer["arm"] == "candidate"
                && answer["id"].as_str().unwrap().parse().ok() == row["id"].as_u64()
        };
        intent(&answers.iter().find(own).unwrap()["text"]) == intent(&row["response"])
    });
    assert_eq!(
        task["candidates"]["candidate"]["agreement"]["hits"],
        agreeing.count()
    );
    let written = || [&large, &small].map(Llama::tokens_written);
    let before = written();
    run().says("12 of them from the cache");
    assert!(
        before[1] > 0 && written() == before,
        "a rerun sends no request"
    );
    let served_by = |answer: &Value| answer["served_by"].as_str().unwrap().to_owned();
    let small_name = format!("{}-Q8_0", variable("MODEL_135M_NAME"));
    let own = answers.iter().filter(|answer| answer["arm"] == "candidate");
    assert!(own.map(served_by).all(|name| name.starts_with(&small_name)));
}

#[test]
fn a_config_from_init_gets_a_verdict_from_a_real_server() {
    let llama = Llama::start("MODEL_135M_Q8_0", "-np 1 -c 1024");
    let row = |id: usize| {
        let messages = json!([{"role": "user", "content": format!("Is {id} an even number?")}]);
        let request = json!({"messages": messages, "max_tokens": 2, "api_key": "logged-key"});
        json!({"id": id, "request": request, "response": (["even", "odd"][id % 2])})
    };
    let project = Project::empty();
    project.write_lines("calls.jsonl", (0..40).map(row));
    let model = variable("MODEL_135M_NAME");
    project
        .run(&[
            "init",
            "calls.jsonl",
            "--url",
            &llama.url(),
            "--model",
            &model,
        ])
        .exits(0);
    // Neither model answers such a question with one bare word.
    project.run(&["run"]).exits(1).says("NO-GO");
    assert_eq!(project.files_with("logged-key"), ["calls.jsonl"]);
}

#[test]
fn the_python_builder_builds_what_the_templates_do() {
    let project = demo().0.copy();
    let bodies = || -> Vec<Value> {
        project
            .run(&["prompts", "--out", ".", "--task", "flags"])
            .exits(0);
        project
            .read("requests.jsonl")
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["body"].take())
            .collect()
    };
    let from_templates = bodies();
    let templates = r#"{ system = "prompts/flags-system.jinja", user = "prompts/thread.jinja" }"#;
    project.edit(
        "understudy.toml",
        templates,
        r#"{ command = ["python3", "prompts/builder.py"] }"#,
    );
    assert!(from_templates.len() >= 108 && bodies() == from_templates);
}
