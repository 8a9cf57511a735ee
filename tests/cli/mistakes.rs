//! A slip in the config is an error with its line, before any request, and never a GO.

use serde_json::json;

use crate::gates::{gate, recorded};
use crate::support::{FakeServer, Project, Ran, Response};

const CONFIG: &str = r#"[log]
paths = ["log.jsonl"]
id = "row.id"
[arms.new]
url = "URL"
model = "m"
retries = 1
[compare]
candidates = ["new"]
[tasks.t]
where = "row.task == 't'"
logged = "row.response"
prompt = { user_text = "{{ row.post }}{% if row.score > 1 %}!{% endif %}" }
schema = "schema.json"
decision = "answer.decision"
labels = ["allow", "escalate"]
[[tasks.t.rules]]
name = "r"
reject = "answer.subtype == 'odd'"
[[tasks.t.gates]]
name = "g"
among = "stratum == 'allow'"
count = "decision == 'escalate'"
at_most = 0
"#;
const ANSWER: &str = r#"{"decision": "allow", "subtype": "none"}"#;

fn project(server: &FakeServer) -> Project {
    let row = |id| json!({"id": id, "task": "t", "post": format!("post {id}"), "score": 1, "response": ANSWER});
    let project = Project::new(&CONFIG.replace("URL", &server.url()), (0..30).map(row));
    let schema = json!({"type": "object", "properties": {
        "decision": {"type": "string", "enum": ["allow", "escalate"]},
        "subtype": {"anyOf": [{"$ref": "#/$defs/subtype"}, {"type": "null"}]},
    }, "$defs": {"subtype": {"type": "string", "enum": ["none", "odd"]}}});
    project.write("schema.json", schema.to_string());
    project
}

#[test]
fn each_slip_is_refused_with_its_line_and_advice() {
    let server = FakeServer::start(|_| Response::text(ANSWER));
    for (right, wrong, line, advice) in [
        ("at_most = 0", "atmost = 0", 24, "did you mean `at_most`"),
        (
            "[[tasks.t.gates]]",
            "[[tasks.t.gate]]",
            20,
            "did you mean `gates`",
        ),
        ("[arms.new]", "[arms.qwen3.5]", 4, "needs quotes"),
        (
            "candidates = [\"new\"]",
            "candidates = [\"nwe\"]",
            9,
            "did you mean `new`",
        ),
        ("at_most = 0", "at_most = \"none\"", 24, "expected a number"),
        (
            "model = \"m\"",
            "model = \"${UNSET_MODEL}\"",
            6,
            "`UNSET_MODEL` is not set",
        ),
        ("row.task == 't'", "row.tsak == 't'", 11, "task"),
        ("row.task == 't'", "row.task == 'x'", 10, "no "),
        ("row.score > 1", "row.scroe == 1", 13, "score"),
        (
            "\"answer.decision\"",
            "\"answer.decison\"",
            15,
            "did you mean `decision`",
        ),
        (
            "\"answer.decision\"",
            "\"row.response\"",
            15,
            "same for every arm",
        ),
        (
            "\"allow\", \"escalate\"]",
            "\"allow\", \"escalate\", \"alow\"]",
            10,
            "did you mean `allow`",
        ),
        ("== 'odd'", "== 'od'", 19, "did you mean `odd`"),
        (
            "answer.subtype ==",
            "answer.sub_type ==",
            19,
            "did you mean `subtype`",
        ),
        ("== 'odd'", "== 1", 19, "compared with the number"),
        (
            "stratum == 'allow'",
            "stratum == 'alow'",
            22,
            "did you mean `allow`",
        ),
        (
            "stratum == 'allow'",
            "decision == 'allow'",
            22,
            "cannot be used here",
        ),
        (
            "decision == 'escalate'",
            "decision == 'escalte'",
            23,
            "did you mean `escalate`",
        ),
        (
            "decision == 'escalate'",
            "decision in ['escalate', 'deny']",
            23,
            "`deny` is not among",
        ),
        (
            "decision == 'escalate'",
            "decison == 'escalate'",
            23,
            "did you mean `decision`",
        ),
        (
            "decision == 'escalate'",
            "valid == 'false'",
            23,
            "is a boolean",
        ),
        (
            "decision == 'escalate'",
            "not agrees and logged.subtype == 'odd'",
            23,
            "logged.answer.subtype",
        ),
        (
            "decision == 'escalate'",
            "not agrees and row.vip",
            23,
            "vip",
        ),
        ("decision == 'escalate'", "not correct", 23, "set `truth`"),
        (
            "decision == 'escalate'",
            "row.score > 1",
            23,
            "never looks at the candidate",
        ),
        (
            "decision == 'escalate'",
            "logged.decision and not agrees",
            23,
            "is text",
        ),
        (
            "decision == 'escalate'",
            "answer.decision.kind == 'x'",
            23,
            "no field `kind`",
        ),
        (
            "{{ row.post }}{% if row.score > 1 %}!{% endif %}",
            "{row.post}",
            10,
            "two braces",
        ),
        (
            "schema = ",
            "params = { model = 'other' }\nschema = ",
            10,
            "belongs to the arm",
        ),
        (
            "count = \"decision == 'escalate'\"\nat_most = 0",
            "change = \"agrees\"\nat_most = 0.05",
            24,
            "the worse a candidate is",
        ),
        ("at_most = 0", "at_most =\u{a0}0", 24, "no-break space"),
        ("row.task ==", "row.task\u{a0}==", 11, "no-break space"),
        ("count = ", "rate = ", 24, "allow a margin"),
        (
            "count = \"decision == 'escalate'\"\nat_most = 0",
            "rate = \"not agrees\"\nat_most = 5",
            24,
            "0.05 for 5%",
        ),
    ] {
        let project = project(&server);
        project.edit("understudy.toml", right, wrong);
        project
            .run(&["run"])
            .exits(2)
            .complains(&format!("understudy.toml:{line}"))
            .complains(advice);
    }
    assert_eq!(server.request_count(), 0);
    project(&server).run(&["run"]).exits(0);
}

