//! The goals that `init` writes.

use serde_json::{Value, json};

use super::CONFIG;
use super::judge::judge;
use crate::support::traffic::{calls, logged_call, model, says};
use crate::support::{Project, Ran};

fn essay(quality: u8, ticket: usize) -> Value {
    says(format!(
        "{quality}: Thank you for writing to us about ticket {ticket}. We have looked into it, and will write again within a day."
    ))
}

fn init(answer: impl Fn(usize) -> Value, url: &str, flags: &[&str]) -> (Project, Ran) {
    let project = Project::empty();
    project.write_lines(
        "log.jsonl",
        (0..700).map(|ticket| logged_call(ticket, &json!({}), answer(ticket))),
    );
    let ran = project.run(
        &[
            &["init", "log.jsonl", "--url", url, "--model", "new"],
            flags,
        ]
        .concat(),
    );
    (project, ran)
}

#[test]
fn prose_is_judged_by_gain_with_a_judge_or_with_labels() {
    let fair = judge(|_, truth| truth);
    for (quality, code) in [(2, 0), (0, 1)] {
        let candidate = model(move |ticket| essay(quality, ticket));
        let (project, _) = init(
            |ticket| essay(1, ticket),
            &candidate.url(),
            &["--judge-url", &fair.url(), "--judge-model", "j"],
        );
        let config = project.read(CONFIG);
        assert!(
            ["at_least = -0.1 ", "sequential = {", "cases = 600"]
                .iter()
                .all(|it| config.contains(it)),
            "{config}"
        );
        project.run(&["run"]).exits(code);
    }
    let candidate = model(|ticket| essay(2, ticket));
    init(|ticket| essay(1, ticket), &candidate.url(), &[])
        .0
        .run(&["run"])
        .exits(3)
        .says("understudy review");
    init(|ticket| essay(1, ticket), &candidate.url(), &["--ci"])
        .1
        .exits(2)
        .complains("--judge-url");
}

#[test]
fn labels_get_the_goal_only_when_asked_and_a_rare_one_keeps_its_gate() {
    let label = |ticket: usize| {
        says(if ticket.is_multiple_of(20) {
            "fraud"
        } else {
            ["billing", "shipping"][ticket % 2]
        })
    };
    let (faithful, careless) = (
        model(label),
        model(move |ticket| label(ticket + 2 * usize::from(ticket.is_multiple_of(20)))),
    );
    assert!(
        !init(label, &faithful.url(), &[])
            .0
            .read(CONFIG)
            .contains("gain")
    );
    let (project, _) = init(label, &faithful.url(), &["--goal", "no-worse"]);
    assert!(project.read(CONFIG).contains("at_least = -0.02 "));
    project.run(&["run"]).exits(0);
    project
        .edit(CONFIG, &faithful.url(), &careless.url())
        .run(&["run"])
        .exits(3)
        .says("keeps the rare decision fraud");
}

#[test]
fn one_tool_among_many_neither_widens_the_margin_nor_loses_an_argument() {
    let answer = |ticket: usize| match ticket % 20 {
        0 => calls(&[("mail", json!({"body": essay(1, ticket)["content"]}))]),
        1 => calls(&[("t_test", json!({"n": ticket, "confidence_level": 0.95}))]),
        _ => calls(&[("find", json!({"id": ticket}))]),
    };
    let (project, _) = init(answer, &model(answer).url(), &["--goal", "no-worse"]);
    let config: toml::Table = project.read(CONFIG).parse().unwrap();
    let tasks = config["tasks"].as_table().unwrap();
    assert!(
        tasks
            .values()
            .all(|it| it["gates"][0]["at_least"].as_float() == Some(-0.02))
    );
    assert!(
        tasks
            .values()
            .all(|it| it["grader"].get("ignore").is_none())
    );
}

#[test]
fn tool_calls_in_long_threads_get_a_gate_that_can_pass_and_can_fail() {
    let answer = |wrong: fn(usize) -> bool| {
        move |ticket: usize| match ticket % 5 {
            0 | 1 => calls(&[("find", json!({"id": ticket + usize::from(wrong(ticket))}))]),
            _ => essay(1, ticket),
        }
    };
    let (faithful, careless) = (model(answer(|_| false)), model(answer(|it| it % 25 == 0)));
    let project = Project::empty();
    let row = |ticket| {
        let tools = json!({"tools": [{"type": "function", "function": {"name": "find"}}]});
        let mut row = logged_call(ticket, &tools, answer(|_| false)(ticket));
        row["thread_id"] = json!(ticket / 25);
        row
    };
    project.write_lines("log.jsonl", (0..1250).map(row));
    project
        .run(&[
            "init",
            "log.jsonl",
            "--url",
            &faithful.url(),
            "--model",
            "new",
        ])
        .exits(0);
    assert!(project.read(CONFIG).contains("50 threads"));
    // The gain's bounds lie on both sides of zero, and are not those of the agreement.
    project.run(&["run"]).exits(0).says(" to 100)");
    project
        .edit(CONFIG, &faithful.url(), &careless.url())
        .run(&["run"])
        .exits(1)
        .says("\"keeps the tool calls\" failed");
}
