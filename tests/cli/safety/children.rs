//! Builders, graders, log commands and servers: bounded in time and size, and ended with us.

use rustix::process::Signal;

use super::{Running, TEMPLATE, allowing, endpoint, project, recorded, run};
use crate::support::{FakeServer, Project, wait_until};

const ONE_REQUEST: &str = r#"echo '[{"role": "user", "content": "hi"}]'"#;
/// Starts a process of its own, names it in a file, and waits.
const LINGERS: &str = "sleep 600 & echo $! > pid.new; mv pid.new pid; wait";

fn with_builder(server: &FakeServer, timeout: u32) -> Project {
    let prompt = format!("prompt = {{ command = ['sh', 'child.sh'], timeout = {timeout} }}");
    project(&endpoint(server), &prompt)
}

fn has_ended(project: &Project) -> bool {
    let mut ps = std::process::Command::new("ps");
    let listed = ps
        .args(["-o", "stat=", "-p", project.read("pid").trim()])
        .output()
        .unwrap();
    // A process whose parent is gone stays listed where no init process collects it.
    listed.stdout.is_empty() || listed.stdout.trim_ascii().starts_with(b"Z")
}

#[test]
fn a_builder_that_hangs_or_floods_gets_a_clear_error() {
    let server = allowing();
    let all = format!("while read row; do {ONE_REQUEST}; done");
    for (script, timeout, complaint) in [
        (
            LINGERS,
            1,
            "after writing 0 of 6 lines: it took more than its `timeout` of 1 s",
        ),
        (
            &format!("{all}; sleep 600"),
            1,
            "after writing 6 of 6 lines: it took more than its `timeout`",
        ),
        (
            &format!("{all}; exec >&-; sleep 600"),
            1,
            "did not exit within its `timeout`",
        ),
        ("while :; do printf x; sleep 0.1; done", 1, "its `timeout`"),
        ("yes ''", 1, "its `timeout`"),
        ("cat /dev/zero", 600, "more than the limit of 64 MB"),
        (
            "yes 'a warning' | head -n 100000 >&2; echo 'the cause' >&2; exit 1",
            600,
            "the cause",
        ),
    ] {
        let project = with_builder(&server, timeout);
        let ran = run(project.write("child.sh", script), "run");
        assert!(ran.exits(2).complains(complaint).stderr.len() < 10_000);
        wait_until(|| script != LINGERS || has_ended(&project));
    }
    assert_eq!(server.request_count(), 0);
}

#[test]
fn a_builder_that_is_slow_but_steady_or_leaves_a_helper_behind_works() {
    let server = allowing();
    let project = with_builder(&server, 4);
    let script = format!(
        "sleep 600 & echo $! > pid; echo ready >&2; while read row; do sleep 0.8; {ONE_REQUEST}; done"
    );
    run(project.write("child.sh", script), "run")
        .exits(0)
        .complains("sh: ready");
    wait_until(|| has_ended(&project));
}

#[test]
fn a_helper_in_a_session_of_its_own_does_not_hold_up_a_builder_that_is_done() {
    let server = allowing();
    let project = with_builder(&server, 30);
    // The helper holds the builder's output open until the test's folder is gone.
    let helper = "['sh', '-c', 'while test -e child.sh; do sleep 0.2; done']";
    let script = format!(
        "python3 -c \"import subprocess; subprocess.Popen({helper}, start_new_session=True)\"
         while read row; do {ONE_REQUEST}; done"
    );
    run(project.write("child.sh", script), "run").exits(0);
}

#[test]
fn a_log_command_that_stalls_and_a_grader_that_floods_are_stopped() {
    let project = recorded();
    project.edit(
        "understudy.toml",
        "paths = [\"log.jsonl\"]",
        "command = ['sh', 'child.sh']\ntimeout = 1",
    );
    run(project.write("child.sh", "cat log.jsonl; sleep 600"), "run")
        .exits(2)
        .complains("may not be the whole log: it took more than its `timeout` of 1 s");
    // What a command started may write on after the command itself has gone.
    run(
        project.write("child.sh", "(sleep 0.2; cat log.jsonl) &"),
        "run",
    )
    .complains("from 6 rows");

    let project = super::project(
        "recorded = 'row.response'",
        "take = 1\ngrader = { command = ['cat', '/dev/zero'] }",
    );
    run(&project, "run").complains("more than the limit of 64 MB");
}

#[test]
fn a_childs_complaint_about_a_row_is_hidden_by_redact() {
    let server = allowing();
    let builder = project(
        &endpoint(&server),
        "prompt = { command = ['sh', 'child.sh'] }",
    );
    let log = recorded();
    log.edit(
        "understudy.toml",
        "paths = [\"log.jsonl\"]",
        "command = ['sh', 'child.sh']",
    );
    for project in [builder, log] {
        project.write("child.sh", "cat log.jsonl >&2; exit 1");
        let ran = run(&project, "run --redact");
        assert!(
            !ran.exits(2)
                .complains("hidden by --redact")
                .stderr
                .contains("private post")
        );
        assert!(project.output("messages.log").contains("private post 5"));
    }
}

#[test]
fn every_kind_of_child_ends_when_we_do() {
    let (server, absent) = (allowing(), allowing());
    absent.stop();
    let child = "command = ['sh', 'child.sh']";
    // A shell starts a background job with SIGINT ignored, so that one cannot be relied on here.
    for signal in [Signal::TERM, Signal::KILL] {
        let log = recorded();
        log.edit("understudy.toml", "paths = [\"log.jsonl\"]", child);
        for project in [
            log,
            project(&endpoint(&server), &format!("prompt = {{ {child} }}")),
            project(
                "recorded = 'row.response'",
                &format!("take = 1\ngrader = {{ {child} }}"),
            ),
            project(
                &format!("{}\nstart = ['sh', 'child.sh']", endpoint(&absent)),
                TEMPLATE,
            ),
        ] {
            let running = Running::start(project.write("child.sh", LINGERS), "run");
            wait_until(|| project.path("pid").exists());
            assert!(!has_ended(&project));
            running.end_with(signal);
            wait_until(|| has_ended(&project));
        }
    }
}
