//! `plan`, second looks, `--split` and `--early-stop`.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::statistics::{candidate, copies, recorded};
use crate::support::{FakeServer, Project, Ran, Response, demo, last_message};

const SAME: &str = "[[tasks.t.gates]]\nname = 'same'\nrate = 'not agrees'\nat_most = 0.05";

/// The candidate is a server that gives each row's `new`.
pub fn served(task: &str, rows: Vec<Value>) -> (Project, FakeServer) {
    let server = FakeServer::start(|request| {
        let (_, answer) = last_message(request).split_once(' ').unwrap();
        Response::text(answer).tokens(1000, 10)
    });
    let prompt = "decision = 'text'\nprompt = { user_text = '{{ row.id }} {{ row.new }}' }";
    let project = recorded("", &format!("{prompt}\n{task}"), rows);
    let endpoint = format!(
        "url = '{}'\nmodel = 'm'\nrevision = '1'\nconcurrency = 2\nprice = {{ input = 2, output = 10 }}",
        server.url()
    );
    project.edit("understudy.toml", "recorded = 'row.new'", &endpoint);
    (project, server)
}

/// A large stratum and a small one, in each of which every `period`th answer differs.
fn two_strata(rows: usize, period: usize) -> Vec<Value> {
    let row = |index: usize| {
        let old = if index < rows / 10 {
            "it's odd"
        } else {
            "fine"
        };
        let new = if index.is_multiple_of(period) {
            "other"
        } else {
            old
        };
        json!({"old": old, "new": new})
    };
    (0..rows).map(row).collect()
}

fn paste_plan(project: &Project, plan: &str) {
    let from = plan
        .find("# At the end")
        .unwrap_or_else(|| panic!("{plan}"));
    let lines = &plan[from..plan.find("Every earlier").unwrap()];
    project.write("understudy.toml", project.read("understudy.toml") + lines);
}

#[test]
fn before_a_run_the_plan_prices_it_and_asks_nothing() {
    let row = json!({"old": "a", "new": "a", "in": 2000, "out": 100, "seconds": 6});
    let task = format!(
        "take = 40\nprompt_tokens = 'row.in'\ncompletion_tokens = 'row.out'\nlatency = 'row.seconds'\n{SAME}"
    );
    let (project, server) = served(&task, copies([(500, row)]));
    let ran = project.run(&["plan"]);
    let line = ran
        .exits(0)
        .stdout
        .lines()
        .find(|line| line.trim().starts_with("new"));
    let cells: Vec<&str> = line.unwrap().split_whitespace().collect();
    // 40 requests of 6 s, two at a time; 80,000 tokens at 2 and 4,000 at 10 a million.
    assert_eq!(
        cells,
        ["new", "0", "40", "80,000", "4,000", "2", "min", "0.200"]
    );
    // No fault in 58 cases still allows more than 5%.
    let take: u64 = ran.stdout.split("take = ").nth(1).unwrap()[..2]
        .parse()
        .unwrap();
    assert!((59..=66).contains(&take), "{}", ran.stdout);
    assert_eq!(server.request_count(), 0);
    assert!(!project.path("reports/understudy/sample.jsonl").exists());
}

#[test]
fn the_pasted_plan_settles_the_gate_reuses_the_answers_and_is_a_second_look() {
    let (project, server) = served(&format!("take = 40\n{SAME}"), two_strata(4000, 100));
    assert!(
        !project
            .run(&["run"])
            .exits(3)
            .stdout
            .contains("second look")
    );
    paste_plan(&project, &project.run(&["plan"]).exits(0).stdout);

    for _ in 0..2 {
        let ran = project.run(&["run"]);
        ran.exits(0)
            .says("This is a second look")
            .says("on 80 cases")
            .says("2.5% of error");
    }
    assert_eq!(
        project.report()["tasks"]["t"]["cases"],
        server.request_count()
    );
    project.run(&["plan"]).says("no request").says("passes");
}