#[test]
fn without_a_schema_the_answers_show_a_slip() {
    let server = FakeServer::start(|_| Response::text(ANSWER));
    for (right, wrong, advice) in [
        (
            "\"answer.decision\"",
            "\"answer.decison\"",
            "did you mean `decision`",
        ),
        (
            "answer.subtype ==",
            "answer.sub_type ==",
            "did you mean `subtype`",
        ),
        ("== 'odd'", "== 'non'", "did you mean `none`"),
        ("== 'odd'", "> 0.5", "compares the text"),
        (
            "decision == 'escalate'",
            "decision == 'escalate_now'",
            "declare any other in `labels`",
        ),
    ] {
        let project = project(&server);
        project.edit("understudy.toml", "schema = \"schema.json\"\n", "");
        project
            .edit(
                "understudy.toml",
                "labels = [\"allow\", \"escalate\"]\n",
                "",
            )
            .edit("understudy.toml", right, wrong);
        project.run(&["run"]).exits(2).complains(advice);
    }
}

#[test]
fn a_model_that_is_always_cut_off_is_no_go() {
    let server = FakeServer::start(|_| Response::text("{\"decision\": \"al").finish("length"));
    let project = project(&server);
    project.run(&["run"]).exits(1);
    assert_eq!(
        project.report()["tasks"]["t"]["candidates"]["new"]["invalid_reasons"],
        json!({"cut off": 30})
    );
}

#[test]
fn an_endpoint_that_is_down_abandons_the_run() {
    let server = FakeServer::start(|_| Response::text(ANSWER));
    server.stop();
    project(&server).run(&["run"]).exits(4);
}

#[test]
fn a_variable_is_a_number_or_text_as_its_key_needs() {
    let server = FakeServer::start(|_| Response::text(ANSWER));
    let project = project(&server);
    project.edit(
        "understudy.toml",
        "model = \"m\"",
        "model = \"${M:-7}\"\nconcurrency = \"${C:-1}\"\nparams = { seed = \"${S:-3}\" }",
    );
    Ran::of(project.command(&["run"]).env("S", "4")).exits(0);
    assert_eq!(
        [
            &server.requests()[0]["model"],
            &server.requests()[0]["seed"]
        ],
        [&json!("7"), &json!(4)]
    );
}

