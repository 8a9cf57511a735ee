//! What reaches users: the three ways to install, the workflows, and the JUnit file.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Project, Ran, copy_folder};
use crate::variable;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[track_caller]
fn succeeds(command: &mut Command) -> String {
    Ran::of(command).exits(0).stdout.clone()
}

fn only_file(folder: &Path, extension: &str) -> std::path::PathBuf {
    let mut paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .find(|path| path.extension().is_some_and(|found| found == extension))
        .unwrap()
}

/// Debug builds in the tests' own build folder, so that no dependency is compiled again.
#[test]
fn every_way_of_installing_gives_a_binary_whose_demo_runs_elsewhere() {
    let place = Project::empty();
    let metadata = succeeds(
        Command::new("cargo")
            .args(["metadata", "--no-deps", "--format-version=1"])
            .current_dir(ROOT),
    );
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let building = |program: &str| {
        let mut command = Command::new(program);
        command.env(
            "CARGO_BUILD_BUILD_DIR",
            metadata["build_directory"].as_str().unwrap(),
        );
        command
            .env("CARGO_TARGET_DIR", place.path("target"))
            .current_dir(ROOT);
        command
    };
    let install = |root: &str| {
        let mut command = building("cargo");
        command
            .args(["install", "--debug", "--locked", "--root"])
            .arg(place.path(root));
        command
    };

    succeeds(install("git").args(["--git", &format!("file://{ROOT}"), "understudy-eval"]));

    succeeds(building("cargo").args(["package", "--locked", "--no-verify", "--allow-dirty"]));
    let archive = only_file(&place.path("target/package"), "crate");
    succeeds(
        Command::new("tar")
            .arg("-xzf")
            .arg(&archive)
            .current_dir(place.path("")),
    );
    succeeds(
        install("crate")
            .arg("--path")
            .arg(place.path("").join(archive.file_stem().unwrap())),
    );

    let python = variable("DELIVERY_PYTHON");
    let maturin = Path::new(&python).with_file_name("maturin");
    succeeds(
        building(maturin.to_str().unwrap())
            .args(["build", "--locked", "--out"])
            .arg(place.path("wheels")),
    );
    succeeds(
        Command::new(&python)
            .args(["-m", "venv"])
            .arg(place.path("wheel")),
    );
    let wheel = only_file(&place.path("wheels"), "whl");
    succeeds(
        Command::new(place.path("wheel/bin/pip"))
            .args(["install", "--no-index"])
            .arg(wheel),
    );

    for root in ["git", "crate", "wheel"] {
        let mut demo = Command::new(place.path(root).join("bin/understudy"));
        Ran::of(demo.arg("demo").current_dir(place.path(root)))
            .exits(0)
            .says("NO-GO")
            .says("61.2%");
    }
}

#[test]
fn actionlint_passes_the_workflows_and_the_use_of_the_action() {
    let repository = Project::empty();
    copy_folder(
        &Path::new(ROOT).join(".github"),
        &repository.path(".github"),
    );
    let read = |name: &str| std::fs::read_to_string(Path::new(ROOT).join(name)).unwrap();
    // As a local action, its inputs are checked too.
    repository.write("action.yml", read("action.yml"));
    repository.write(
        ".github/workflows/example.yml",
        read("examples/ci/github.yml"),
    );
    repository.edit(
        ".github/workflows/example.yml",
        "OWNER/understudy@v0.1.0",
        "./",
    );
    succeeds(
        Command::new("git")
            .args(["init", "-q"])
            .current_dir(repository.path("")),
    );
    let lint = || Ran::of(Command::new(variable("ACTIONLINT")).current_dir(repository.path("")));
    lint().exits(0);
    repository.edit(".github/workflows/example.yml", "sample:", "sampel:");
    lint().exits(1).says("sampel");
}

#[test]
fn a_junit_reader_sees_a_test_per_gate() {
    let config = r#"
        log.paths = ["log.jsonl"]
        arms.new.recorded = "row.new"
        compare.candidates = ["new"]
        [tasks.t]
        logged = "row.old"
        gates = [
            { name = "passes", count = "not valid", at_most = 0 },
            { name = "fails <b> & \"]]>\u001b[31m\u0000\uffff", count = "not agrees", at_most = 0 },
            { name = "open", rate = "not valid", at_most = 0.001 },
            { name = "only a figure", rate = "agrees" },
        ]"#;
    let project = Project::new(config, (0..40).map(|_| json!({"old": "a", "new": "b"})));
    project.run(&["run"]).exits(1);
    let reader = "import json, sys, junitparser\n\
                  cases = [case for suite in junitparser.JUnitXml.fromfile(sys.argv[1]) for case in suite]\n\
                  print(json.dumps([[case.name, [type(r).__name__ for r in case.result]] for case in cases]))";
    let seen = succeeds(
        Command::new(variable("DELIVERY_PYTHON"))
            .args(["-c", reader])
            .arg(project.path("reports/understudy/junit.xml")),
    );
    let hostile = "fails <b> & \"]]>\\u{1b}[31m\\u{0}\u{fffd}";
    assert_eq!(
        serde_json::from_str::<Value>(&seen).unwrap(),
        json!([["passes", []], [hostile, ["Failure"]], ["open", ["Error"]]])
    );
}
