//! The user's own program as grader.
#![cfg(unix)]

use serde_json::{Value, json};

use super::{column, figures, project};
use crate::support::Project;

const NO_WRONG_ANSWER: &str =
    "gates = [{ name = 'right', count = 'not correct', at_most = 0, min_cases = 1 }]";

const BY_TEXT: &str = r#"
case $(cat) in
  *'"text":"good"'*) echo checking; echo '{"correct": true}' ;;
  *'"text":"bad"'*) printf '{\n "correct": false,\n "reason": "it is bad"\n}' ;;
  *'"text":"crash"'*) echo '{"correct": false}'; echo 'no such module' >&2; exit 3 ;;
  *'"text":"vague"'*) echo '{"correct": "false"}' ;;
  *'"text":"hang"'*) sleep 600 ;;
  *'"text":"linger"'*) sleep 600 & echo '{"correct": true}' ;;
esac
"#;

/// Passes all but the damaged answers on which a grader is tested.
const NO_NONSENSE: &str =
    r#"if grep -q qwxz; then echo '{"correct": false}'; else echo '{"correct": true}'; fi"#;

fn graded_by(script: &str, timeout: u32, answers: &[&str]) -> Project {
    let task = format!(
        "grader = {{ command = ['sh', 'check.sh'], timeout = {timeout} }}\n{NO_WRONG_ANSWER}"
    );
    let project = project(
        &task,
        answers.iter().map(|new| json!({"old": "good", "new": new})),
    );
    project.write("check.sh", script);
    project
}

#[test]
fn it_grades_the_candidate_and_the_log() {
    let project = graded_by(BY_TEXT, 60, &["good", "bad", "linger"]);
    project.run(&["run"]).exits(1);
    assert_eq!(column(&project, "correct"), "YnY");
    let accuracy = &figures(&project)["accuracy"];
    assert_eq!(
        (
            &accuracy["reference"]["hits"],
            &accuracy["mcnemar"]["broke"]
        ),
        (&json!(3), &json!(1))
    );
    assert!(project.output("answers.jsonl").contains("it is bad"));
}

#[test]
fn a_command_that_breaks_gives_unknown_marks_and_no_verdict_either_way() {
    let project = graded_by(BY_TEXT, 2, &["good", "crash", "vague", "silent", "hang"]);
    project
        .run(&["run"])
        .exits(3)
        .complains("the grader broke on 4");
    assert_eq!(column(&project, "correct"), "Y????");
    let figures = figures(&project);
    assert_eq!(super::ungraded(&project), 4);
    let causes = figures["ungraded"].to_string();
    assert!(
        causes.contains("no such module") && causes.contains("`timeout` of 2 s"),
        "{causes}"
    );
}

#[test]
fn a_broken_grader_does_not_erase_the_answer() {
    let project = graded_by(BY_TEXT, 60, &["good", "crash", "vague"]);
    project
        .run(&["run", "--out", "before"])
        .exits(3)
        .says("not graded");
    // Both answers differ from production's whether or not they are correct.
    project.edit("understudy.toml", "not correct", "not agrees");
    project.run(&["run"]).exits(1);
    assert_eq!(
        [column(&project, "agrees"), column(&project, "correct")],
        ["Ynn", "Y??"]
    );
    let figures = figures(&project);
    assert_eq!([&figures["failed"], &figures["agreement"]["cases"]], [0, 3]);
    assert_eq!(figures["accuracy"]["candidate"]["missing"], 2);

    let diff = project.run(&["diff", "--json", "before", "reports/understudy"]);
    let diff: Value = serde_json::from_str(&diff.exits(0).stdout).unwrap();
    assert_eq!(diff["comparisons"][0]["after"]["missing"], 2);
}

#[test]
fn it_reads_the_row_and_the_answer_without_its_reasoning() {
    let script = format!("tee -a seen.jsonl | {NO_NONSENSE}");
    let project = graded_by(&script, 60, &["<think>hm</think>\n\n    return 1\n"]);
    project.edit("understudy.toml", "timeout = 60", "concurrency = 1");
    project.run(&["run"]).exits(0);
    let seen = project.read("seen.jsonl");
    let own = seen
        .lines()
        .find(|line| line.contains(r#""text":"    return 1\n""#));
    let seen: Value = serde_json::from_str(own.unwrap()).unwrap();
    assert_eq!(seen["text"], "    return 1\n");
    assert_eq!(seen["row"]["old"], "good");
}

#[test]
fn large_input_and_output_block_nothing() {
    let script =
        format!("yes noise | head -c 3000000; yes | head -c 300000 >&2; echo; {NO_NONSENSE}");
    let project = graded_by(&script, 60, &[&"x".repeat(300_000)]);
    project.run(&["run"]).exits(0);
}

#[test]
fn report_runs_no_command_and_takes_no_grade_from_an_edited_one() {
    let project = graded_by(
        &format!("tee -a runs | {NO_NONSENSE}"),
        60,
        &["good", "fine"],
    );
    project.run(&["run"]).exits(0);
    let runs = project.read("runs");
    assert_eq!(runs.matches(r#""text":"fine""#).count(), 1);
    project.run(&["report"]).exits(0);
    assert_eq!(project.read("runs"), runs);

    project.write("check.sh", r#"echo '{"correct": false}'"#);
    project
        .run(&["report"])
        .exits(2)
        .complains("run `understudy replay` again");
    project.run(&["replay"]).exits(0);
    project.run(&["report"]).exits(1);
}

#[test]
fn a_missing_program_is_an_error_in_the_config() {
    let project = graded_by("", 60, &["good"]);
    project.edit("understudy.toml", "'sh'", "'./no-such-program'");
    project
        .run(&["run"])
        .exits(2)
        .complains("cannot run `./no-such-program`");
}