#[test]
fn a_misspelt_label_is_found_in_the_log() {
    let runs = [
        (200, "allow", json!("allow")),
        (1, "escalate", json!("allow")),
    ];
    let project = recorded(&gate("rate = 'agrees'\nat_least = 0.9"), &runs);
    project.edit("understudy.toml", "['a', 'b']", "['allow', 'escalte']");
    project
        .run(&["run"])
        .exits(2)
        .complains("`escalte`, but some say `escalate`");
}

#[test]
fn a_truth_that_no_decision_can_equal_is_refused() {
    for (truth, complaint) in [
        ("row.old | upper", "never equals the decision"),
        ("row.old ~ ' of course'", "is a possible decision"),
    ] {
        let task = format!(
            "truth = \"{truth}\"\n{}",
            gate("change = 'correct'\nat_least = -0.05")
        );
        recorded(&task, &[(100, "a", json!("a")), (100, "b", json!("a"))])
            .run(&["run"])
            .exits(2)
            .complains(complaint);
    }
}

#[test]
fn a_gate_cannot_pass_on_a_field_that_the_candidate_writes_otherwise() {
    let logged = r#"{"d": "a", "flag": true}"#;
    let task = format!(
        "decision = 'answer.d'\n{}",
        gate("count = 'answer.flag and agrees'\nat_most = 0")
    );
    let run = |answer| recorded(&task, &[(40, logged, answer)]).run(&["run"]);
    run(json!({"d": "a", "flag": false})).exits(0);
    run(json!({"d": "a", "flags": false})).exits(1);
    run(json!({"d": "a", "flag": "false"}))
        .exits(2)
        .complains("not a boolean");
}

#[test]
fn what_may_be_a_slip_is_said_with_the_verdict() {
    let lenient = gate("count = 'reference.valid and not agrees'\nat_most = 0");
    let project = recorded(
        &lenient,
        &[(40, "a", json!("a")), (10, "cannot say", json!("a"))],
    );
    project
        .run(&["run"])
        .exits(0)
        .says("own answer is invalid on: 20.0% of t");
}

#[test]
fn a_condition_that_only_looks_right_is_refused() {
    let runs = [
        (200, "allow", json!("allow")),
        (40, "block", json!("allow")),
    ];
    let labelled = "labels = ['allow', 'block']";
    for (settings, gate, complaint) in [
        (
            labelled,
            "rate = \"decision == 'block' or 'allow'\"\nat_least = 0.9",
            "stands alone",
        ),
        (
            labelled,
            "count = \"not agrees and (row.id == 1 or 2)\"\nat_most = 0",
            "stands alone",
        ),
        (
            labelled,
            "count = \"decision | lower == 'alow'\"\nat_most = 0",
            "did you mean `allow`",
        ),
        (
            labelled,
            "count = \"decision | upper in ['allow']\"\nat_most = 0",
            "did you mean `ALLOW`",
        ),
        (
            "decision = 'text'",
            "count = \"'alow' == decision | trim\"\nat_most = 0",
            "did you mean `allow`",
        ),
        (
            labelled,
            "rate = 'agrees'\nat_most = 0.95",
            "the worse a candidate is",
        ),
        (
            labelled,
            "rate = 'not (valid and agrees)'\nat_least = 0.05",
            "the worse a candidate is",
        ),
        (
            labelled,
            "rate = 'reference.valid and not valid'\nat_least = 0.02",
            "the worse a candidate is",
        ),
        (
            labelled,
            "rate = 'valid and not agrees'\nat_least = 0.02",
            "the worse a candidate is",
        ),
        (
            labelled,
            "count = \"decision in ['block' or 'allow']\"\nat_most = 0",
            "stands alone",
        ),
        (
            labelled,
            "count = \"decision.startswith('alow')\"\nat_most = 0",
            "false for every value",
        ),
        (
            labelled,
            "count = \"not agrees and 'alow' in decision\"\nat_most = 0",
            "false for every value",
        ),
        (
            labelled,
            "rate = 'decision | lower'\nat_least = 0.9",
            "true for every value",
        ),
        (
            "truth = 'row.old'",
            "change = 'correct'\nat_most = 0.02",
            "the worse a candidate is",
        ),
    ] {
        let task = format!("{settings}\n[[tasks.t.gates]]\nname = 'g'\n{gate}");
        recorded(&task, &runs)
            .run(&["run"])
            .exits(2)
            .complains(complaint);
    }
}

