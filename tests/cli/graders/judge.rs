//! A model as grader.

use serde_json::{Value, json};

use super::{column, figures, project};
use crate::support::{FakeServer, Project, Response, last_message};

fn judge(verdict: impl Fn(&Value) -> &'static str + Send + Sync + 'static) -> FakeServer {
    FakeServer::start(move |request| {
        let material: Value = serde_json::from_str(last_message(request)).unwrap();
        match verdict(&material) {
            "error" => Response::status(400, "no"),
            "prose" => Response::text("It is not correct, though partly correct."),
            verdict => Response::text(json!({"reason": "because", "verdict": verdict}).to_string()),
        }
    })
}

/// Calls a tie between any two answers that make sense.
fn fair() -> FakeServer {
    judge(
        |material| match ["first", "second"].map(|it| is_damaged(&material[it])) {
            [true, _] => "second",
            [_, true] => "first",
            _ => "tie",
        },
    )
}

fn is_damaged(text: &Value) -> bool {
    text.to_string().contains("qwxz")
}

fn judged_by(server: &FakeServer, task: &str, rows: impl IntoIterator<Item = Value>) -> Project {
    let url = server.url();
    project(
        &format!("{task}\n[arms.judge]\nurl = '{url}'\nmodel = 'j'\nrevision = '1'\nretries = 1"),
        rows,
    )
}

const PAIRWISE: &str = "grader = { judge = 'judge', question = 'row.q' }\n\
    gates = [{ name = 'as good', rate = 'agrees', at_least = 0.8 }]";

#[test]
fn against_the_truth_it_sets_correct_once_and_for_all() {
    let server = judge(|material| match material["answer"].as_str().unwrap() {
        "It is Paris" => "correct",
        "Lyon" => "incorrect",
        "?" => "prose",
        _ => "error",
    });
    let rows = ["It is Paris", "Lyon", "?", "!", "Paris"]
        .map(|new| json!({"truth": "Paris", "old": "Lyon", "new": new}));
    let task = "truth = 'row.truth'\ngrader = { judge = 'judge', criteria = 'Spelling counts.' }\ngates = []";
    let project = judged_by(&server, task, rows);
    project.run(&["run"]).exits(0);
    assert_eq!(column(&project, "correct"), "Yn??Y");
    assert_eq!(super::ungraded(&project), 2);
    assert_eq!(figures(&project)["accuracy"]["reference"]["hits"], 0);
    assert!(
        server.requests()[0]["messages"][0]["content"]
            .as_str()
            .unwrap()
            .contains("Spelling counts.")
    );

    // Only the request that failed is sent again.
    let before = server.request_count();
    project.run(&["run"]).exits(0);
    let again = server.requests().split_off(before);
    assert!(
        !again.is_empty()
            && again
                .iter()
                .all(|request| last_message(request).contains(r#""!""#))
    );

    server.stop();
    project.run(&["report"]).exits(0);
    assert_eq!(column(&project, "correct"), "Yn??Y");
    project.edit("understudy.toml", "Spelling counts.", "Be kind.");
    project
        .run(&["report"])
        .exits(2)
        .complains("has not graded");
}

#[test]
fn pairwise_an_answer_must_lose_in_neither_order() {
    let server = judge(|material| {
        match [&material["first"], &material["second"]].map(|text| text.as_str().unwrap()) {
            ["better", _] | [_, "worse"] | ["old", "worse when second"] => "first",
            [_, "better"] | ["worse", _] | ["worse when first", _] => "second",
            _ => "tie",
        }
    });
    let answers = [
        "better",
        "as good",
        "worse",
        "worse when first",
        "worse when second",
        "old",
    ];
    let project = judged_by(
        &server,
        PAIRWISE,
        answers.map(|new| json!({"q": "Why?", "old": "old", "new": new})),
    );
    project.run(&["run"]);
    assert_eq!(column(&project, "agrees"), "YYnnnY");
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|it| !is_damaged(it))
            .count(),
        10
    );
    assert!(last_message(&server.requests()[0]).contains("Why?"));
}

#[test]
fn a_judge_that_always_prefers_the_first_answer_gives_no_go_ahead() {
    let rows = || (0..40).map(|index| json!({"q": index, "old": "old", "new": "new"}));
    let (biased, fair) = (judge(|_| "first"), fair());
    let project = judged_by(&biased, PAIRWISE, rows());
    project.run(&["run"]).exits(3).says("were nonsense");
    assert_eq!(figures(&project)["judge"]["by_order"], 40);
    judged_by(&fair, PAIRWISE, rows()).run(&["run"]).exits(0);
}

#[test]
fn a_judge_that_is_down_abandons_the_run_and_can_be_asked_alone() {
    let server = fair();
    let project = judged_by(
        &server,
        PAIRWISE,
        (0..40).map(|index| json!({"q": index, "old": "a", "new": "b"})),
    );
    server.stop();
    project
        .run(&["run"])
        .exits(4)
        .complains("the grader of the task `qa`");
    project.run(&["replay", "--arm", "new"]).exits(0);
    project.run(&["report"]).exits(2);
    server.restart();
    project.run(&["replay", "--arm", "judge"]).exits(0);
    project.run(&["report"]).exits(0);
}

#[test]
fn its_calls_count_against_the_runs_limit() {
    let server = fair();
    let project = judged_by(
        &server,
        PAIRWISE,
        (0..40).map(|index| json!({"q": index, "old": "a", "new": "b"})),
    );
    project.run(&["run", "--max-requests", "10"]).exits(4);
    assert_eq!(server.request_count(), 10);
    project.run(&["run"]).exits(0);
    // Each pair is asked in both orders, and 16 damaged answers test the judge.
    assert_eq!(server.request_count(), 2 * (40 + 16));
}
