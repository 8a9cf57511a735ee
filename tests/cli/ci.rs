//! What a CI job uses: the action's script, the summary, the output flags and `diff`.

use std::process::Command;

use serde_json::{Value, json};

use crate::gates::{gate, recorded};
use crate::support::{FakeServer, Project, Ran, Response, assert_near};

#[test]
fn the_actions_script_passes_a_good_prompt_and_fails_a_bad_one() {
    let server = FakeServer::start(|request| {
        Response::text(if request["messages"][0]["content"] == "bad" {
            "b"
        } else {
            "a"
        })
    });
    let project = recorded(
        &format!(
            "prompt = {{ system = 'system.jinja', user_text = '{{{{ row.id }}}}' }}\n{}",
            gate("count = 'not agrees'\nat_most = 0")
        ),
        &[(30, "a", Value::Null)],
    );
    project.edit(
        "understudy.toml",
        "recorded = 'row.new'",
        &format!("url = '{}'\nmodel = 'm'", server.url()),
    );
    project
        .write("system.jinja", "good")
        .run(&["sample", "--out", "gate"])
        .exits(0);
    std::fs::remove_file(project.path("log.jsonl")).unwrap();
    for (prompt, code, verdict, headline) in [
        ("good", 0, "go", "# GO"),
        ("bad", 1, "no-go", "# NO-GO"),
        ("good", 0, "go", "# GO"),
    ] {
        project
            .write("system.jinja", prompt)
            .write("outputs", "")
            .write("steps", "earlier\n");
        let mut script = Command::new("bash");
        script
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/.github/gate.sh"))
            .current_dir(project.path(""))
            .envs([
                ("UNDERSTUDY", env!("CARGO_BIN_EXE_understudy")),
                ("CONFIG", "understudy.toml"),
                ("SAMPLE", "gate/sample.jsonl"),
                ("OUT", "my $(out)"),
                ("CACHE", "kept/cache.sqlite"),
                ("ARGUMENTS", "--task\nt\n"),
                ("GITHUB_OUTPUT", "outputs"),
                ("GITHUB_STEP_SUMMARY", "steps"),
            ]);
        Ran::of(&mut script).exits(code);
        assert_eq!(
            project.read("outputs"),
            format!("verdict={verdict}\nsummary=my $(out)/summary.md\n")
        );
        assert!(
            project
                .read("steps")
                .starts_with(&format!("earlier\n{headline}"))
        );
    }
    // The third run asks only for its spot check.
    assert_eq!(server.request_count(), 30 + 30 + 20);
}

#[test]
fn output_is_plain_off_a_terminal_and_follows_quiet_and_json() {
    let project = recorded(
        &gate("count = 'not agrees'\nat_most = 0"),
        &[(30, "a", json!("a"))],
    );
    let plain = project.run(&["run"]);
    assert!(!(plain.stdout + &plain.stderr).contains(['\u{1b}', '\r']));
    let quiet = project.run(&["run", "--quiet"]);
    assert_eq!(
        (quiet.code, quiet.stdout.as_str(), quiet.stderr.as_str()),
        (0, "", "")
    );
    let json = project.run(&["run", "--json"]);
    assert_eq!(
        serde_json::from_str::<Value>(&json.stdout).unwrap(),
        project.report()
    );
    let manifest: Value = serde_json::from_str(&project.run(&["sample", "--json"]).stdout).unwrap();
    assert_eq!(manifest["read"], 30);
    project
        .run(&["run", "--quiet", "--task", "x"])
        .exits(2)
        .complains("no task `x`");
}

#[test]
fn diff_pairs_the_cases_of_two_runs() {
    let runs = [
        (12, "a", json!("b")),
        (3, "a", json!("a")),
        (185, "b", json!("b")),
    ];
    let project = recorded(&gate("count = 'not agrees'\nat_most = 5"), &runs);
    project
        .edit("understudy.toml", "labels = ['a', 'b']\n", "")
        .edit("understudy.toml", "'row.id'", "\"'=' ~ row.id\"");
    project.run(&["run", "--out", "before"]).exits(1);
    project.edit(
        "understudy.toml",
        "'row.new'",
        "\"'b' if row.id >= 12 else 'a'\"",
    );
    project.run(&["run", "--out", "after"]).exits(0);
    project
        .run(&["diff", "before", "after"])
        .exits(0)
        .says("NO-GO → GO")
        .says("12 fixed, 3 broke")
        .says("FAIL → pass");
    let difference: Value =
        serde_json::from_str(&project.run(&["diff", "before", "after", "--json"]).stdout).unwrap();
    let comparison = &difference["comparisons"][0];
    assert_near(&comparison["change"]["value"], 0.045, 1e-12);
    // 2 × P(Binomial(15, ½) ≤ 3)
    assert_near(
        &comparison["mcnemar"]["p"],
        2.0 * (1.0 + 15.0 + 105.0 + 455.0) / 32768.0,
        1e-9,
    );
    assert!(
        comparison["broke"]
            .as_array()
            .unwrap()
            .iter()
            .any(|case| case["id"] == "=12")
    );

    project
        .edit("log.jsonl", "\"old\"", "\"other\":1,\"old\"")
        .run(&["run", "--out", "other"])
        .exits(0);
    project
        .run(&["diff", "before", "other"])
        .exits(0)
        .says("on different cases");
}

#[test]
fn the_generated_files_describe_the_commands_and_the_config() {
    let project = Project::empty();
    project
        .run(&["generate", "completions", "bash"])
        .exits(0)
        .says("--sample");
    project.run(&["generate", "man", "man"]).exits(0);
    assert!(project.read("man/understudy-run.1").contains("fresh"));
    let schema = serde_json::from_str(&project.run(&["generate", "schema"]).stdout).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let config = include_str!("../../examples/banking/understudy.toml");
    let fits = |text: &str| validator.is_valid(&toml::from_str::<Value>(text).unwrap());
    assert!(fits(config));
    assert!(!fits(&config.replace("at_least", "atleast")));
}

#[test]
fn diff_says_when_it_does_not_compare_like_with_like() {
    let project = recorded(
        &gate("rate = 'agrees'\nat_least = 0.95"),
        &[(160, "a", json!("a")), (40, "b", json!("a"))],
    );
    let diff_after = |old: &str, new: &str, flags: &[&str]| {
        let changed = project.copy();
        changed.run(&["run", "--out", "before"]).exits(1);
        changed
            .edit("understudy.toml", old, new)
            .run(&[&["run", "--out", "after"], flags].concat());
        changed.run(&["diff", "before", "after"])
    };
    diff_after("'row.new'", "\"row.new if row.id < 160\"", &[])
        .says("lack the answer: 40 cases")
        .says("goes from 100%");
    diff_after(
        "take =",
        "decision = \"text | replace('b', 'a')\"\ntake =",
        &[],
    )
    .says("decision differs in: 40 cases");
    diff_after("take =", "take =", &["--early-stop"]).says("A run stopped early");
}