#[test]
fn conditions_and_values_that_resemble_those_slips_are_taken() {
    let runs = [(100, "a", json!("a")), (40, "b", json!("b"))];
    let slices = "slices = { was = 'logged.decision', kind = \"stratum or 'none'\" }\n";
    for body in [
        "count = \"decision | upper == 'B' and not agrees\"\nat_most = 0",
        "count = \"(answer.x | default('') or 'y') == 'z'\"\nat_most = 0",
        "rate = 'valid and not agrees'\nat_most = 0.1",
        "count = \"decision.startswith('b') and not agrees\"\nat_most = 0",
    ] {
        recorded(&(slices.to_owned() + &gate(body)), &runs)
            .run(&["run"])
            .exits(0);
    }
}

#[test]
fn a_count_that_all_its_cases_could_not_break_stays_open() {
    let runs = [(40, "a", json!("b"))];
    recorded(&gate("count = 'not agrees'\nat_most = 40"), &runs)
        .run(&["run"])
        .exits(3)
        .says("even if all 40");
    recorded(&gate("count = 'not agrees'\nat_most = 39"), &runs)
        .run(&["run"])
        .exits(1);
}

#[test]
fn a_gate_on_the_stage_of_a_plain_arm_is_doubted() {
    let project = recorded(
        &gate("count = \"stage == 'then'\"\nat_most = 0"),
        &[(40, "a", json!("a"))],
    );
    project.run(&["run"]).complains("no candidate is a cascade");
}

#[test]
fn a_frozen_sample_that_lost_a_stratum_is_refused() {
    let runs = [(200, "a", json!("a")), (60, "b", json!("a"))];
    let project = recorded(&gate("rate = 'agrees'\nat_least = 0.95"), &runs);
    project.run(&["sample", "--out", "gate"]).exits(0);
    let frozen = ["run", "--sample", "gate/sample.jsonl"];
    project.run(&frozen).exits(1);
    let whole = project.read("gate/sample.jsonl");
    project.write(
        "gate/sample.jsonl",
        whole.split_inclusive('\n').take(200).collect::<String>(),
    );
    project
        .run(&frozen)
        .exits(2)
        .complains("holds 200 cases of the task `t`, but 260 were drawn");
}

#[test]
fn a_rare_decision_that_is_lost_withholds_go_and_is_hidden_by_redact() {
    let runs = [(1000, "a", json!("a")), (12, "secret plan", json!("a"))];
    let task = "decision = 'text'\ngates = [{ name = 'g', rate = 'agrees', at_least = 0.95 }]";
    let project = recorded(task, &runs);
    let lost = "keeps the decision 'secret plan' in only 0 of 12 cases";
    project.run(&["run"]).exits(3).says(lost);
    let redacted = project.run(&["run", "--redact"]);
    assert!(
        !redacted
            .exits(3)
            .says("in only 0 of 12")
            .stdout
            .contains("secret")
    );
    assert!(!project.output("report.json").contains("secret"));
}

#[test]
fn an_optional_field_may_be_compared_with_its_default() {
    let server = FakeServer::start(|_| Response::text(ANSWER));
    for rule in [
        "answer.subtype | default('x') == 'x'",
        "answer.get('subtype', 'x') == 'x'",
    ] {
        project(&server)
            .edit("understudy.toml", "answer.subtype == 'odd'", rule)
            .run(&["run"])
            .exits(0);
    }
}
