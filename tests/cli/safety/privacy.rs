//! Production text stays with its owner: out of other accounts, git and a CI job's pages.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use super::{OUT, TEMPLATE, allowing, endpoint, project, recorded, run};
use crate::support::{FakeServer, Project, Ran, Response, last_message};

fn mode(project: &Project, name: &str) -> u32 {
    project.path(name).metadata().unwrap().permissions().mode() & 0o777
}

fn git(project: &Project, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.args(arguments)
        .current_dir(project.path(""))
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    Ran::of(&mut git).exits(0).stdout.clone()
}

/// The action's script with its default inputs, and whatever `inputs` change.
fn action(project: &Project, inputs: &[(&str, &str)]) -> Ran {
    project.write("outputs", "").write("steps", "");
    let mut script = Command::new("bash");
    script
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/.github/gate.sh"))
        .current_dir(project.path(""));
    let definition = include_str!("../../../action.yml");
    for input in ["config", "sample", "out", "redact", "arguments"] {
        let variable = input.to_uppercase();
        assert!(definition.contains(&format!("{variable}: ${{{{ inputs.{input} }}}}")));
        let declared = definition.split(&format!("\n  {input}:\n")).nth(1).unwrap();
        let default = declared
            .split("default: ")
            .nth(1)
            .unwrap()
            .lines()
            .next()
            .unwrap();
        script.env(variable, default.trim_matches('"'));
    }
    script.envs([
        ("UNDERSTUDY", env!("CARGO_BIN_EXE_understudy")),
        ("CACHE", "kept/cache.sqlite"),
        ("GITHUB_OUTPUT", "outputs"),
        ("GITHUB_STEP_SUMMARY", "steps"),
    ]);
    Ran::of(script.envs(inputs.iter().copied()))
}

#[test]
fn what_may_hold_production_text_is_for_its_owner_alone() {
    let server = allowing();
    let project = project(&endpoint(&server), TEMPLATE);
    for arguments in [
        "run",
        "review --export labels.csv",
        "ask new --problem hi --out asked.jsonl",
    ] {
        run(&project, arguments).exits(0);
    }
    // As the first release left it.
    let cache = project.path(".understudy/cache.sqlite");
    assert_eq!(mode(&project, ".understudy/cache.sqlite"), 0o600);
    std::fs::set_permissions(cache, PermissionsExt::from_mode(0o644)).unwrap();
    run(&project, "run --redact --out redacted").exits(0);
    // The test's own files have the mode that the umask allows.
    let usual = mode(&project, "log.jsonl");
    for name in project.files().into_keys() {
        let starts = ["report.", "summary", "junit", "cases", "strata", "charts/"]
            .map(|it| format!("redacted/{it}"));
        let is_shared = starts.iter().any(|start| name.starts_with(start))
            || ["log.jsonl", "understudy.toml"].contains(&&*name)
            || name.ends_with(".gitignore")
            || name.ends_with("-lock");
        assert_eq!(
            mode(&project, &name),
            if is_shared { usual } else { 0o600 },
            "{name}"
        );
    }
}

#[test]
fn git_add_takes_nothing_that_we_wrote() {
    let server = allowing();
    let project = project(
        &endpoint(&server),
        &format!("labels = ['allow', 'no']\n{TEMPLATE}\n[capacity]\nslots = 1\nservice = '1'"),
    );
    project.edit(
        "understudy.toml",
        "id = \"row.id\"",
        "id = \"row.id\"\ntime = '1772643906 + row.id'",
    );
    git(&project, &["init", "-q"]);
    project
        .write(".gitignore", "*.tmp")
        .write("out/.gitignore", "mine\n!*.jsonl\n");
    project
        .write(".understudy/notes.txt", "mine")
        .write("report.py", "mine");
    for out in ["out", "."] {
        for command in [
            "run",
            "tune",
            "capacity",
            "ask new --problem hi",
            "run --redact --early-stop",
            "run --log missing",
        ] {
            run(&project, &format!("{command} --out {out}"));
        }
    }
    run(&project, "run --cache answers[1].db").exits(0);
    run(&project, "review --export labels.csv").exits(0);
    run(&project, "ask new --problem hi --out asked.jsonl").exits(0);
    // As a kill leaves them.
    project
        .write("out/.partial-a1B2c3", "private post")
        .write("out/charts/.partial-a1B2c3", "private post");
    git(&project, &["add", "."]);
    let added = git(&project, &["ls-files"]);
    let added = Vec::from_iter(added.lines().filter(|name| !name.ends_with(".gitignore")));
    assert_eq!(
        added,
        [
            ".understudy/notes.txt",
            "log.jsonl",
            "report.py",
            "understudy.toml"
        ]
    );
    assert!(project.read(".gitignore").starts_with("*.tmp\n"));

    let ignore = project.read("out/.gitignore");
    project.write("out/.partial-notes", "mine");
    run(&project, "run --out out").exits(0);
    assert!(ignore.starts_with("mine\n!*.jsonl\n") && project.read("out/.gitignore") == ignore);
    let partial = Vec::from_iter(
        project
            .files()
            .into_keys()
            .filter(|name| name.contains(".partial-")),
    );
    assert_eq!(partial, ["out/.partial-notes"]);
}