#[test]
fn the_plan_declares_a_stratum_whose_name_needs_escapes() {
    let gate = "[[tasks.t.gates]]\nname = 'odd'\namong = \"stratum != 'fine'\"\n\
                count = 'not agrees'\nat_most = 0";
    let task = format!("decision = 'text'\ntake = 10\n{gate}");
    let project = recorded(
        "",
        &task,
        copies([
            (
                50,
                json!({"old": "it's \"odd\" \\", "new": "it's \"odd\" \\"}),
            ),
            (50, json!({"old": "fine", "new": "fine"})),
        ]),
    );
    project.run(&["run"]).exits(3);
    paste_plan(
        &project,
        &project.run(&["plan"]).says("20 more cases").stdout,
    );
    project.run(&["run"]).exits(0);
}

#[test]
fn the_plan_says_when_the_log_is_too_small() {
    // No fault in 50 cases still allows 5.8%.
    let rows = copies([(50, json!({"old": "a", "new": "a"}))]);
    let project = recorded("", &format!("take = 40\n{SAME}"), rows);
    project.run(&["run"]).exits(3);
    let ran = project.run(&["plan"]);
    assert!(
        !ran.says("the log has too few rows")
            .stdout
            .contains("take =")
    );
}

#[test]
fn a_go_after_tuning_on_the_same_cases_says_so() {
    let rows = copies([(100, json!({"old": "a", "new": "b", "tuned": "a"}))]);
    let project = recorded("", SAME, rows);
    project.run(&["run"]).exits(1);
    project.edit("understudy.toml", "row.new", "row.tuned");
    project.run(&["run"]).exits(0).says("Tuned on these cases");
}

#[test]
fn the_halves_are_disjoint_whatever_the_seed_and_keep_threads_whole() {
    let rows = (0..600).map(|n| json!({"old": "a", "new": "a", "thread": n / 3}));
    let project = recorded("cluster = 'row.thread'", "take = 'all'", rows);
    let threads = |half: &str| {
        project.run(&["run", "--split", half]).exits(0).says(half);
        let cases = project.output_lines("sample.jsonl");
        assert!(
            cases
                .iter()
                .all(|case| case["weight"].as_f64() == Some(2.0))
        );
        let threads: HashSet<_> = cases
            .iter()
            .map(|case| case["cluster"].to_string())
            .collect();
        assert_eq!(cases.len(), 3 * threads.len());
        threads
    };
    let tune = threads("tune");
    project.edit("understudy.toml", "[log]", "seed = 9\n[log]");
    let holdout = threads("holdout");
    assert!(tune.is_disjoint(&holdout));
    assert_eq!(tune.len() + holdout.len(), 200);
    assert!((80..=120).contains(&tune.len()));

    let frozen = "reports/understudy/sample.jsonl";
    project
        .run(&["run", "--split", "tune", "--sample", frozen])
        .exits(2);
}

#[test]
fn a_clear_go_stops_early_only_when_asked_to() {
    let task = format!("take = 950\n{SAME}");
    let (project, server) = served(&task, two_strata(10_000, 100));
    project
        .run(&["run", "--early-stop=both"])
        .exits(0)
        .says("Stopped early");
    assert!(
        server.request_count() <= 1900 / 2,
        "{}",
        server.request_count()
    );
    let early = candidate(&project);
    assert_eq!(early["early_stop"]["asked"], server.request_count());
    assert_eq!(
        (&early["failed"], &early["shares"]),
        (&json!(0), &json!({}))
    );
    project.run(&["report"]).exits(0).says("Stopped early");

    // A run that is not stopped for NO-GO is a plain one.
    project.run(&["run", "--early-stop"]).exits(0);
    assert_eq!(server.request_count(), 1900);
    let patient = candidate(&project)["gates"][0]["high"].clone();
    project.run(&["run"]).exits(0);
    assert_eq!(candidate(&project)["gates"][0]["high"], patient);
    assert_eq!(candidate(&project)["early_stop"], Value::Null);
}

#[test]
fn only_the_candidate_that_is_settled_is_dropped() {
    let task = format!("take = 400\n{SAME}\n[arms.good]\nrecorded = 'row.old | trim'");
    let (project, server) = served(&task, two_strata(4000, 2));
    project.edit("understudy.toml", "['new']", "['new', 'good']");
    project.run(&["run", "--early-stop"]).exits(1);
    assert!(server.request_count() <= 20);
    assert_eq!(
        project.report()["candidates"],
        json!({"new": "no-go", "good": "go"})
    );
}

