//! Cascades in a replay: live, nested, and as a what-if.

use serde_json::{Value, json};

use super::stable::{TASK, arm, judge, race, thinker};
use crate::support::{FakeServer, Project, Response, assert_near, demo, last_message};

const GATE: &str = r#"
labels = ["allow", "block"]
latency = "row.seconds"
[[tasks.triage.gates]]
name = "no change"
count = "not agrees"
at_most = 0
min_cases = 1
"#;
const PIPE: &str = r#"
[arms.pipe]
cascade = { first = "small", accept = "decision == 'allow'", then = "big" }
"#;

/// Each post names the small model's answer and then production's.
fn posts() -> Vec<Value> {
    let posts = ["allow allow", "allow block", "block allow", "junk block"];
    let row = |(id, post): (usize, &str)| json!({"id": id, "post": post, "response": post.split(' ').nth(1), "seconds": 100});
    posts.into_iter().enumerate().map(row).collect()
}

fn saying_word(index: usize) -> FakeServer {
    FakeServer::start(move |request| {
        Response::text(last_message(request).split(' ').nth(index).unwrap())
    })
}

fn cascade(small: &FakeServer, big: &FakeServer) -> Project {
    let arms = arm("small", small, "price = { input = 1e5, output = 0 }")
        + &arm("big", big, "price = { input = 1e6, output = 0 }");
    Project::new(&[TASK, GATE, PIPE, &arms].concat(), posts())
}

fn figures(project: &Project) -> Value {
    project.report()["tasks"]["triage"]["candidates"]["pipe"].take()
}

#[test]
fn only_what_is_invalid_or_not_accepted_reaches_the_second_stage() {
    let (small, big) = (saying_word(0), saying_word(1));
    let project = cascade(&small, &big);
    project.run(&["run"]).exits(1);
    let asked = big.requests();
    let mut passed_on: Vec<&str> = asked.iter().map(last_message).collect();
    passed_on.sort_unstable();
    assert_eq!(passed_on, ["block allow", "junk block"]);
    let figures = figures(&project);
    assert_near(&figures["first_stage"]["value"], 0.5, 1e-12);
    assert_near(&figures["agreement"]["value"], 0.75, 1e-12);
    assert_near(&figures["pipeline"]["slipped"]["value"], 0.25, 1e-12);
    assert_near(&figures["pipeline"]["missed"]["block"]["value"], 0.5, 1e-12);
    assert_eq!(figures["usage"]["calls"], 6);
    assert_near(&figures["usage"]["cost"], 4.0 + 2.0 * 10.0, 1e-9);
}

#[test]
fn a_what_if_makes_no_second_call_and_its_verdict_says_so() {
    let (small, big) = (saying_word(0), saying_word(1));
    let project = cascade(&small, &big);
    project.edit("understudy.toml", "then = \"big\"", "then = \"logged\"");
    project.write_lines("log.jsonl", [posts().remove(0), posts().remove(2)]);
    project.run(&["run"]).exits(0).says("what-if");
    assert_eq!(big.request_count(), 0);
    assert!(figures(&project)["usage"]["p95"].as_f64().unwrap() > 100.0);
    assert!(figures(&project)["usage"]["cost"].is_null());
    project.edit("understudy.toml", "latency = \"row.seconds\"", "");
    project.run(&["run"]).exits(0);
    assert!(figures(&project)["usage"]["p50"].is_null());
}

#[test]
fn a_what_if_that_passes_everything_on_is_no_go_for_free() {
    let (small, big) = (
        FakeServer::start(|_| Response::text("junk")),
        saying_word(1),
    );
    let project = cascade(&small, &big);
    project.edit("understudy.toml", "then = \"big\"", "then = \"logged\"");
    project.run(&["run"]).exits(3).says("every answer");
}

#[test]
fn a_first_stage_that_fails_is_not_covered_by_the_second() {
    let small = FakeServer::start(|request| match last_message(request) {
        "allow block" => Response::status(400, "bad luck"),
        _ => Response::text("block"),
    });
    let big = saying_word(1);
    let project = cascade(&small, &big);
    project.run(&["run"]).exits(3);
    assert_eq!(figures(&project)["failed"], 1);
    assert_eq!(big.request_count(), 3);
}

