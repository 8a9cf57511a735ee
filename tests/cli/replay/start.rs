//! Servers that an arm starts. The command stands in for one: while its mark is there, and its
//! process lives, the fake server listens.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rustix::process::{Pid, Signal, test_kill_process};

use super::interruptions::{begin, end};
use super::trial::{Trial, allow, arm};
use crate::support::{FakeServer, Response, wait_until};

const SCRIPT: &str = r#"
trap 'echo "stop $1" >> events; rm loaded; exit' TERM
echo "start $1" >> events
echo $$ > pid
echo "$1" > loading && mv loading loaded
while :; do sleep 1 & wait; done
"#;

fn start(model: &str) -> String {
    format!("start = [\"sh\", \"server.sh\", \"{model}\"]")
}

/// Does `work` while the server follows the script's mark.
fn with_managed(server: &FakeServer, trial: &Trial, work: impl FnOnce() + Send) {
    trial.write("server.sh", SCRIPT);
    server.stop();
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut current = None;
            wait_until(|| {
                let loaded = std::fs::read_to_string(trial.path("loaded")).ok();
                if loaded != current {
                    server.stop();
                    if let Some(model) = &loaded {
                        server.load_gguf(model.trim(), 1, 2);
                        server.restart();
                    }
                    current = loaded;
                }
                is_done.load(SeqCst)
            });
        });
        let worked = scope.spawn(work).join();
        is_done.store(true, SeqCst);
        worked.unwrap();
    });
}

#[test]
fn quantizations_on_one_port_are_one_run() {
    let server = FakeServer::start(|_| allow());
    let trial = Trial::with_posts(5);
    let arms = arm("q8", &server, &start("q8")) + &arm("q4", &server, &start("q4"));
    trial.configure(&(arms + "[compare]\ncandidates = [\"q8\", \"q4\"]"), "");
    with_managed(&server, &trial, || {
        trial.run("run").exits(0);
    });
    assert_eq!(
        trial.read("events"),
        "start q8\nstop q8\nstart q4\nstop q4\n"
    );
    for answer in trial.answers() {
        assert!(
            answer["served_by"]
                .as_str()
                .unwrap()
                .starts_with(answer["arm"].as_str().unwrap())
        );
    }
}

#[test]
fn the_server_is_stopped_on_an_error() {
    let server = FakeServer::start(|_| Response::status(401, "Invalid API Key"));
    let trial = Trial::against(&server, 5, &start("a"));
    with_managed(&server, &trial, || {
        trial.run("run").exits(4);
    });
    assert_eq!(trial.read("events"), "start a\nstop a\n");
}

#[test]
fn the_server_is_stopped_on_an_interrupt_and_after_a_kill() {
    for signal in [Signal::INT, Signal::KILL] {
        let server = FakeServer::start(|_| allow().after_ms(60_000));
        let trial = Trial::against(&server, 5, &start("a"));
        with_managed(&server, &trial, || {
            let run = begin(&trial, "run");
            wait_until(|| server.request_count() > 0);
            if end(run, signal) == Some(130) {
                let pid = Pid::from_raw(trial.read("pid").trim().parse().unwrap()).unwrap();
                assert!(test_kill_process(pid).is_err(), "it outlived the run");
            }
            wait_until(|| trial.read("events") == "start a\nstop a\n");
        });
    }
}

#[test]
fn a_command_that_fails_is_quoted() {
    let server = FakeServer::start(|_| allow());
    server.stop();
    let trial = Trial::against(
        &server,
        1,
        r#"start = ["sh", "-c", "echo out of memory >&2; exit 7"]"#,
    );
    trial.run("run").exits(4).complains("out of memory");
    trial.point_at(&server, r#"start = ["./no-such-server"]"#);
    trial.run("run").exits(2).complains("no-such-server");
}

#[test]
fn a_server_that_already_has_the_port_does_not_answer_for_the_arm() {
    let server = FakeServer::start(|_| allow());
    Trial::against(&server, 1, &start("a"))
        .run("run")
        .exits(4)
        .complains("already at");
    assert_eq!(server.request_count(), 0);
}
