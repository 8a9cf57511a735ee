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

#[test]
fn no_label_is_lost_or_put_on_an_unseen_case() {
    let project = Project::new(
        SHADOW,
        (0..6).map(|id| json!({ "id": id, "logged": "block", "shadow": "allow" })),
    );
    project.run(&["run"]).exits(0);
    check("haste", &[&Review::start(&project, "tester").url]);
}

#[test]
fn links_outlive_a_new_gate_and_search_and_marks_find_what_they_should() {
    let long = |words: [&str; 3]| {
        words
            .map(|word| format!("{} {word} ", "the same words again ".repeat(400)))
            .concat()
    };
    let rows = [
        json!({ "id": "flower", "post": "una orquídea", "logged": "a", "shadow": "b" }),
        json!({ "id": "long", "post": "Tell a tale", "logged": long(["red", "cat", "ran"]), "shadow": long(["blue", "dog", "sat"]) }),
        json!({ "id": "elsewhere", "post": "Hello", "logged": "a", "shadow": "a" }),
    ];
    let tasks = "where = \"row.id != 'elsewhere'\"\n\
        gates = [{ name = 'plants', among = \"row.id == 'flower'\", count = 'not agrees', at_most = 0 }]\n\
        [tasks.other]\nwhere = \"row.id == 'elsewhere'\"\nlogged = 'row.logged'\ngates = []";
    let before = Project::new(&SHADOW.replace("gates = []", tasks), rows);
    let after = before.copy();
    after.edit(
        "understudy.toml",
        "gates = [{",
        "gates = [{ name = 'all', count = 'not agrees', at_most = 0 }, {",
    );
    before.run(&["run"]).exits(1);
    after.run(&["run"]).exits(1);
    check("links", &[&reports(&before), &reports(&after)]);
}
