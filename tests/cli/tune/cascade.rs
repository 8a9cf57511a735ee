//! Sweeping a cascade's accept rule.

use serde_json::{Value, json};

use super::{chosen, paste_and_run, search};
use crate::support::{Project, assert_near, demo};

const CONFIG: &str = "
log.paths = ['log.jsonl']
log.id = 'row.id'
compare.candidates = ['small']
[arms]
small.recorded = 'row.small'
large.recorded = 'row.old'
[tasks.t]
logged = 'row.old'
decision = 'answer.d'
confidence = 'answer.c'
take = 'all'
gates = [{ name = 'same', rate = 'agrees', at_least = 0.95 }]
";

/// Each group is a number of cases, production's decision, the small model's, and its confidence.
pub fn project(groups: &[(usize, &str, &str, Value)]) -> Project {
    let cases = groups
        .iter()
        .flat_map(|group| std::iter::repeat_n(group, group.0));
    let rows = cases.enumerate().map(|(id, (_, old, small, confidence))| {
        json!({"id": id, "old": {"d": old}, "small": {"d": small, "c": confidence}})
    });
    Project::new(CONFIG, rows)
}

fn tuned(project: &Project, code: i32) -> Value {
    project.run(&["run"]);
    project.run(&["tune"]).exits(code);
    search(project)
}

fn answered_by_the_first_stage(project: &Project) -> usize {
    let lines = project.output_lines("answers.jsonl");
    lines.iter().filter(|line| line["stage"] == "first").count()
}

/// `ok` is right when it is confident. `spam` is often wrong at any confidence.
fn mixed() -> Project {
    project(&[
        (200, "ok", "ok", json!(0.97)),
        (100, "ok", "ok", json!(0.82)),
        (50, "spam", "ok", json!(0.62)),
        (100, "spam", "spam", json!(0.97)),
        (50, "ok", "spam", json!(0.97)),
    ])
}

#[test]
fn it_finds_the_label_and_the_threshold_and_the_printed_arm_does_as_promised() {
    let project = mixed();
    let search = tuned(&project, 0);
    assert_eq!(
        chosen(&search)["accept"],
        "decision == 'ok' and confidence >= 0.8"
    );
    assert_near(&chosen(&search)["first_stage"]["value"], 0.6, 1e-12);
    assert_near(&search["corrected_level"], 1.0 - 0.05 / 3.0, 1e-12);
    let rows = search["calibration"].as_array().unwrap();
    let row = |row: &Value| json!([row["threshold"], row["answers_right"], row["answers"]]);
    assert_eq!(
        json!(rows.iter().map(row).collect::<Vec<_>>()),
        json!([[0.95, 300, 350], [0.8, 400, 450], [0.6, 400, 500]])
    );

    let figures = paste_and_run(&project, &search);
    assert_eq!(figures["agreement"], chosen(&search)["quality"]);
    assert_eq!(answered_by_the_first_stage(&project), 300);
}

#[test]
fn the_demo_ends_with_the_studys_cascade_or_a_better_one() {
    let (project, ran) = demo();
    ran.says("cascade = { first = \"9b\", accept = ");
    let tuning: Value = serde_json::from_str(&project.read("tune.json")).unwrap();
    let search = &tuning["searches"][0];
    let mut settings = search["settings"].as_array().unwrap().iter();
    let studys = settings
        .find(|tried| tried["accept"] == "decision == 'allow'")
        .unwrap();
    assert_eq!(studys["result"], "pass");
    assert_near(&studys["first_stage"]["value"], 0.495, 0.0005);
    assert_near(&studys["quality"]["value"], 0.992, 0.0005);
    assert!(
        chosen(search)["first_stage"]["value"].as_f64() >= studys["first_stage"]["value"].as_f64()
    );
    assert_eq!(chosen(search)["gates"][0]["value"], 0.0);
}

