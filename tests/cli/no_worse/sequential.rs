//! The expected counts are those of an independent implementation in Python.

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::{CONFIG, gate, sequential};
use crate::planning::served;
use crate::statistics::{candidate, copies, recorded};
use crate::support::{Project, assert_near};

const FEW: &str = "rate = 'not agrees'\nat_most = 0.05";
const FROZEN: &str = "reports/understudy/sample.jsonl";

/// Every fourth row is rare and always logged, and a quarter of the others are.
fn two_gates(fault_every: usize, max_cases: usize) -> Project {
    let row = |id: usize| json!({"old": "a", "new": if id.is_multiple_of(fault_every) { "b" } else { "a" }, "rare": id.is_multiple_of(4)});
    let rare = gate(
        "rare",
        "among = \"stratum == 'rare'\"\nrate = 'not agrees'\nat_most = 0.1",
    );
    let task = format!(
        "take = 5\nstrata = [{{ name = 'rare', when = 'row.rare' }}]\n{}{rare}",
        gate("all", FEW)
    );
    let project = recorded(
        "probability = '1 if row.rare else 0.25'",
        &task,
        (0..2000).map(row),
    );
    project.edit(CONFIG, "[log]", "seed = 1\n[log]");
    sequential(project, max_cases)
}

fn reading(project: &Project) -> Value {
    let found = candidate(project);
    let each = |gate: &Value| json!([gate["result"], gate["cases"]]);
    json!([
        found["sequential"]["cases_read"],
        each(&found["gates"][0]),
        each(&found["gates"][1])
    ])
}

#[test]
fn gates_read_their_queues_in_rounds_and_a_top_up_is_no_second_look() {
    let project = two_gates(53, 150);
    project.run(&["run"]).exits(3).says("raising that keeps");
    assert_eq!(
        reading(&project),
        json!([150, ["inconclusive", 88], ["pass", 69]])
    );
    project.run(&["plan"]).says("raise `max_cases`");
    project.edit(CONFIG, "150", "2000");
    assert!(
        !project
            .run(&["run"])
            .exits(0)
            .stdout
            .contains("second look")
    );
    assert_eq!(reading(&project), json!([268, ["pass", 217], ["pass", 69]]));

    let project = two_gates(20, 2000);
    project.run(&["run"]).exits(1);
    assert_eq!(
        reading(&project),
        json!([187, ["inconclusive", 97], ["fail", 97]])
    );
    project
        .edit(CONFIG, "seed = 1", "seed = 2")
        .run(&["run"])
        .says("second look");
}

#[test]
fn frozen_samples_merged_parts_and_the_stages_read_the_same_cases() {
    let (project, expected) = (
        two_gates(53, 400),
        json!([268, ["pass", 217], ["pass", 69]]),
    );
    let log = project.read("log.jsonl");
    let (first, second) = log.split_at(log[..30_000].rfind('\n').unwrap() + 1);
    for (name, part) in [("a", first), ("b", second)] {
        project.write("part.jsonl", part).write(
            name,
            &project
                .run(&["sample", "--partial", "--log", "part.jsonl"])
                .exits(0)
                .stdout,
        );
    }
    for stage in [
        &["sample", "--merge", "b", "a"][..],
        &["prompts"],
        &["replay"],
        &["report"],
    ] {
        project.run(stage).exits(0);
    }
    assert_eq!(reading(&project), expected);
    project
        .edit(CONFIG, "seed = 1", "seed = 7")
        .run(&["run", "--sample", FROZEN])
        .exits(0);
    assert_eq!(reading(&project), expected);
    // Only the stratified part has weights.
    project
        .edit(CONFIG, "sequential =", "#")
        .run(&["run", "--sample", FROZEN])
        .exits(3);
    assert_eq!(project.report()["tasks"]["t"]["cases"], 10);
    assert_near(&project.report()["tasks"]["t"]["population"], 6500.0, 1e-6);
}

#[test]
fn a_flawless_server_is_asked_102_times_and_never_again() {
    let (project, server) = served(
        &gate("same", FEW),
        copies([
            (900, json!({"old": "a", "new": "a"})),
            (1, json!({"old": "b", "new": "b"})),
        ]),
    );
    let project = sequential(project, 500);
    project
        .run(&["plan"])
        .exits(0)
        .says("pass after about 102 cases")
        .says("At most");
    project.run(&["run", "--max-requests", "50"]).exits(4);
    project
        .run(&["run"])
        .exits(0)
        .complains("\"same\" lies between 0.0% and")
        .says("No case was read from: b");
    assert_near(
        &candidate(&project)["gates"][0]["high"],
        0.049835953486,
        1e-9,
    );
    project.run(&["run"]).exits(0);
    project.run(&["plan"]).says("no request");
    assert_eq!(
        (server.request_count(), &candidate(&project)["failed"]),
        (102, &json!(0))
    );
}

