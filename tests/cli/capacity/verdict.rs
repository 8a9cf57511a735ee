//! Gates on capacity and cost.

use serde_json::{Value, json};

use super::{steady, with};
use crate::support::{Project, assert_near};

const CONFIG: &str = r#"
[log]
paths = ["log.jsonl"]
time = "row.ts"

[arms.small]
recorded = "row.shadow"
speed = { prefill = 1000, decode = 50 }

[compare]
candidates = ["small"]

[tasks.triage]
logged = "row.said"
labels = ["allow", "escalate"]
prompt_tokens = "row.sent"
completion_tokens = "row.got"
take = "all"
gates = []

[capacity]
slots = 1
max_wait = 0
deadline = 120
service = "row.seconds"
outcome = "row.status"
fallback_cost = 0.01
review = { triage = "decision == 'escalate'" }
"#;

/// Production takes 90 s for a request a minute, and so rejects half. The candidate takes 20 s. Of
/// its answers, a fifth are invalid and a tenth escalate.
pub fn project(measure: &str, at_most: f64) -> Project {
    let rows = steady(2000, 60.0, 90.0)
        .enumerate()
        .map(|(n, row)| match n % 2 {
            0 => {
                let shadow = ["maybe", "maybe", "escalate"]
                    .get(n / 2 % 10)
                    .unwrap_or(&"allow");
                let answers = json!({"status": "served", "said": "allow", "shadow": shadow});
                with(with(row, answers), json!({"sent": 10_000, "got": 500}))
            }
            _ => with(row, json!({"status": "rejected", "seconds": null})),
        });
    let gate =
        format!("[[capacity.gates]]\nname = \"g\"\nmeasure = \"{measure}\"\nat_most = {at_most:?}");

    Project::new(&format!("{CONFIG}{gate}"), rows)
}

fn gate(project: &Project) -> Value {
    project.report()["capacity"]["gates"]["small"][0].clone()
}

#[track_caller]
fn assert_open(project: &Project, flags: &[&str], reason: &str) {
    project
        .run(&[&["run"], flags].concat())
        .exits(3)
        .says(reason);
    assert_eq!(gate(project)["result"], "inconclusive");
}

#[test]
fn hosted_calls_are_counted_by_cause() {
    let project = project("overflow", 0.05);
    let ran = project.run(&["run"]);
    ran.exits(0).says("GO: small passed");
    let arms = &project.output_json("capacity.json")["arms"];
    // 1,440 requests a day.
    assert_near(&arms["logged"]["hosted_per_day"]["overflow"], 720.0, 1.0);
    let hosted = &arms["small"]["hosted_per_day"];
    assert_near(&hosted["overflow"], 0.0, 0.0);
    assert_near(&hosted["invalid"], 288.0, 1.0);
    assert_near(&hosted["tasks"]["triage"]["review"], 144.0, 1.0);
    assert_near(&arms["small"]["cost_per_day"], 4.32, 0.01);
    assert_near(&arms["small"]["cost_per_thousand"], 3.0, 1e-6);
    let report = project.output("report.md");
    assert!(report.contains("720 fewer from overflow, 288 more from invalid answers on triage"));
    assert!(report.contains("Overflow by hour"));
}

#[test]
fn a_gate_is_decided_on_the_range() {
    // The cost is 3.0, with standard errors of 0.13 and 0.09 from the invalid answers and reviews.
    for (at_most, code) in [(3.6, 0), (3.1, 3), (2.9, 3), (2.4, 1)] {
        let project = project("cost_per_thousand", at_most);
        project.run(&["run"]).exits(code);
        project.run(&["capacity"]).exits(code);
    }
    project("cost_per_day", 3.0)
        .run(&["run"])
        .exits(1)
        .says("\"g\" failed (small in the queue)");
    // 20 s, and a quarter more at worst, since the log cannot confirm the speed.
    for (at_most, code) in [(26.0, 0), (22.0, 3), (15.0, 1)] {
        project("p95", at_most).run(&["run"]).exits(code);
    }
}

#[test]
fn a_poor_fit_leaves_the_gates_open_and_is_said_first() {
    for at_most in [3.6, 2.4] {
        let project = project("cost_per_thousand", at_most);
        project.edit("understudy.toml", "slots = 1", "slots = 2");
        assert_open(&project, &[], "the simulation is a poor fit to the log");
        let report = project.output("report.md");
        assert!(
            report.lines().nth(2).unwrap().contains("poor fit"),
            "{report}"
        );
    }
}