#[test]
fn a_sample_that_the_user_chose_to_commit_stays_visible_to_git() {
    let project = recorded();
    git(&project, &["init", "-q"]);
    run(
        project.write("gate/.gitignore", "!sample.jsonl\n"),
        "sample --out gate",
    )
    .exits(0);
    assert_eq!(
        git(
            &project,
            &["ls-files", "--others", "--exclude-standard", "gate"]
        ),
        "gate/.gitignore\ngate/sample.jsonl\n"
    );
}

#[test]
fn the_action_shows_no_production_text_unless_the_workflow_asks() {
    let server = FakeServer::start(|request| match last_message(request) {
        post if post.ends_with('0') => Response::status(400, &format!("cannot answer {post}")),
        post if post.ends_with(['1', '4', '7']) => {
            Response::text(format!("private answer to {post}"))
        }
        _ => Response::text("private decision"),
    });
    let project = project(
        &endpoint(&server),
        &format!("{TEMPLATE}\ndecision = 'text'\nslices = {{ customer = 'row.email' }}"),
    );
    let row = |id| json!({"id": format!("private id {id}"), "post": format!("private post {id}"), "response": "private decision", "email": format!("private{}@example.com", id % 10 % 3)});
    project.write_lines("log.jsonl", (0..200).map(row));
    let shown = |inputs: &[(&str, &str)]| {
        let ran = action(&project, inputs);
        let is_report = |name: &String| {
            ["report.", "summary", "junit", "cases", "strata", "charts/"]
                .iter()
                .any(|it| name.starts_with(&format!("{OUT}/{it}")))
        };
        let reports = project
            .files()
            .into_iter()
            .filter(|(name, _)| is_report(name));
        let reports: String = reports
            .map(|(_, bytes)| String::from_utf8(bytes).unwrap())
            .collect();
        ran.exits(1).says("NO-GO");
        [ran.stdout + &ran.stderr, project.read("steps"), reports]
            .map(|text| text.contains("private"))
    };
    assert_eq!(shown(&[("REDACT", "false")]), [true; 3]);
    for inputs in [
        &[][..],
        &[("REDACT", "flase")],
        &[("REDACT", "false"), ("ARGUMENTS", "--redact")],
        &[("ARGUMENTS", "--redact\n--json")],
    ] {
        if inputs.iter().any(|(_, value)| value.contains("--json")) {
            assert!(!action(&project, inputs).exits(1).stdout.contains("private"));
        } else {
            assert_eq!(shown(inputs), [false; 3], "{inputs:?}");
        }
    }
}

#[test]
fn the_action_passes_only_on_go() {
    let project = recorded();
    action(&project, &[]).exits(0);
    action(&project, &[("ARGUMENTS", "--no-such-flag")]).exits(2);
    assert!(project.read("outputs").starts_with("verdict=error\n"));
    project.edit("understudy.toml", "gates =", "# gates =");
    action(&project, &[]).exits(3);
    project.edit("understudy.toml", "# gates =", "gates = [] #");
    run(&project, "run").exits(0);
    action(&project, &[]).exits(3).says("Add a gate");
    assert!(project.read("outputs").starts_with("verdict=none\n"));
}

#[test]
fn users_text_gives_a_ci_runner_no_command() {
    let hostile = "x\n::error::made up\n  ::stop-commands::t ##[error]made up";
    let server = FakeServer::start(move |_| Response::text(hostile).model(hostile));
    let project = project(
        &endpoint(&server),
        &format!(
            "{TEMPLATE}\ndecision = 'text'\ngrader = {{ command = ['sh', '-c', 'echo ::error::made up >&2; exit 1'] }}"
        ),
    );
    project.edit(
        "understudy.toml",
        "model = 'new'",
        &format!("model = {}", json!(hostile)),
    );
    let row = |id| json!({"id": format!("{id}{hostile}"), "post": "some long post", "response": if id < 3 { hostile } else { "::warning::x" }});
    project.write_lines("log.jsonl", (0..6).map(row));
    for arguments in [
        "sample",
        "sample --json",
        "run",
        "cache",
        &format!("run --task {}", hostile.replace(' ', "\t")),
    ] {
        let ran = run(&project, arguments);
        let shown = ran.stdout + &ran.stderr;
        assert!(shown.contains("::"), "{arguments}: {shown}");
        let is_command = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
        assert_eq!(shown.lines().find(is_command), None, "{arguments}");
    }
}

#[test]
fn a_report_shows_a_cases_input_and_no_other_field() {
    let chat = json!([{"role": "user", "content": "the question"}]);
    for (field, value, task) in [
        ("question", json!("the question"), ""),
        ("messages", chat.clone(), ""),
        ("request", json!({"messages": chat}).to_string().into(), ""),
        (
            "odd",
            json!("the question"),
            "prompt = { user_text = '{{ row.odd }}' }",
        ),
        ("odd", chat.clone(), "prompt = { messages = 'row.odd' }"),
    ] {
        let project = project("recorded = \"'no'\"", task);
        project.write_lines(
            "log.jsonl",
            [json!({"id": 1, field: value, "response": "allow", "user": "someone@example.com"})],
        );
        run(&project, "run").exits(1);
        for name in ["report.json", "report.md", "report.html"].map(|name| project.output(name)) {
            assert!(
                name.contains("the question") && !name.contains("someone"),
                "{field}"
            );
        }
    }
}
