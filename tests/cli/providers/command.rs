//! The application's own code as an arm.

use super::*;

const APP: &str = r#"
import json, sys, time
case = json.load(sys.stdin)
ticket = int(case["request"]["messages"][-1]["content"].split()[1])
assert case["row"]["id"] == f"r{ticket}"
open("asked", "a").write(".")
if ticket == CRASH: sys.exit("no index")
if ticket == HANG: time.sleep(600)
print(["keep", "drop"][ticket % 2])
"#;

fn with_app(keys: &str, crash: i32, hang: i32) -> Project {
    let server = sound("openai");
    let project = from_init(calls(6), &server);
    project.edit(
        CONFIG,
        &format!("url = \"{}\"", server.url()),
        &format!("command = ['python3', 'app.py']\n{keys}"),
    );
    project.write(
        "app.py",
        APP.replace("CRASH", &crash.to_string())
            .replace("HANG", &hang.to_string()),
    );
    project
}

#[test]
fn a_crash_or_a_time_out_is_a_failed_case() {
    let project = with_app("timeout = 5", 1, 2);
    run(&project, "run").exits(3).complains("no index");
    assert_eq!(
        [
            &figures(&project)["failed"],
            &figures(&project)["agreement"]["hits"]
        ],
        [2, 4]
    );
    run(project.edit(CONFIG, "python3", "no-such-program"), "run")
        .exits(2)
        .complains("cannot run");
}

#[test]
fn its_answers_are_used_again_only_under_a_revision() {
    for (keys, asked) in [("", 12), ("revision = '1'", 6)] {
        let project = with_app(keys, -1, -1);
        for arguments in ["run", "run", "run --offline"] {
            run(&project, arguments);
            assert_eq!(figures(&project)["agreement"]["hits"], 6);
        }
        assert_eq!(project.read("asked").len(), asked);
    }
}

#[test]
fn it_needs_no_prompt_and_may_print_a_message() {
    let config = "[log]\npaths = ['log.jsonl']\n[arms.new]\ncommand = ['cat', 'said.json']\n[compare]\ncandidates = ['new']\ncontrol = { arm = 'old' }\n\
                  [arms.old]\ncommand = ['echo', '\"a\"']\n[tasks.t]\nlogged = 'row.said'\ngates = []";
    let project = Project::new(config, [json!({"said": "a"})]);
    project.write("said.json", says("a").to_string());
    for stage in ["sample", "prompts", "replay", "report"] {
        run(&project, stage).exits(0);
    }
    assert_eq!(
        [
            &figures(&project)["agreement"]["hits"],
            &project.report()["tasks"]["t"]["control"]["reproduced"]
        ],
        [1, 1]
    );
}