#[test]
fn a_run_stopped_for_no_go_cannot_be_reported_as_go() {
    let gate = |name: &str, count: &str| {
        format!(
            "[[tasks.t.gates]]\nname = '{name}'\namong = \"stratum == 'rare'\"\n\
             count = '{count}'\nat_most = 0\nmin_cases = 5\n"
        )
    };
    let rows = copies([
        (8, json!({"old": "rare", "new": "fine"})),
        (500, json!({"old": "fine", "new": "fine"})),
    ]);
    let (project, server) = served(
        &(gate("valid", "not valid") + &gate("same", "not agrees")),
        rows,
    );
    project
        .run(&["run", "--early-stop"])
        .exits(1)
        .says("8 of 8 cases")
        .says("too soon for any rate");
    assert_eq!(server.request_count(), 8);

    project.edit("understudy.toml", &gate("same", "not agrees"), "");
    project.run(&["report"]).exits(3);
}

#[test]
fn an_early_go_still_needs_its_control() {
    let task = format!(
        "take = 950\ncontrol = {{ arm = 'unfaithful' }}\n{SAME}\n[arms.unfaithful]\nrecorded = 'row.id'"
    );
    let project = recorded("", &task, two_strata(4000, 1000));
    project
        .run(&["run", "--early-stop=both"])
        .exits(3)
        .says("not faithful");
}

#[test]
fn the_case_study_is_no_go_within_ten_requests() {
    let project = Project::empty();
    let (config, cache) = (
        demo().0.path("understudy.toml"),
        project.path("cache.sqlite"),
    );
    let mut command =
        project.command(&["run", "--early-stop", "--max-requests", "10", "--out", "."]);
    let ran = Ran::of(
        command
            .arg("--config")
            .arg(config)
            .arg("--cache")
            .arg(cache),
    );
    ran.exits(1)
        .says("\"no missed confirmed escalation\" failed")
        .says("Stopped early");
}

#[test]
fn the_plan_names_what_more_cases_would_not_mend() {
    let runs = [
        (100, "a", json!("a")),
        (20, "a", json!(null)),
        (80, "", json!("a")),
    ];
    let project = crate::gates::recorded(
        &crate::gates::gate("rate = 'agrees'\nat_least = 0.9"),
        &runs,
    );
    project
        .run(&["plan"])
        .exits(0)
        .says("No answer in 20 cases")
        .says("above `max_left_out`");
}

#[test]
fn the_lines_to_paste_keep_a_decision_as_text() {
    let runs = [
        (970, "${HOME}", json!("${HOME}")),
        (30, "${HOME}", json!("b")),
        (1000, "b", json!("b")),
    ];
    let task =
        "decision = 'text'\n[[tasks.t.gates]]\nname = 'g'\nrate = 'agrees'\nat_least = 0.9\n";
    let project = crate::gates::recorded(task, &runs);
    project.edit("understudy.toml", "'all'", "8");
    let plan: Value = serde_json::from_str(&project.run(&["plan", "--json"]).stdout).unwrap();
    let lines = plan["proposals"][0]["toml"].as_str().unwrap();
    project
        .write("understudy.toml", project.read("understudy.toml") + lines)
        .run(&["sample"])
        .exits(0);
    let strata = &project.output_json("manifest.json")["tasks"]["t"]["strata"];
    assert!(strata["${HOME}"]["sampled"].as_u64() > Some(8), "{strata}");
}

#[test]
fn tune_refuses_a_run_that_stopped_early() {
    let project = crate::gates::recorded(
        &crate::gates::gate("rate = 'agrees'\nat_least = 0.95"),
        &[(200, "a", json!("a")), (200, "b", json!("a"))],
    );
    project.run(&["run", "--early-stop"]).exits(1);
    project
        .run(&["tune"])
        .exits(2)
        .complains("run without --early-stop");
}
