//! The test of the gates, alone and as part of a verdict.

use serde_json::{Value, json};

use super::{AGREES, recorded};
use crate::support::traffic::{from_init, logged_call, model, says};
use crate::support::{FakeServer, Response};

const CANNOT_FAIL: &str = "would pass a candidate whose every value is wrong";

fn decided(index: usize) -> Value {
    says(json!({"decision": (["yes", "no"][index % 2]), "total": index}))
}

#[test]
fn it_asks_no_candidate_and_says_whether_the_sample_allows_go() {
    let candidate = model(decided);
    for (rows, code) in [(200, 0), (20, 3)] {
        let rows = (0..rows).map(|it| logged_call(it, &Value::Null, decided(it)));
        let project = from_init(rows, &candidate);
        project.run(&["check"]).exits(code).says("the field total");
        assert!(!project.path("reports/understudy/sample.jsonl").exists());
    }
    assert_eq!(candidate.request_count(), 0);
}

#[test]
fn a_decision_alone_narrows_the_claim_and_the_verdict_says_so() {
    let task = format!("decision = 'answer.decision'\n{AGREES}");
    let project = recorded(&task, |index| [decided(index), decided(index + 2)]);
    let check: Value =
        serde_json::from_str(&project.run(&["check", "--json"]).exits(0).stdout).unwrap();
    let unchecked = json!([{"what": "the field total", "share": 1.0}]);
    assert_eq!(check["tasks"]["qa"]["unchecked"], unchecked);
    project
        .run(&["run"])
        .exits(0)
        .says("Not compared: the field total");
    assert_eq!(project.report()["tasks"]["qa"]["unchecked"], unchecked);
}

#[test]
fn gates_that_cannot_fail_give_no_go_from_any_command() {
    let as_good = "gates = [{ name = 'as good', change = 'correct', at_least = -0.05 }]";
    for (task, cause) in [
        (
            format!("decision = \"answer.decison | default('no')\"\n{AGREES}"),
            "`decision` is the same",
        ),
        (
            format!("decision = 'answer.decision'\ntruth = \"'ja'\"\n{as_good}"),
            "equals the `truth`",
        ),
        (
            format!("grader = {{ match = 'tool_names', ignore_text = true }}\n{AGREES}"),
            "next to no tool calls",
        ),
        (
            format!("grader = {{ match = 'json', ignore = ['decision', 'total'] }}\n{AGREES}"),
            "make them stricter",
        ),
    ] {
        let project = recorded(&task, |index| [decided(index), decided(index + 1)]);
        project.run(&["check"]).exits(3).says(cause);
        project.run(&["run"]).exits(3).says(CANNOT_FAIL).says(cause);
        for stage in ["sample", "prompts", "replay"] {
            project.run(&[stage, "--out", "staged"]).exits(0);
        }
        project
            .run(&["report", "--out", "staged"])
            .exits(3)
            .says(cause);
    }
}

fn judged_by(judge: &FakeServer, answers: impl Fn(usize) -> [Value; 2]) -> crate::support::Project {
    let arm = format!("[arms.judge]\nurl = '{}'\nmodel = 'j'", judge.url());
    recorded(
        &format!("grader = {{ judge = 'judge', question = 'row.id' }}\n{AGREES}\n{arm}"),
        answers,
    )
}

#[test]
fn a_judge_that_always_says_tie_is_named() {
    let judge =
        FakeServer::start(|_| Response::text(json!({"reason": "", "verdict": "tie"}).to_string()));
    let project = judged_by(&judge, |id| {
        [says(format!("Parcel {id} is on its way.")), says("asdf")]
    });
    project
        .run(&["check"])
        .exits(3)
        .says("the judge `judge` passed");
    // Each of at most 40 damaged answers is shown in both orders.
    assert!((8..=80).contains(&judge.request_count()));
    project
        .run(&["run"])
        .exits(3)
        .says("the judge `judge` passed");
}

#[test]
fn a_verdict_that_the_judge_only_quotes_is_not_its_own() {
    let judge = FakeServer::start(|_| {
        Response::text(
            "One says:\n```json\n{\"verdict\": \"tie\"}\n```\nThat is wrong, and the other is better.",
        )
    });
    let project = judged_by(&judge, |_| {
        [says("Keep it."), says(json!({"verdict": "tie"}))]
    });
    project
        .run(&["run"])
        .exits(3)
        .complains("the judge gave no verdict");
}
