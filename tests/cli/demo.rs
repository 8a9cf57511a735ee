//! The case study, against the figures that the study published.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Project, assert_near, demo};

fn task(name: &str) -> Value {
    let report: Value = serde_json::from_str(&demo().0.read("report.json")).unwrap();
    assert_eq!(report["verdict"], "no-go");
    report["tasks"][name].clone()
}

fn counts(estimate: &Value) -> [u64; 2] {
    ["hits", "cases"].map(|key| estimate[key].as_u64().unwrap())
}

#[test]
fn triage_misses_escalations_and_drifts_to_clarify() {
    let task = task("triage");
    assert_eq!(task["cases"], 557);
    assert_near(&task["population"], 58_750.0 + 9_140.0 + 65.0 + 42.0, 1e-6);
    let small = &task["candidates"]["9b"];
    assert_near(&small["agreement"]["value"], 0.612, 0.0005);
    assert_eq!(counts(&small["agreement"]), [50 + 34 + 184 + 141, 557]);
    for (label, before, after) in [("allow", 0.864, 0.495), ("clarify", 0.134, 0.501)] {
        assert_near(
            &small["shares"][label]["reference"]["value"],
            before,
            0.0005,
        );
        assert_near(&small["shares"][label]["candidate"]["value"], after, 0.0005);
    }
    assert_eq!(
        small["strata"]["confirmed"]["decisions"],
        json!({"escalate": 50, "clarify": 15})
    );
    assert_eq!(small["gates"][0]["result"], "fail");
    assert_near(&small["gates"][0]["value"], 15.0, 0.0);
    assert_near(
        &small["confusion"]["weighted"]["clarify"]["escalate"],
        183.0,
        0.5,
    );
    assert_eq!(small["disagreements"][0]["stratum"], "confirmed");
}

/// The expected values are those of the independent implementation of the method.
#[test]
fn the_pipeline_tells_the_estimator_what_the_strata_rule_out() {
    let escalate = task("triage")["candidates"]["9b"]["shares"]["escalate"].clone();
    assert_near(&escalate["reference"]["high"], 0.001903233763, 1e-8);
    assert_near(&escalate["change"]["low"], -0.0002829961328, 1e-8);
    assert_near(&escalate["mcnemar"]["weighted_p"], 0.08044177185, 1e-6);
    assert_near(&escalate["mcnemar"]["p"], 0.0003107488155, 1e-10);
}

#[test]
fn intervene_contradicts_itself() {
    let small = task("intervene")["candidates"]["9b"].clone();
    assert_eq!(counts(&small["invalid"]), [151, 350]);
    assert_near(&small["invalid"]["value"], 0.170, 0.0005);
    assert_eq!(
        small["invalid_reasons"],
        json!({"needed, yet continue": 151})
    );
    assert_eq!(
        counts(&small["agreement_among_valid"]),
        [23 + 148, 47 + 152]
    );
}

#[test]
fn flags_agree_but_false_alarms_cannot_be_judged() {
    let task = task("flags");
    assert_eq!(task["cases"], 108);
    let small = &task["candidates"]["9b"];
    assert_eq!(counts(&small["gates"][0]["rate"]), [91, 103]);
    assert_eq!(small["gates"][1]["result"], "inconclusive");
    assert_near(&small["gates"][1]["high"], 1.0 - 0.05f64.powf(0.2), 1e-6);
    assert_eq!(small["fields"].as_object().unwrap().len(), 6);
    assert_eq!(counts(&small["fields"]["dryness"]["agreement"]), [103, 108]);
}

#[test]
fn the_control_reproduces_all_but_the_two_planted_cases() {
    let total = |pointer: &str| -> u64 {
        let of = |name| task(name).pointer(pointer).unwrap().as_u64().unwrap();
        ["triage", "intervene", "flags"].map(of).iter().sum()
    };
    let rerun = total("/control/rerun");
    assert!(rerun > 200);
    assert_eq!(total("/control/reproduced"), rerun - 2);
    assert_eq!(total("/control/prompt_tokens/matched"), rerun);
}

/// `UPDATE_REPORTS=1 cargo test the_report_in_the_repository` rewrites it.
#[test]
fn the_report_in_the_repository_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("reports/case-study");
    let made = demo().0.read("report.md");
    let (without_timings, _) = made.split_once("\n<details>\n<summary>Usage<").unwrap();
    let charts = without_timings
        .split(['(', ')'])
        .filter(|target| target.starts_with("charts/"));
    let charts = charts.map(|name| (name, demo().0.read(name)));
    for (name, content) in charts.chain([("report.md", without_timings.to_owned())]) {
        let path = folder.join(name);
        if std::env::var_os("UPDATE_REPORTS").is_some() {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, &content).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == content,
            "{name} is out of date"
        );
    }
    assert!(made.contains("synthetic") && made.contains("15 of 65"));
}

#[test]
fn the_project_can_be_edited_and_run_again() {
    let project = demo().0.copy();
    project.edit("understudy.toml", "at_most = 0.1\n", "at_most = 0.5\n");
    project
        .run(&["run", "--task", "flags", "--arm", "9b", "--fresh"])
        .exits(0)
        .says("GO: 9b")
        .says("Tasks skipped: triage, intervene");
}

#[test]
fn the_demo_overwrites_no_project() {
    let project = Project::new("seed = 1", []);
    project
        .run(&["demo", "--out", "."])
        .exits(2)
        .complains("overwrite");
    assert_eq!(project.read("understudy.toml"), "seed = 1");
}
