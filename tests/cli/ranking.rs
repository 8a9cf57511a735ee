//! Several candidates in one table.

use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Response, assert_near};

/// 200 cases, on the first of which each arm disagrees as often as given.
fn project(arms: &[(&str, usize)], gate: &str) -> Project {
    let names: Vec<&str> = arms.iter().map(|(name, _)| *name).collect();
    let tables: Vec<String> = names
        .iter()
        .map(|name| format!("arms.{name}.recorded = 'row.{name}'\n"))
        .collect();
    let config = format!(
        "log.paths = ['log.jsonl']\ncompare.candidates = {names:?}\n{}\
         [tasks.t]\nlogged = 'row.old'\ntake = 'all'\n{gate}",
        tables.concat()
    );
    let row = |index: usize| {
        let mut row = json!({"old": "yes"});
        for (name, wrong) in arms {
            row[name] = json!(if index < *wrong { "no" } else { "yes" });
        }
        row
    };
    Project::new(&config, (0..200).map(row))
}

const GATE: &str = "gates = [{ name = 'same', rate = 'agrees', at_least = 0.95 }]";

fn order(ranking: &Value) -> Vec<&str> {
    let places = ranking["tasks"]["t"]["places"].as_array().unwrap();
    places
        .iter()
        .map(|place| place["arm"].as_str().unwrap())
        .collect()
}

#[test]
fn candidates_are_ranked_and_neighbours_are_tested() {
    let project = project(&[("q2", 90), ("q8", 1), ("f16", 0), ("q4", 11)], GATE);
    project
        .run(&["run"])
        .exits(1)
        .says("Recommended: f16.")
        .says("So does q8.");
    let ranking = project.report()["ranking"].take();
    assert_eq!(order(&ranking), ["f16", "q8", "q4", "q2"]);
    assert_near(&ranking["corrected_level"], 0.9875, 1e-12);

    let lead = |place: usize| &ranking["tasks"]["t"]["places"][place]["lead"];
    assert_eq!(
        (&lead(1)["over"], &lead(1)["gained"], &lead(1)["lost"]),
        (&json!("q4"), &json!(10), &json!(0))
    );
    assert_near(&lead(1)["change"]["value"], 0.05, 1e-12);
    assert_near(&lead(1)["p"], 2.0 / 1024.0, 1e-12);
    assert!(lead(0)["adjusted_p"].as_f64() > Some(0.5));
    assert!(lead(1)["adjusted_p"].as_f64() > lead(1)["weighted_p"].as_f64());
    assert!(lead(3).is_null());
    assert!(project.output("report.md").contains("q8 over q4"));
}

/// P(at most 4 of 200 at a rate of 5%) is 2.6%: under 5%, and over a third of it.
#[test]
fn a_go_that_may_be_the_luckiest_of_three_is_not_recommended() {
    let project = project(&[("a", 4), ("b", 30), ("c", 30)], GATE);
    project
        .run(&["run"])
        .exits(1)
        .says("No candidate is recommended.");
    assert_eq!(project.report()["candidates"]["a"], "go");
    assert!(project.report()["ranking"]["recommended"].is_null());

    project
        .run(&["report", "--arm", "a", "--arm", "b"])
        .exits(1);
    assert_near(
        &project.report()["ranking"]["corrected_level"],
        1.0 - 0.05 / 3.0,
        1e-12,
    );
}

#[test]
fn without_gates_there_is_an_order_but_no_recommendation() {
    let project = project(&[("a", 9), ("b", 0)], "gates = []");
    project
        .run(&["run"])
        .exits(0)
        .says("No candidate is recommended.");
    assert_eq!(order(&project.report()["ranking"]), ["b", "a"]);
}

#[test]
fn a_known_truth_outranks_agreement() {
    let project = project(
        &[("copy", 0), ("better", 20)],
        "truth = 'row.better'\ngates = []",
    );
    project.run(&["run"]).exits(0);
    assert_eq!(order(&project.report()["ranking"]), ["better", "copy"]);
}

#[test]
fn of_equals_the_faster_comes_first_and_costs_are_shown() {
    let server = FakeServer::start(|request| {
        let pause = if request["model"] == "slow" { 1000 } else { 0 };
        Response::text("yes").tokens(1000, 100).after_ms(pause)
    });
    let arm = |name| {
        let url = server.url();
        format!(
            "arms.{name} = {{ url = '{url}', model = '{name}', price = {{ input = 1, output = 10 }} }}\n"
        )
    };
    let config = format!(
        "log.paths = ['log.jsonl']\ncompare.candidates = ['slow', 'fast']\n{}{}\
         [tasks.t]\nlogged = 'row.old'\nprompt.user_text = 'Well?'\ngates = []",
        arm("slow"),
        arm("fast")
    );
    let project = Project::new(&config, [json!({"old": "yes"})]);
    project.run(&["run"]).exits(0).says("2.00");
    assert_eq!(order(&project.report()["ranking"]), ["fast", "slow"]);
}
