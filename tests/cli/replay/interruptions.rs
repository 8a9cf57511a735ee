//! However a run ends, the same command asks only for what is missing.

use std::collections::HashSet;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustix::process::{Pid, Signal, kill_process};

use super::trial::{Trial, allow, counting, post_number};
use crate::support::{FakeServer, Ran, Response, wait_until};

pub fn begin(trial: &Trial, arguments: &str) -> Child {
    let mut command = trial.command(arguments);
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

pub fn end(mut run: Child, signal: Signal) -> Option<i32> {
    kill_process(Pid::from_child(&run), signal).unwrap();
    run.wait().unwrap().code()
}

/// The posts whose answers are in the cache, read from a copy so that recovery is left to the run.
fn stored_posts(trial: &Trial) -> HashSet<usize> {
    let copy = tempfile::tempdir().unwrap();
    for name in ["cache.sqlite", "cache.sqlite-wal"] {
        let _ = std::fs::copy(trial.path(".understudy").join(name), copy.path().join(name));
    }
    let database = rusqlite::Connection::open(copy.path().join("cache.sqlite")).unwrap();
    let Ok(mut query) = database.prepare("SELECT reply ->> 'reasoning' FROM answers") else {
        return HashSet::new();
    };
    let posts = query.query_map([], |row| row.get::<_, String>(0)).unwrap();
    posts.map(|post| post.unwrap().parse().unwrap()).collect()
}

#[test]
fn fifty_kills_lose_no_stored_answer_and_repeat_only_what_was_in_flight() {
    const POSTS: usize = 600;
    const CONCURRENCY: usize = 4;
    let server = FakeServer::start(|request| {
        let post = post_number(request).to_string();
        Response::message(serde_json::json!({"content": "allow", "reasoning": post})).after_ms(3)
    });
    let trial = Trial::against(&server, POSTS, &format!("concurrency = {CONCURRENCY}"));
    trial.run("sample").exits(0);
    trial.run("prompts").exits(0);
    let mut generator = ChaCha8Rng::seed_from_u64(9);
    let mut stored = HashSet::new();
    for _ in 0..50 {
        let before = server.request_count();
        let mut run = begin(&trial, "replay");
        // With no request to wait for, the kill falls in the start-up.
        let requests = generator.random_range(0..8);
        wait_until(|| {
            server.request_count() >= before + requests || run.try_wait().unwrap().is_some()
        });
        std::thread::sleep(Duration::from_micros(generator.random_range(0..4000)));
        let _ = run.kill();
        run.wait().unwrap();
        // No request of this run may be counted as the next one's.
        server.restart();

        let asked: Vec<usize> = server.requests()[before..]
            .iter()
            .map(post_number)
            .collect();
        assert!(
            asked.iter().all(|post| !stored.contains(post)),
            "a stored answer was asked again"
        );
        let now = stored_posts(&trial);
        assert!(now.is_superset(&stored), "a stored answer was lost");
        assert!(asked.iter().filter(|post| !now.contains(post)).count() <= CONCURRENCY);
        stored = now;
    }
    assert!(
        stored.len() > 20,
        "the runs were killed before they did anything"
    );
    let before = server.request_count();
    trial.run("run").exits(0);
    assert_eq!(server.request_count() - before, POSTS - stored.len());
}

#[test]
fn ctrl_c_and_sigterm_exit_130_and_resume() {
    for signal in [Signal::INT, Signal::TERM] {
        let server = counting(|n, _| allow().after_ms(if n == 5 { 60_000 } else { 0 }));
        let trial = Trial::against(&server, 20, "concurrency = 1");
        let run = begin(&trial, "run");
        wait_until(|| server.request_count() == 6);
        assert_eq!(end(run, signal), Some(130));
        trial.run("run").exits(0).complains("5 from the cache");
        assert_eq!(server.request_count(), 21);
    }
}

/// A limit on file size makes writes fail as a full disk does.
#[test]
fn a_full_disk_exits_4_and_resumes() {
    let server = FakeServer::start(|_| {
        Response::message(serde_json::json!({"content": "allow", "reasoning": "x".repeat(20_000)}))
    });
    let trial = Trial::against(&server, 40, "concurrency = 1");
    let mut limited = Command::new("sh");
    let script = r#"trap '' XFSZ; ulimit -f 500; exec "$0" run"#;
    limited
        .args(["-c", script, env!("CARGO_BIN_EXE_understudy")])
        .current_dir(trial.path(""));
    Ran::of(&mut limited).exits(4).complains("free some space");
    assert!((2..40).contains(&server.request_count()));
    trial.run("run").exits(0);
    assert!(server.request_count() <= 42, "{}", server.request_count());
}
