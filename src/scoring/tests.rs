use serde_json::{Value, json};

use super::{TaskAnswers, parse_answer};
use crate::config::Config;
use crate::expr::{Cells, Row};
use crate::records::Answer;
use crate::records::{Reply, StopReason};
use crate::stats::Observation;

/// The decision, or the reason that there is none.
fn read(settings: &str, reply: Reply) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("s.json"),
        r#"{"required": ["d"], "properties": {"d": {}, "n": {"maximum": 1}}}"#,
    )
    .unwrap();
    let config = format!("[tasks.t]\nlogged = 'row.a'\n{settings}");
    let config = Config::parse(&config, &folder.path().join("c.toml")).unwrap();
    let row = Row {
        fields: &Value::Null,
        cells: Cells::Typed,
    };
    let parsed = parse_answer(
        reply,
        &config.tasks["t"].base.answer_rules,
        &Default::default(),
        row,
    )
    .unwrap();
    parsed
        .invalid
        .map_or(parsed.decision, |why| why.to_string())
}

#[test]
fn each_reply_gets_its_decision_or_its_reason() {
    let settings = "schema = 's.json'\ndecision = 'answer.d'\nlabels = ['a', 'b', true]\n\
                    rules = [{ name = 'no b', reject = \"answer.d is eq 'b' if answer.d is string\" }]";
    for (text, ending, expected) in [
        (
            r#"<think>{"d":"b"}</think>{"d":"a"}"#,
            StopReason::Finished,
            "a",
        ),
        (r#"hm</think>{"d":"a"}"#, StopReason::Finished, "a"),
        (r#"{"d":"a","quote":"</think>"}"#, StopReason::Finished, "a"),
        (r#"{"d":"a","cut":"\ud83d"}"#, StopReason::Finished, "a"),
        (r#"{"d":true}"#, StopReason::Finished, "true"),
        (r#"{"d":"a"}"#, StopReason::CutOff, "a"),
        (r#"{"d":"a"#, StopReason::CutOff, "cut off"),
        ("<think>so", StopReason::CutOff, "cut off while reasoning"),
        ("<think>so</think>", StopReason::Finished, "only reasoning"),
        ("a", StopReason::Finished, "not JSON"),
        (
            r#"{"d":"a","n":1789}"#,
            StopReason::Finished,
            "against the schema",
        ),
        (r#"{"d":null}"#, StopReason::Finished, "no decision"),
        (r#"{"d":"b"}"#, StopReason::Finished, "no b"),
        (r#"{"d":"c"}"#, StopReason::Finished, "unknown label"),
        (r#"{"d":"a"}"#, StopReason::Declined, "declined"),
        ("", StopReason::TooLong, "too long for the context"),
    ] {
        assert_eq!(
            read(
                settings,
                Reply {
                    text: text.into(),
                    ending,
                    ..Reply::default()
                }
            ),
            expected,
            "{text}"
        );
    }
}

#[test]
fn the_default_decision_compares_json_and_tool_calls_by_value() {
    let decision = |logged: Value| read("", Reply::from_logged(&logged, &Value::Null).unwrap());
    assert_eq!(decision(json!(" yes\n")), "yes");
    assert_eq!(
        decision(json!("{\"b\": 1.0, \"a\": 2}")),
        decision(json!({"a": 2, "b": 1}))
    );
    let call = json!({"role": "assistant", "content": null, "tool_calls": [{"function": {"name": "f", "arguments": "{\"b\": 1, \"a\": 2}"}}]});
    assert_eq!(decision(call), r#"f({"a":2,"b":1})"#);
    assert_eq!(
        read(
            "",
            Reply {
                text: "12".into(),
                ending: StopReason::CutOff,
                ..Reply::default()
            }
        ),
        "cut off"
    );
}

#[test]
fn each_candidate_is_scored_against_its_own_reference() {
    let config = "arms = { one.recorded = 'row.b', two.recorded = 'row.c' }\ncompare.candidates = ['one', 'two']\n\
        [tasks.t]\nlogged = 'row.a'\ngates = [{ name = 'g', change = \"decision == 'x'\" }]";
    let mut config = Config::parse(config, "c.toml".as_ref()).unwrap();
    let base = crate::config::BaseArm {
        name: "base".to_owned(),
        is_alike: false,
        has_other_decision: false,
        has_the_pinned: true,
    };
    config.tasks["t"].base_arms.insert("two".to_owned(), base);
    let case = json!({"task": "t", "id": "1", "stratum": "all", "stratum_rows": 1, "weight": 1, "row": {"a": "x"},
        "max_weight": 1, "task_cases": 1, "left_out": 0});
    let cases = [serde_json::from_str(&case.to_string()).unwrap()];
    let answers = [("base", "y"), ("one", "y"), ("two", "y")].map(|(arm, text)| {
        let line =
            json!({"format": 1, "task": "t", "id": "1", "arm": arm, "made_from": "", "text": text});
        Answer::from_line(&line.to_string()).unwrap()
    });
    let all = TaskAnswers::of_all(&config, (&cases, &[], &answers))
        .next()
        .unwrap();
    let scores = all.unwrap().score().unwrap();
    let marks = |arm| {
        let score = scores.of_arm(arm)[0].as_ref().unwrap();
        (score.agrees, score.gates[0])
    };
    assert_eq!(marks("one"), (Some(false), Observation::Value(-1)));
    assert_eq!(marks("two"), (Some(true), Observation::Value(0)));
}