#[test]
fn it_says_when_none_passes() {
    let project = project(&[(100, "a", "b", json!(0.9)), (100, "b", "a", json!(0.9))]);
    project.run(&["run"]).exits(1);
    project
        .run(&["tune"])
        .exits(1)
        .says("no setting passes")
        .says("\"same\" fails");
    assert!(search(&project)["chosen"].is_null());
}

#[test]
fn too_few_cases_leave_it_open() {
    let project = project(&[(20, "a", "a", json!(0.9))]);
    assert!(tuned(&project, 3)["chosen"].is_null());
}

#[test]
fn what_rules_out_go_rules_out_every_setting() {
    let project = mixed();
    project.edit(
        "understudy.toml",
        "[arms]",
        "compare.control = { arm = 'odd', random = 100 }\n[arms]\nodd.recorded = 'row.small'",
    );
    let search = tuned(&project, 3);
    assert!(search["chosen"].is_null() && search["withheld"][0].is_string());
}

fn judge_a_cascade(project: &Project, then: &str) {
    project.edit(
        "understudy.toml",
        "candidates = ['small']",
        "candidates = ['both']",
    );
    let arm = format!("[arms]\nboth.cascade = {{ first = 'small', then = '{then}' }}");
    project.edit("understudy.toml", "[arms]", &arm);
}

#[test]
fn a_gate_on_the_share_skipped_does_not_stall_the_search() {
    let project = mixed();
    project.edit(
        "understudy.toml",
        "gates = [",
        "gates = [{ name = 'cheap', rate = \"stage == 'first'\", at_least = 0.45 }, ",
    );
    judge_a_cascade(&project, "logged");
    assert_eq!(
        chosen(&tuned(&project, 0))["accept"],
        "decision == 'ok' and confidence >= 0.8"
    );
}

#[test]
fn a_live_cascade_needs_its_second_stages_answers() {
    let project = mixed();
    judge_a_cascade(&project, "large");
    project.run(&["run"]).exits(1);
    project
        .run(&["tune"])
        .exits(1)
        .says("add `large` to `candidates`");

    project.edit("understudy.toml", "['both']", "['both', 'large']");
    let search = tuned(&project, 0);
    assert_eq!(search["pipeline"], "cascade");
    assert!(
        search["chosen"]["toml"]
            .as_str()
            .unwrap()
            .ends_with("confidence >= 0.8\", then = \"large\" }")
    );
}

#[test]
fn odd_labels_percentages_and_missing_confidences_survive_the_paste() {
    let odd = "it's \"${HOME}\" \\ é";
    let project = project(&[
        (300, odd, odd, json!(96)),
        (50, "b", odd, json!(null)),
        (50, "b", odd, json!(55)),
        (100, odd, "b", json!(96)),
    ]);
    let search = tuned(&project, 0);
    paste_and_run(&project, &search);
    assert_eq!(answered_by_the_first_stage(&project), 300);
}

#[test]
fn many_labels_are_ordered_on_one_half_and_tested_on_the_other() {
    let labels: Vec<String> = (0..10).map(|number| format!("intent {number}")).collect();
    let group = |number: usize| {
        let old = if number < 7 { number } else { 0 };
        (
            80,
            labels[old].as_str(),
            labels[number].as_str(),
            json!(null),
        )
    };
    let project = project(&(0..10).map(group).collect::<Vec<_>>());
    project.edit("understudy.toml", "confidence = 'answer.c'", "");
    let search = tuned(&project, 0);
    assert_near(&chosen(&search)["first_stage"]["value"], 0.7, 1e-12);
    let tested = chosen(&search)["gates"][0]["rate"]["cases"]
        .as_u64()
        .unwrap();
    assert!((340..460).contains(&tested), "{tested}");
    assert_eq!(paste_and_run(&project, &search)["agreement"]["hits"], 800);
}

#[test]
fn it_needs_a_run_first() {
    mixed()
        .run(&["tune"])
        .exits(2)
        .complains("run `understudy sample` first");
}