#[test]
fn losing_the_slow_requests_does_not_pass_a_latency_gate() {
    let project = project("p95", 60.0);
    let rows = project.read("log.jsonl");
    let longer = |(n, line): (usize, &str)| match n % 10 {
        0 => line.replace("\"got\":500", "\"got\":50000") + "\n",
        _ => line.to_owned() + "\n",
    };
    project.write(
        "log.jsonl",
        rows.lines().enumerate().map(longer).collect::<String>(),
    );
    project.run(&["run"]).exits(1);
    assert_near(
        &project.report()["capacity"]["arms"]["small"]["p95"],
        20.0,
        1e-6,
    );
    assert_near(&gate(&project)["value"], 120.0, 0.0);
}

#[test]
fn a_few_clean_cases_do_not_show_that_the_bill_is_low() {
    let project = project("cost_per_thousand", 0.5);
    project
        .edit("log.jsonl", "maybe", "allow")
        .edit("log.jsonl", "escalate", "allow");
    project.run(&["run"]).exits(0);
    project.edit("understudy.toml", "take = \"all\"", "take = 30");
    assert_open(&project, &[], "the limit lies within the range");
    assert_near(&gate(&project)["value"], 0.0, 0.0);
}

#[test]
fn whatever_is_unknown_keeps_a_gate_from_passing() {
    for (old, new, reason) in [
        (
            "speed = { prefill = 1000, decode = 50 }",
            "",
            "it has no timings",
        ),
        (
            "[compare]",
            "memory = { weights = 12 }\n[compare]",
            "does not fit in `gpu_memory`",
        ),
        (
            "labels =",
            "where = \"row.id < 600\"\nlabels =",
            "is in no replayed task",
        ),
        (
            "row.shadow",
            "row.shadow if row.id % 8 else none",
            "within the range",
        ),
    ] {
        let project = project("overflow", 0.05);
        project.edit("understudy.toml", "slots = 1", "slots = 1\ngpu_memory = 11");
        assert_open(project.edit("understudy.toml", old, new), &[], reason);
    }
    let unanswered = project("overflow", 0.05);
    let rare =
        "[tasks.rare]\nwhere = \"row.id == 0\"\nlogged = \"row.said\"\ngates = []\n[capacity]\n";
    unanswered.edit("understudy.toml", "[capacity]\n", rare);
    unanswered.edit(
        "understudy.toml",
        "row.shadow",
        "row.shadow if row.id else none",
    );
    assert_open(&unanswered, &[], "it answered no case of a task");
    let hurried = project("p95", 30.0);
    hurried.run(&["run"]).exits(0);
    hurried
        .run(&["capacity", "--deadline", "25"])
        .exits(3)
        .says("could not fail");
    let unreplayed = project("overflow", 0.05);
    unreplayed
        .run(&["capacity"])
        .exits(3)
        .says("unknown until it is replayed");
}

#[test]
fn a_frozen_sample_without_its_log_passes_no_gate() {
    let project = project("overflow", 0.05);
    project.run(&["sample"]).exits(0);
    project.write("frozen.jsonl", project.output("sample.jsonl"));
    std::fs::remove_file(project.path("log.jsonl")).unwrap();
    assert_open(
        &project,
        &["--sample", "frozen.jsonl"],
        "the arrivals cannot be read",
    );
}

#[test]
fn what_withholds_a_go_on_a_task_withholds_it_here() {
    let project = project("overflow", 0.05);
    project.edit("understudy.toml", "row.shadow", "row.said");
    project.run(&["run"]).exits(3).says("compared with itself");
    assert_eq!(gate(&project)["result"], "pass");
}

#[test]
fn a_redacted_report_keeps_the_forecast() {
    let project = project("overflow", 0.05);
    project.run(&["run", "--redact"]).exits(0);
    let (report, whole) = (project.report(), project.output_json("capacity.json"));
    for part in ["fit", "arms", "gates", "caveats"] {
        assert_eq!(report["capacity"][part], whole[part]);
    }
}

#[test]
fn a_gate_or_a_review_that_could_never_fire_is_refused() {
    for (measure, at_most, cause) in [
        ("overflow", 5.0, "could never fail"),
        ("p95", 120.0, "no request outlasts the `deadline`"),
        ("overflow", 0.0, "above 0"),
        ("p59", 1.0, "did you mean `p95`?"),
    ] {
        project(measure, at_most)
            .run(&["run"])
            .exits(2)
            .complains(cause);
    }
    for (old, new, cause) in [
        ("'escalate'\"", "'escalat'\"", "did you mean `escalate`?"),
        ("{ triage", "{ triag", "did you mean `triage`?"),
        ("fallback_cost = 0.01", "", "needs `fallback_cost`"),
    ] {
        let project = project("cost_per_day", 9.0);
        project
            .edit("understudy.toml", old, new)
            .run(&["run"])
            .exits(2)
            .complains(cause);
    }
}
