//! `gain` from a truth and from labels.

use serde_json::{Value, json};

use super::{CONFIG, gate, label_rightly, no_worse, prose, routes, sequential};
use crate::planning::served;
use crate::statistics::{candidate, copies, recorded};
use crate::support::{Project, Review, assert_near};

fn counts(project: &Project) -> [Value; 4] {
    ["better", "worse", "same", "unknown"].map(|it| candidate(project)["gain"][it].clone())
}

/// Gives how many labels it took.
fn label_until_settled(project: &Project) -> usize {
    let review = Review::start(project, "script");
    let open = routes(&review)
        .into_iter()
        .take_while(|_| review.get("standing")["is_settled"] == false);
    open.map(|route| label_rightly(&review, &route)).count()
}

#[test]
fn an_upgrade_fails_on_agreement_and_passes_on_gain() {
    let row = |old: &str, new: &str| json!({"old": old, "new": new, "truth": "a"});
    let rows = copies([
        (320, row("a", "a")),
        (50, row("b", "a")),
        (10, row("a", "b")),
        (20, row("b", "c")),
    ]);
    let agreement = gate("same", "rate = 'agrees'\nat_least = 0.95");
    let project = recorded(
        "",
        &format!("truth = 'row.truth'\ntake = 'all'\n{agreement}"),
        rows,
    );
    project
        .run(&["run"])
        .exits(1)
        .says("only that it differs")
        .says("mean = \"gain\"");
    project
        .edit(CONFIG, &agreement, &no_worse(0.02))
        .run(&["report", "--redact"])
        .exits(0);
    assert_eq!(counts(&project), [50, 10, 340, 0]);
    assert_near(&candidate(&project)["gain"]["value"], 0.1, 1e-12);
    project
        .edit(CONFIG, "'row.truth'", "'row.id'")
        .run(&["run"])
        .exits(3)
        .says("equals the `truth`");
    project
        .edit(CONFIG, "at_least = -", "at_most = ")
        .run(&["run"])
        .exits(2)
        .complains("the worse a candidate is");
}

#[test]
fn of_a_valid_and_an_invalid_answer_the_valid_one_is_better() {
    let row = |old: &str, new: &str| json!({"old": old, "new": new});
    let rows = copies([
        (40, row("a", "a")),
        (3, row("x", "a")),
        (5, row("a", "x")),
        (7, row("a", "b")),
    ]);
    let project = recorded("", "labels = ['a', 'b']", rows);
    project.run(&["run"]).exits(0);
    assert_eq!(counts(&project), [3, 5, 40, 7]);
}

#[test]
fn in_the_fixed_mode_unlabelled_cases_are_bounded_both_ways() {
    for (quality, code) in [(2, 0), (0, 1)] {
        let project = prose(&format!("grader = []\n{}", no_worse(0.1)), 60, |_| quality);
        project.run(&["run"]).exits(3).says("without a label (60)");
        project.run(&["plan"]).says("lacks a label for 60 cases");
        assert!((31..=45).contains(&label_until_settled(&project)));
        project.run(&["report"]).exits(code);
    }
}

#[test]
fn a_sequential_run_waits_for_labels_and_they_settle_it_without_a_request() {
    for (quality, code) in [(2, 0), (0, 1)] {
        let row = |id: usize| json!({"old": "1", "new": if id.is_multiple_of(3) { quality } else { 1 }.to_string()});
        let (project, server) = served(&no_worse(0.02), (0..1000).map(row).collect());
        let project = sequential(project, 1000);
        project.run(&["run"]).exits(3).says("Waiting for a label");
        let (asked, waiting) = (
            server.request_count(),
            candidate(&project)["sequential"]["waiting"]
                .as_u64()
                .unwrap(),
        );
        assert!((48..=62).contains(&waiting), "{waiting}");

        project
            .run(&["review", "--export", "labels.csv"])
            .exits(0)
            .says("needs more labels");
        let (csv, cases) = (
            project.read("labels.csv"),
            project.output_lines("sample.jsonl"),
        );
        let clock = |line: &str| {
            cases
                .iter()
                .find(|it| it["id"] == line.split(',').nth(1).unwrap())
                .unwrap()["clock"]
                .as_f64()
        };
        assert!(csv.lines().skip(1).map(clock).is_sorted());

        assert!((6..=25).contains(&label_until_settled(&project)));
        project.run(&["report"]).exits(code);
        project.run(&["run"]).exits(code);
        assert_eq!(server.request_count(), asked);
    }
}

#[test]
fn a_skipped_case_stops_the_gate() {
    let project = sequential(
        prose(&format!("grader = []\n{}", no_worse(0.1)), 200, |_| 2),
        200,
    );
    project.run(&["run"]).exits(3);
    let review = Review::start(&project, "script");
    routes(&review)
        .iter()
        .skip(1)
        .for_each(|route| label_rightly(&review, route));
    project.run(&["report"]).exits(3).says("waits for a label");
    assert_eq!(
        review.get("standing")["waiting"].as_array().unwrap().len(),
        1
    );
}