#[test]
fn a_rare_condition_gets_its_own_queue_and_a_count_its_own_cases() {
    let row = |id: usize| json!({"old": "a", "new": "a", "german": id.is_multiple_of(25)});
    let gates = gate("german", &format!("among = 'row.german'\n{FEW}"))
        + &gate("valid", "count = 'not valid'\nat_most = 0");
    let project = sequential(
        recorded("", &format!("take = 40\n{gates}"), (0..3000).map(row)),
        200,
    );
    project.run(&["run"]).exits(0);
    let gates = &candidate(&project)["gates"];
    assert_eq!([&gates[0]["cases"], &gates[1]["cases"]], [102, 40]);
    project
        .edit(CONFIG, "0.05", "0.02")
        .run(&["run"])
        .exits(3)
        .says("more log is needed");
}

#[test]
fn a_missing_answer_is_read_as_the_worst() {
    let row = |id: usize| json!({"old": "a", "new": (!id.is_multiple_of(10)).then_some("a")});
    let project = sequential(recorded("", &gate("same", FEW), (0..600).map(row)), 600);
    project.run(&["run"]).exits(3);
    assert_eq!(candidate(&project)["gates"][0]["rate"]["missing"], 60);
}

#[test]
fn the_best_of_two_is_asked_until_it_passes_at_the_stricter_level() {
    let task = gate("same", FEW) + "[arms.other]\nrecorded = 'row.other'";
    let (project, _server) = served(
        &task,
        copies([(400, json!({"old": "a", "new": "a", "other": "b"}))]),
    );
    project.edit(CONFIG, "['new']", "['new', 'other']");
    let project = sequential(project, 400);
    project.run(&["run"]).exits(1);
    assert_eq!(project.report()["ranking"]["recommended"], "new");
}

/// Faults gather in the rows that are seldom logged. The traffic's rate is 0.8 × 24% + 0.2 × 4%.
#[test]
fn at_its_limit_a_candidate_seldom_gets_go_however_often_the_budget_is_raised() {
    let wrong_go = |seed: &u64| {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(*seed);
        let mut row = |_| {
            let (p, faults) = if random.random_bool(0.5) {
                (0.25, 0.24)
            } else {
                (1.0, 0.04)
            };
            let fault = random.random_bool(0.97).then_some("b");
            json!({"old": "a", "p": p, "new": if random.random_bool(faults) { fault } else { Some("a") }})
        };
        let task = format!(
            "take = 5\n{}",
            gate("same", "rate = 'not agrees'\nat_most = 0.2")
        );
        let project = sequential(
            recorded("probability = 'row.p'", &task, (0..300).map(&mut row)),
            60,
        );
        project.run(&["run"]).code == 0 || project.edit(CONFIG, "60", "200").run(&["run"]).code == 0
    };
    // Of 30, a true 5% gives more than 4 less than twice in a hundred. Unweighted, the rate is 14%.
    assert!((0..30).filter(wrong_go).count() <= 4);
}

#[test]
fn what_the_guarantee_does_not_cover_is_refused() {
    let project = || {
        sequential(
            recorded(
                "",
                &gate("same", FEW),
                copies([(50, json!({"old": "a", "new": "a"}))]),
            ),
            100,
        )
    };
    let retest = "count = 'not agrees'\nat_most = 0\nretest = true";
    project()
        .edit(CONFIG, "[log]", "[log]\ncluster = 'row.id'")
        .run(&["run"])
        .exits(2)
        .complains("independent rows");
    project()
        .edit(CONFIG, FEW, retest)
        .run(&["run"])
        .exits(2)
        .complains("`retest`");
    project().run(&["tune"]).exits(2).complains("`sequential`");
}

#[test]
fn cases_are_shared_out_by_traffic_and_a_take_comes_on_top() {
    let row = |old: &str, p: f64| json!({"old": old, "new": old, "p": p});
    let rows = copies([
        (600, row("a", 0.1)),
        (2000, row("b", 1.0)),
        (50, row("c", 1.0)),
        (90, row("d", 1.0)),
    ]);
    let task = "decision = 'text'\ncases = 420\nstrata = [{ name = 'd', when = \"logged.decision == 'd'\", take = 70 }]";
    let project = recorded("probability = 'row.p'", task, rows);
    project.run(&["sample"]).exits(0);
    let strata = &project.output_json("manifest.json")["tasks"]["t"]["strata"];
    assert_eq!(
        ["a", "b", "c", "d"].map(|it| strata[it]["sampled"].as_u64().unwrap()),
        [300, 100, 20, 70]
    );
    assert_near(&strata["a"]["population"], 6000.0, 1e-6);
    project
        .edit(CONFIG, "cases = 420", "cases = 420\ntake = 5")
        .run(&["sample"])
        .exits(2)
        .complains("not both");
}
