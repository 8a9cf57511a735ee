//! The report and the review in headless Chromium. `checks.mjs` drives the browser.

use std::process::Command;

use serde_json::json;

use crate::support::review::HOSTILE;
use crate::support::{Project, Ran, Review, SHADOW, demo, hostile_project};

fn check(name: &str, arguments: &[&str]) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/extra/pages/checks.mjs");
    let tools = ["CHROMIUM", "PLAYWRIGHT"].map(|name| (name, crate::variable(name)));
    Ran::of(
        Command::new("node")
            .args([script, name])
            .args(arguments)
            .envs(tools),
    )
    .exits(0);
}

fn reports(project: &Project) -> String {
    project.path("reports/understudy").display().to_string()
}

#[test]
fn the_demos_cells_and_gates_open_their_cases() {
    check("demo", &[&demo().0.path(".").display().to_string()]);
}

#[test]
fn hostile_text_stays_text_in_both_pages() {
    let project = hostile_project();
    project.run(&["run"]).exits(1);
    let texts = json!(HOSTILE).to_string();
    let review = Review::start(&project, "<i>tester</i>");
    check("hostileReview", &[&review.url, &texts]);
    project.run(&["report"]).exits(1);
    check("hostileReport", &[&reports(&project), &texts]);
}

#[test]
fn long_ids_stay_apart_and_other_scripts_are_marked_by_word() {
    let rows = [
        json!({ "id": 9_007_199_254_740_992_u64, "logged": "هذا الطلب مقبول", "shadow": "هذا الطلب مرفوض" }),
        json!({ "id": 9_007_199_254_740_993_u64, "logged": "明天是晴天", "shadow": "明天是雨天" }),
    ];
    let project = Project::new(SHADOW, rows);
    project.run(&["run"]).exits(0);
    check("languages", &[&reports(&project)]);
}

#[test]
fn ten_thousand_cases_can_be_searched() {
    let row = |id: usize| {
        let shadow = ["allow", "block", "allow"][id % 3];
        json!({ "id": id, "post": format!("ticket-{id}."), "logged": "allow", "shadow": shadow })
    };
    let project = Project::new(&format!("{SHADOW}take = 'all'"), (0..10_000).map(row));
    project.run(&["run"]).exits(0);
    check("large", &[&reports(&project)]);
}

#[test]
fn labels_made_by_keyboard_outlive_a_reload_and_reach_the_report() {
    let rows = (0..4).map(|id| json!({ "id": id, "logged": "block", "shadow": "allow" }));
    let project = Project::new(SHADOW, rows);
    project.run(&["run"]).exits(0);
    let review = Review::start(&project, "tester");
    check("review", &[&review.url]);
    project.run(&["report"]).exits(0);
    let found = &project.report()["tasks"]["triage"]["candidates"]["shadow"]["review"];
    assert_eq!([&found["labelled"], &found["candidate"]["hits"]], [3, 3]);
}

#[test]
fn a_reviewer_labels_until_the_page_says_that_it_is_settled() {
    for (answers, code) in [(["no", "yes, gladly"], 0), (["yes, gladly", "no"], 1)] {
        let gate = "gates = [{ name = 'no worse', mean = 'gain', at_least = -0.1 }]";
        let config = SHADOW
            .replace("gates = []", gate)
            .replace("[compare]", "[compare]\nsequential = { max_cases = 500 }");
        let project = Project::new(
            &config,
            (0..500).map(|id| json!({ "id": id, "logged": answers[0], "shadow": answers[1] })),
        );
        project.run(&["run"]).exits(3);
        let review = Review::start(&project, "tester");
        check("settle", &[&review.url]);
        project.run(&["report"]).exits(code);
        let found = &project.report()["tasks"]["triage"]["candidates"]["shadow"];
        assert_eq!(
            found["review"]["labelled"],
            found["sequential"]["cases_read"]
        );
    }
}
