//! The graders that need neither a program nor a model.

use serde_json::{Value, json};

use super::{column, figures, project};

/// The `correct` mark of each answer against its truth.
fn correct(grader: &str, pairs: &[(Value, Value)]) -> String {
    let row = |(truth, new): &(Value, Value)| json!({"old": "x", "truth": truth, "new": new});
    let project = project(
        &format!("truth = 'row.truth'\ngrader = {grader}"),
        pairs.iter().map(row),
    );
    project.run(&["run"]).exits(0);
    column(&project, "correct")
}

fn texts(pairs: &[(&str, &str)]) -> Vec<(Value, Value)> {
    pairs
        .iter()
        .map(|(truth, new)| (json!(truth), json!(new)))
        .collect()
}

fn calls(calls: &[(&str, &str)]) -> Value {
    let call = |(name, arguments): &(&str, &str)| json!({"function": {"name": name, "arguments": arguments}});
    json!({"role": "assistant", "tool_calls": calls.iter().map(call).collect::<Vec<_>>()})
}

#[test]
fn text_sets_both_marks_and_the_gates_see_them() {
    let rows = (0..40).map(|index| match index {
        0 => json!({"truth": "Paris", "old": "Lyon", "new": "**paris**"}),
        _ => json!({"truth": "New York", "old": "New York.", "new": " new  YORK"}),
    });
    let task = "truth = 'row.truth'\ngrader = { match = 'text' }\n\
        gates = [{ name = 'right', count = 'not correct', at_most = 0 }]";
    let project = project(task, rows);
    project.run(&["run"]).exits(0);
    let figures = figures(&project);
    assert_eq!(figures["agreement"]["hits"], 39);
    assert_eq!(figures["shares"], json!({}));
    assert_eq!(figures["accuracy"]["mcnemar"]["fixed"], 1);
    assert_eq!(figures["accuracy"]["reference"]["hits"], 39);

    project.edit("understudy.toml", "grader = { match = 'text' }", "");
    project.run(&["report"]).exits(1);
}

#[test]
fn a_number_is_right_within_its_tolerance() {
    let pairs = texts(&[
        ("1250", "3 boxes cost $1,250.40."),
        ("1250", "It is 1251"),
        ("-2", "<think>maybe 7</think>So -2."),
        ("2", "I cannot say"),
        ("two", "2"),
    ]);
    assert_eq!(
        correct("{ match = 'number', tolerance = 0.5 }", &pairs),
        "YnYn?"
    );
}

#[test]
fn a_truth_that_the_grader_cannot_read_leaves_the_mark_unknown() {
    let rows = [
        json!({"truth": "n/a", "old": "1", "new": "1"}),
        json!({"truth": 1, "old": "1", "new": "1"}),
    ];
    let project = project("truth = 'row.truth'\ngrader = { match = 'number' }", rows);
    project.run(&["run"]).exits(0);
    assert_eq!(
        figures(&project)["ungraded"],
        json!({"the truth is not a number": 1})
    );
}

#[test]
fn a_patterns_group_is_what_is_compared() {
    let pairs = texts(&[
        ("B", "The answer is (A). No, the answer is (b)."),
        ("B", "The answer is (C), not B"),
        ("B", "B"),
    ]);
    assert_eq!(
        correct(r"{ pattern = '(?i)answer is \((\w)\)' }", &pairs),
        "Ynn"
    );
}

#[test]
fn a_pattern_without_a_group_needs_no_truth() {
    let rows = ["Ticket #12 is open", "It is open"].map(|new| json!({"old": "#1", "new": new}));
    let project = project(r"grader = { pattern = '#\d+' }", rows);
    project.run(&["run"]).exits(0);
    assert_eq!(column(&project, "correct"), "Yn");
}

#[test]
fn json_is_compared_by_value() {
    let truth = json!({"city": "Oslo", "at": [59.9, 10.7], "why": "a"});
    let answers = [
        r#"{"why": "b", "at": [59.90, 10.71], "city": "Oslo"}"#,
        "Here:\n```json\n{\"city\": \"Oslo\", \"at\": [59.9, 10.7]}\n```",
        r#"{"city": "Oslo", "at": [10.7, 59.9]}"#,
        r#"{"city": "Oslo", "at": [59.9, 10.7], "more": null}"#,
        r#"{"city": "Oslo"}"#,
        "Oslo",
    ];
    let pairs = answers.map(|new| (truth.clone(), json!(new)));
    assert_eq!(
        correct(
            "{ match = 'json', tolerance = 0.02, ignore = ['why'] }",
            &pairs
        ),
        "YYnnnn"
    );
}

