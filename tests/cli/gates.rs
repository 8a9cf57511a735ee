//! Gates and verdicts, on recorded answers. Bounds are checked against closed forms.

use serde_json::{Value, json};

use crate::support::{Project, assert_near};

/// Rows come in runs: how many, the logged answer, and the candidate's (null is a missing one).
pub fn recorded(task: &str, runs: &[(usize, &str, Value)]) -> Project {
    let answers = runs
        .iter()
        .flat_map(|(rows, old, new)| std::iter::repeat_n((old, new), *rows));
    let rows = answers
        .enumerate()
        .map(|(id, (old, new))| json!({"id": id, "old": old, "new": new}));
    let config = format!(
        "[log]\npaths = ['log.jsonl']\nid = 'row.id'\n[arms.new]\nrecorded = 'row.new'\n\
         [compare]\ncandidates = ['new']\n[tasks.t]\nlogged = 'row.old'\ntake = 'all'\n{task}"
    );
    Project::new(&config, rows)
}

pub fn gate(body: &str) -> String {
    format!("labels = ['a', 'b']\n[[tasks.t.gates]]\nname = 'g'\n{body}\n")
}

/// Runs, checks the exit code, and gives the first gate.
#[track_caller]
fn judged(body: &str, runs: &[(usize, &str, Value)], code: i32) -> Value {
    let project = recorded(&gate(body), runs);
    project.run(&["run"]).exits(code);
    project.report()["tasks"]["t"]["candidates"]["new"]["gates"][0].clone()
}

#[test]
fn a_rate_passes_fails_or_stays_open_by_its_bound() {
    let body = "rate = 'not agrees'\nat_most = 0.05";
    // With no event in n cases the bound is 1 - 0.05^(1/n), which clears 5% from n = 59.
    assert_near(
        &judged(body, &[(59, "a", json!("a"))], 0)["high"],
        1.0 - 0.05f64.powf(1.0 / 59.0),
        1e-7,
    );
    judged(body, &[(58, "a", json!("a"))], 3);
    judged(body, &[(50, "a", json!("a")), (9, "a", json!("b"))], 1);
}

#[test]
fn a_count_needs_enough_cases_that_could_have_fired_it() {
    let body = "count = \"logged.decision == 'b' and not agrees\"\nat_most = 0";
    let open = judged(body, &[(100, "a", json!("a")), (29, "b", json!("b"))], 3);
    assert_eq!(open["rate"]["cases"], 29);
    let passed = judged(
        body,
        &[
            (80, "a", json!("a")),
            (20, "a", json!("b")),
            (30, "b", json!("b")),
        ],
        0,
    );
    assert_near(
        &passed["rate"]["high"],
        1.0 - 0.05f64.powf(1.0 / 30.0),
        1e-7,
    );
    judged(body, &[(100, "a", json!("a")), (1, "b", json!("a"))], 1);
    judged(body, &[(100, "a", json!("a"))], 3);
    let negated = "count = \"not (logged.decision != 'b' or agrees)\"\nat_most = 0";
    judged(negated, &[(100, "a", json!("a")), (29, "b", json!("b"))], 3);
}

#[test]
fn an_invalid_answer_counts_against_a_gate_unless_it_names_valid() {
    let runs = [(60, "a", json!("a")), (2, "a", json!("gibberish"))];
    assert_near(
        &judged("count = \"decision == 'b'\"\nat_most = 0", &runs, 1)["value"],
        2.0,
        0.0,
    );
    judged(
        "count = \"valid and decision == 'b'\"\nat_most = 0",
        &runs,
        0,
    );
    assert_eq!(
        judged("rate = \"decision != 'b'\"\nat_least = 0.5", &runs, 0)["rate"]["hits"],
        60
    );
}

#[test]
fn a_gate_is_decided_only_if_the_missing_answers_cannot_change_it() {
    let runs = [(100, "a", json!("a")), (2, "a", Value::Null)];
    judged("count = 'not agrees'\nat_most = 1", &runs, 3);
    judged("count = 'not agrees'\nat_most = 2", &runs, 0);
    let open = judged("rate = 'not agrees'\nat_most = 0.05", &runs, 3);
    assert_near(&open["value"], 0.0, 0.0);
    judged(
        "count = 'not agrees'\nat_most = 0",
        &[(1, "a", json!("b")), (50, "a", Value::Null)],
        1,
    );
}

#[test]
fn a_change_is_the_candidates_rate_less_the_references() {
    let runs = [
        (12, "a", json!("b")),
        (3, "b", json!("a")),
        (185, "a", json!("a")),
    ];
    assert_near(
        &judged("change = \"decision == 'b'\"\nat_most = 0.2", &runs, 0)["value"],
        0.045,
        1e-12,
    );
    judged("change = \"decision == 'b'\"\nat_least = 0.2", &runs, 1);
}