#[test]
fn each_answer_is_read_by_the_settings_of_the_arm_that_gave_it() {
    let small = FakeServer::start(|request| {
        let word = last_message(request).split(' ').nth(1).unwrap();
        Response::text(json!({"label": word}).to_string())
    });
    let big = saying_word(1);
    let project = cascade(&small, &big);
    let own =
        "[tasks.triage.arms.small]\ndecision = \"answer.label\"\nmax_tokens = 99\n[arms.pipe]";
    project.edit("understudy.toml", "[arms.pipe]", own);
    project.run(&["run"]).exits(0);
    assert_eq!(figures(&project)["first_stage"]["hits"], 2);
    assert_eq!(small.requests()[0]["max_tokens"], 99);
    assert_eq!(big.requests()[0]["max_tokens"], 16);
}

#[test]
fn a_change_inside_a_cascade_makes_its_answers_stale() {
    let (small, big) = (saying_word(0), saying_word(1));
    let project = cascade(&small, &big);
    project.run(&["run"]).exits(1);
    let entry = "[tasks.triage.arms.small]\ndecision = \"text | upper\"\n[arms.pipe]";
    for (old, new) in [
        ("decision == 'allow'", "decision == 'block'"),
        ("revision = \"1\"", "revision = \"2\""),
        ("[arms.pipe]", entry),
    ] {
        let changed = project.copy();
        changed.edit("understudy.toml", old, new);
        changed.run(&["report"]).exits(2).complains("replay");
    }
}

#[test]
fn a_first_stage_that_is_production_in_disguise_rules_out_go() {
    let server = saying_word(1);
    server.load_gguf("/models/big.gguf", 1000, 2);
    let project = cascade(&server, &server);
    project.edit(
        "understudy.toml",
        "[compare]",
        "[compare]\nreference = \"big\"",
    );
    project.run(&["run"]).exits(3).says("identify the same one");
}

#[test]
fn cascades_nest_and_see_the_confidence_of_a_race_inside() {
    let (thinker, judge) = (thinker(&[0; 2]), judge(&[0.1, 0.6]));
    let project = race(&thinker, &judge, "paths = 2");
    let outer = r#"
[[tasks.triage.gates]]
name = "passed on"
count = "stage == 'then'"
[arms.pipe]
cascade = { first = "inner", accept = "confidence > 0.9", then = "logged" }
[arms.inner]
cascade = { first = "racing", accept = "confidence > 0.5", then = "thinker" }
[arms.racing.race]"#;
    project.edit("understudy.toml", "gates = []", "").edit(
        "understudy.toml",
        "[arms.pipe.race]",
        outer,
    );
    project.run(&["run"]).exits(0);
    let answer = project.output_lines("answers.jsonl").remove(0);
    assert_eq!(answer["text"], "path 2");
    let steps = answer["steps"].as_array().unwrap();
    let arms: Vec<&Value> = steps.iter().map(|step| &step["arm"]).collect();
    assert_eq!(arms, ["thinker", "judge", "thinker", "judge", "logged"]);
    assert_eq!(figures(&project)["gates"][0]["value"], 1.0);
}

/// The figures are those that the study's published counts imply.
#[test]
fn the_case_study_skips_half_of_the_large_model() {
    let project = demo().0.copy();
    let config = r#"[arms.what-if]
cascade = { first = "9b", accept = "decision == 'allow'", then = "logged" }
[compare]
candidates = ["what-if"]"#;
    let text = project.read("understudy.toml");
    let (head, tail) = text.split_once("[compare]").unwrap();
    let tail = &tail[tail.find("[tasks.").unwrap()..];
    let tail = tail.lines().filter(|line| !line.starts_with("control ="));
    let tail = tail.collect::<Vec<_>>().join("\n");
    project.write("understudy.toml", format!("{head}{config}\n{tail}"));
    // The 9B's answers are in the demo's cache, and no server can be asked.
    let ran = project.run(&["run", "--task", "triage", "--offline"]);
    ran.says("what-if");
    let figures = &project.report()["tasks"]["triage"]["candidates"]["what-if"];
    assert_near(&figures["first_stage"]["value"], 0.495, 0.0005);
    assert_near(&figures["agreement"]["value"], 0.992, 0.0005);
    assert_near(
        &figures["pipeline"]["missed"]["clarify"]["value"],
        0.06,
        0.0005,
    );
    assert_eq!(figures["pipeline"]["missed"]["escalate"]["hits"], 0);
}
