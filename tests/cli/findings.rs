//! Where the faults gather, their common causes, and the next step.

use serde_json::{Value, json};

use crate::statistics::{candidate, recorded};
use crate::support::traffic::{calls, says};
use crate::support::{Project, assert_near};

const TASK: &str = "decision = 'text'\ntake = 'all'\ngates = [{ name = 'same', rate = 'agrees', at_least = 0.97 }]";

/// Every seventh row is special, and three in four of those differ. So does every 31st row.
fn planted(row: impl Fn(usize, bool) -> Value) -> Project {
    let row = |id: usize| {
        let mut row = row(id, id.is_multiple_of(7));
        let differs = (id.is_multiple_of(7) && !id.is_multiple_of(4)) || id.is_multiple_of(31);
        (row["old"], row["new"]) = ("a".into(), if differs { "b" } else { "a" }.into());
        row
    };
    let project = recorded("", TASK, (0..420).map(row));
    project.run(&["run"]).exits(1);
    project
}

fn refunds() -> Project {
    planted(
        |id, is| json!({"question": format!("I want a {} for order {}", if is { "Refund" } else { "repair" }, id % 9)}),
    )
}

#[test]
fn a_finding_names_the_cases_and_its_condition_picks_the_same_ones() {
    let padding = |id: usize, is| "la ".repeat(if is { 40 } else { 1 } + id % 11);
    for (project, words) in [
        (refunds(), "`question` contains \"refund\""),
        (
            planted(|id, is| json!({"question": padding(id, is)})),
            "`question` has at least",
        ),
        (
            planted(
                |id, is| json!({"user": {"plan type": if is { "it's free" } else { ["a", "b"][id % 2] }}}),
            ),
            "it's free",
        ),
        (
            planted(|id, is| json!({"amount": if is { 900 } else { 0 } + id})),
            "`amount` is at least",
        ),
        (
            planted(|id, is| {
                let words = if is {
                    ["где", "мой", "чек", "код", "час"]
                } else {
                    ["who", "was", "our", "fee", "day"]
                };
                json!({"question": format!("{} {}", words[id % 5], 1000 + id * 37 % 211)})
            }),
            "Cyrillic script",
        ),
        (
            planted(|_, is| json!({"meta": json!({"mobile": is}).to_string()})),
            "`meta.mobile` is true",
        ),
    ] {
        let findings = candidate(&project)["findings"].clone();
        let [finding] = &findings.as_array().unwrap()[..] else {
            panic!("{words}: {findings}")
        };
        assert!(
            finding["words"].as_str().unwrap().contains(words),
            "{finding}"
        );
        let gate = format!(
            "gates = [{{ name = 'there', rate = 'not agrees', among = {} }}, ",
            finding["when"]
        );
        project
            .edit("understudy.toml", "gates = [", &gate)
            .run(&["run"])
            .exits(1);
        // A row that was not drawn may lack any field.
        let later = project.copy();
        later
            .write(
                "log.jsonl",
                later.read("log.jsonl")
                    + "{\"id\": -1, \"old\": \"a\", \"new\": \"a\", \"amount\": \"n/a\"}",
            )
            .run(&["run"])
            .exits(1);
        let there = &candidate(&project)["gates"][0];
        assert_near(
            &there["value"],
            finding["rate"]["value"].as_f64().unwrap(),
            1e-9,
        );
    }
}

#[test]
fn a_finding_is_worded_with_both_rates_and_redaction_hides_its_words() {
    let project = refunds();
    // Of 60 special rows, 45 are no multiple of 4, and row 0 is a multiple of 31. So are 12 of the 360 others.
    let sentence = "cases where `question` contains \"refund\" differ 76.7% of the time (46 of 60), and the rest 3.3%.";
    assert!(
        project.output("report.md").contains(sentence),
        "{}",
        project.output("report.md")
    );
    let ran = project.run(&["report", "--redact"]);
    assert_eq!(candidate(&project)["findings"][0]["rate"]["hits"], 46);
    let reports = [
        "report.md",
        "report.html",
        "report.json",
        "summary.md",
        "cases.csv",
    ]
    .map(|it| project.output(it));
    assert!(
        !(reports.concat() + &ran.stdout)
            .to_lowercase()
            .contains("refund")
    );
}

#[test]
fn faults_that_follow_nothing_in_the_rows_give_no_finding() {
    let project = planted(
        |id, _| json!({"question": format!("word{} and word{}", id % 9, id % 13), "day": id % 5}),
    );
    assert_eq!(candidate(&project)["findings"], json!([]));
    assert!(!project.output("report.md").contains("## Findings"));
}

#[test]
fn a_common_fault_of_form_is_named_with_its_fix() {
    let cut = json!({"choices": [{"message": says("{\"a\":"), "finish_reason": "length"}]});
    for (old, new, fix) in [
        (json!("allow"), json!("Allow"), "`| lower`"),
        (json!("allow"), json!("Decision: allow"), "the right label"),
        (
            calls(&[("find", json!({}))]),
            says("<tool_call>{\"name\": \"find\"}"),
            "--jinja",
        ),
        (json!("{\"a\":1}"), cut, "max_tokens"),
    ] {
        let task = TASK.replace(
            "decision = 'text'",
            if old["tool_calls"].is_array() || fix == "max_tokens" {
                ""
            } else {
                "decision = 'text'"
            },
        );
        let project = recorded("", &task, vec![json!({"old": old, "new": new}); 20]);
        project
            .run(&["run"])
            .exits(1)
            .says("20 of the 20 differing answers");
        assert!(
            project
                .output("report.html")
                .contains(fix.trim_matches('`')),
            "{fix}"
        );
    }
}