#[test]
fn accuracy_has_mcnemars_test_and_skips_rows_without_a_truth() {
    let project = recorded(
        &format!(
            "truth = \"'a' if row.id < 164\"\n{}",
            gate("change = 'correct'\nat_least = 0")
        ),
        &[
            (108, "a", json!("a")),
            (27, "b", json!("a")),
            (29, "b", json!("b")),
            (10, "a", json!("b")),
        ],
    );
    project.run(&["run"]).exits(0);
    let candidate = &project.report()["tasks"]["t"]["candidates"]["new"];
    let accuracy = &candidate["accuracy"];
    assert_near(&accuracy["reference"]["value"], 108.0 / 164.0, 1e-12);
    assert_near(&accuracy["candidate"]["value"], 135.0 / 164.0, 1e-12);
    assert_eq!(
        [&accuracy["mcnemar"]["fixed"], &accuracy["mcnemar"]["broke"]],
        [27, 0]
    );
    assert_near(&accuracy["mcnemar"]["p"], 2.0 * 0.5f64.powi(27), 1e-15);
    assert_eq!(candidate["gates"][0]["rate"]["cases"], 164);
    assert!(project.output("report.md").contains("1.49e-8"));
}

#[test]
fn without_a_limit_there_is_no_verdict() {
    let figure = judged(
        "rate = 'agrees'",
        &[(3, "a", json!("a")), (1, "a", json!("b"))],
        0,
    );
    assert_eq!(figure["result"], Value::Null);
    assert_near(&figure["value"], 0.75, 1e-12);
}

#[test]
fn each_candidate_has_its_own_verdict_and_the_run_the_worst() {
    let project = recorded(
        &gate("count = 'not agrees'\nat_most = 0"),
        &[(40, "a", json!("a"))],
    );
    project.edit(
        "understudy.toml",
        "[compare]\ncandidates = ['new']",
        "[arms.bad]\nrecorded = \"'b'\"\n[compare]\ncandidates = ['new', 'bad']",
    );
    project.run(&["run"]).exits(1);
    assert_eq!(
        project.report()["candidates"],
        json!({"new": "go", "bad": "no-go"})
    );
    project
        .run(&["run", "--arm", "new"])
        .exits(0)
        .says("Candidates skipped: bad");
}

#[test]
fn skipping_every_gate_is_not_go() {
    let tasks = gate("count = 'not agrees'\nat_most = 0") + "[tasks.ungated]\nlogged = 'row.old'";
    let project = recorded(&tasks, &[(40, "a", json!("a"))]);
    project
        .run(&["run", "--task", "ungated"])
        .exits(3)
        .says("no gate was run");
    project.run(&["run"]).exits(3).says("`gates = []`");
    project.edit(
        "understudy.toml",
        "[tasks.ungated]",
        "[tasks.ungated]\ngates = []",
    );
    project.run(&["run"]).exits(0).says("Not judged: ungated");
}

#[test]
fn go_is_withheld_without_a_valid_answer_or_with_much_traffic_left_out() {
    let lenient = "count = \"valid and decision == 'b'\"\nat_most = 0";
    recorded(&gate(lenient), &[(40, "a", json!("?"))])
        .run(&["run"])
        .exits(3)
        .says("no valid answer");
    let mostly_unlogged = [(40, "a", json!("a")), (20, "", json!("a"))];
    recorded(&gate(lenient), &mostly_unlogged)
        .run(&["run"])
        .exits(3)
        .says("max_left_out");
}

#[test]
fn a_closed_pipe_keeps_the_verdicts_exit_code() {
    let project = recorded(
        &gate("count = 'not agrees'\nat_most = 0"),
        &[(1, "a", json!("b"))],
    );
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = project
        .command(&["run"])
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .status();
    assert_eq!(status.unwrap().code(), Some(1));
}

#[test]
fn a_stratum_that_takes_a_gates_cases_is_refused() {
    let strata = [
        "{ name = 'theft', when = \"row.old == 'theft'\" }",
        "{ name = 'confirmed', when = 'row.id < 60' }",
    ];
    let gate = "gates = [{ name = 'kept', among = \"stratum == 'confirmed'\", count = 'not agrees', at_most = 0 }]";
    let run = |strata: &[&str]| {
        let row = |id: usize| json!({"old": if id.is_multiple_of(2) { "theft" } else { "other" }, "new": if id.is_multiple_of(2) && id > 0 { "theft" } else { "other" }});
        crate::statistics::recorded(
            "",
            &format!("strata = [{}]\n{gate}", strata.join(",")),
            (0..100).map(row),
        )
        .run(&["run"])
    };
    run(&strata)
        .exits(2)
        .complains("30 drawn cases")
        .complains("move `confirmed` above `theft`");
    run(&[strata[1], strata[0]]).exits(1);
    run(&["{ name = 'excused', when = 'row.id < 4' }", strata[1]]).exits(0);
}