#[test]
fn tool_calls_match_in_any_order() {
    let (weather, time) = (("weather", r#"{"city":"Oslo","unit":"C"}"#), ("time", ""));
    let truth =
        json!([{"name": "time"}, {"name": "weather", "arguments": {"unit": "C", "city": "Oslo"}}]);
    let answers = [
        calls(&[weather, time]),
        calls(&[("weather", r#"{"city":"Bergen","unit":"C"}"#), time]),
        calls(&[weather]),
        calls(&[weather, time, time]),
        json!("It is cold"),
    ];
    let pairs = answers.map(|new| (truth.clone(), new));
    assert_eq!(correct("{ match = 'tool_calls' }", &pairs), "Ynnnn");
    assert_eq!(correct("{ match = 'tool_names' }", &pairs), "YYnnn");
}

#[test]
fn text_is_compared_by_unicodes_case_folding_and_punctuation() {
    let pairs = [
        ("Gartenstraße", "GARTENSTRASSE"),
        ("《红楼梦》", "红楼梦"),
        ("Gartenstraße", "Gartenweg"),
    ];
    let pairs = pairs.map(|(truth, new)| (json!(truth), json!(new)));
    assert_eq!(correct("{ match = 'text' }", &pairs), "YYn");
}

#[test]
fn the_manuals_pattern_finds_the_letter_and_no_later_word() {
    let grader = r"{ pattern = 'answer is \(?([A-D])\b' }";
    assert!(include_str!("../../../docs/graders.md").contains(grader));
    let answer = json!("The answer is B. This answer is based on the second clue.");
    let pairs = ["B", "A"].map(|truth| (json!(truth), answer.clone()));
    assert_eq!(correct(grader, &pairs), "Yn");
}

#[test]
fn choosing_no_tool_agrees_with_choosing_none_only_if_the_text_is_ignored() {
    let search = calls(&[("search", "{}")]);
    let rows = [
        json!({"old": "Hello", "new": "Hi there"}),
        json!({"old": "Hello", "new": search}),
        json!({"old": search, "new": "Hi there"}),
    ];
    let project = project("grader = { match = 'tool_names' }", rows);
    project.run(&["run"]).exits(0);
    assert_eq!(column(&project, "agrees"), "?nn");
    project.edit(
        "understudy.toml",
        "'tool_names'",
        "'tool_names', ignore_text = true",
    );
    project.run(&["run"]).exits(0);
    assert_eq!(column(&project, "agrees"), "Ynn");
}

#[test]
fn a_grader_that_makes_no_sense_is_refused_with_its_line() {
    let slips = [
        ("grader = {}", "needs one of `match`"),
        ("grader = { match = 'numbr' }", "did you mean `number`"),
        (
            "grader = { match = 'text', tolerance = 1 }",
            "`tolerance` needs `match`",
        ),
        ("grader = { match = 'number', tolerance = -1 }", "from 0 up"),
        ("grader = { pattern = '(' }", "not a regular expression"),
        (
            "grader = { pattern = 'x' }\ntruth = 'row.old'",
            "would overrule `truth`",
        ),
        ("grader = { command = [] }", "a program and its arguments"),
        ("grader = { judge = 'new' }", "an arm with a `url`"),
    ];
    for (task, advice) in slips {
        let project = project(task, [json!({"old": "a", "new": "a"})]);
        project
            .run(&["run"])
            .exits(2)
            .complains("understudy.toml:15")
            .complains(advice);
    }
}

#[test]
fn a_matcher_without_a_truth_cannot_set_correct() {
    let task =
        "grader = { match = 'text' }\ngates = [{ name = 'g', count = 'not correct', at_most = 0 }]";
    let project = project(task, [json!({"old": "a", "new": "a"})]);
    project
        .run(&["run"])
        .exits(2)
        .complains("needs the task to set `truth`");
}
