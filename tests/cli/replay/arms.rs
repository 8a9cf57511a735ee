//! Arms that call no server, the control, and working arm by arm.

use serde_json::json;

use super::trial::{ONE_CANDIDATE, Trial, allow, arm, post_number};
use crate::support::{FakeServer, Response};

#[test]
fn a_recorded_arm_reads_the_row_and_a_row_without_an_answer_is_failed() {
    let shadows = [
        json!("allow"),
        json!({"role": "assistant", "content": "allow"}),
        json!(null),
    ];
    let row = |(shadow, id)| json!({"id": id, "post": "", "response": "allow", "shadow": shadow});
    let trial = Trial::with_rows(shadows.iter().zip(1..).map(row));
    trial.configure(
        &format!("[arms.new]\nrecorded = \"row.shadow\"\n{ONE_CANDIDATE}"),
        "",
    );
    trial.run("run").exits(3);
    assert_eq!(trial.figures()["failed"], 1);
    assert_eq!(trial.answer("2")["text"], "allow");
    assert!(!trial.path(".understudy").exists());
}

#[test]
fn a_file_of_answers() {
    let trial = Trial::with_posts(3);
    trial.configure(
        &format!("[arms.new]\nanswers = \"made.jsonl\"\n{ONE_CANDIDATE}"),
        "",
    );
    let run_with = |lines: &[&str]| {
        trial.write("made.jsonl", lines.join("\r\n"));
        trial.run("run")
    };
    let (one, two) = (
        r#"{"id": 1, "text": "allow"}"#,
        r#"{"id": "2", "text": "allow"}"#,
    );
    run_with(&[
        &format!("\u{feff}{one}"),
        two,
        r#"{"id": 3.0, "task": "triage", "text": "allow"}"#,
    ])
    .exits(0);
    run_with(&[one, two, r#"{"id": 3, "task": "other", "text": "allow"}"#]).exits(3);
    run_with(&[one, two, r#"{"id": 3, "text": ""}"#]).exits(1);
    run_with(&[one, r#"{"id": 1, "text": "escalate"}"#])
        .exits(2)
        .complains("made.jsonl:2");
    run_with(&[r#"{"id": 1, "answer": "allow"}"#])
        .exits(2)
        .complains("`text`");
    run_with(&["[1]"]).exits(2).complains("`id`");
    run_with(&[r#"{"id": 9, "text": "allow"}"#])
        .exits(2)
        .complains("none of its 3 cases");
}

#[test]
fn the_control_asks_again_what_the_reference_has_answered() {
    let production = FakeServer::start(|_| allow());
    let candidate = FakeServer::start(|_| allow());
    let trial = Trial::with_posts(10);
    let compare = "reference = \"prod\"\ncontrol = { arm = \"prod\", random = 4 }";
    trial.configure(
        &(arm("new", &candidate, "")
            + &arm("prod", &production, "revision = '1'")
            + ONE_CANDIDATE
            + compare),
        "",
    );
    for _fresh_then_stored in 0..2 {
        trial.run("run").exits(0);
        assert_eq!(production.request_count(), 14);
    }
}

#[test]
fn arm_by_arm_gives_what_one_run_gives() {
    let production = FakeServer::start(|_| allow());
    let candidate = FakeServer::start(|request| match post_number(request) {
        3 | 8 => Response::text("escalate"),
        _ => allow(),
    });
    let trial = Trial::with_posts(10);
    let control = "control = { arm = \"prod\", random = 0, disagreements = true }";
    let arms = arm("new", &candidate, "retries = 0") + &arm("prod", &production, "");
    trial.configure(&(arms + ONE_CANDIDATE + control), "");
    trial.run("sample").exits(0);
    trial.run("prompts").exits(0);
    trial.run("replay --arm nwe").exits(2).complains("`new`");

    production.stop();
    trial.run("replay --arm new").exits(0);
    candidate.stop();
    production.restart();
    trial.run("replay --arm prod").exits(0);
    assert_eq!(
        production
            .requests()
            .iter()
            .map(post_number)
            .collect::<std::collections::BTreeSet<_>>(),
        [3, 8].into()
    );
    // A replay that cannot reach its server takes nothing away.
    trial.run("replay").exits(4);
    trial.run("report").exits(1);
    let in_turn = trial.report()["tasks"]["triage"]["control"].take();
    assert_eq!(in_turn["reproduced"], 2);

    candidate.restart();
    trial.run("run").exits(1);
    assert_eq!(trial.report()["tasks"]["triage"]["control"], in_turn);
}
