//! A fault is never held against the model.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::trial::{Trial, allow, counting, post_number};
use crate::support::{FakeServer, Response, wait_until};

fn passing_faults() -> Vec<Response> {
    let wrong = || Response::text("a fault's text");
    vec![
        Response::hang_up(),
        wrong().cut_at(0.8),
        wrong().after_ms(60_000),
        wrong().finish("error"),
        Response::status(429, "slow down"),
        Response::status(429, "slow down").header("retry-after-ms", "20"),
        Response::status(500, "oops"),
        Response::status(500, "Context size has been exceeded."),
        Response::status(503, "Loading model"),
        Response::status(529, "Overloaded"),
        Response::raw(502, "<html><h1>Bad Gateway</h1></html>"),
        Response::raw(200, "<html>Please wait</html>"),
        Response::raw(200, ""),
        Response::json(
            200,
            json!({"error": {"code": 502, "message": "provider down"}}),
        ),
        Response::json(200, json!({"choices": []})),
    ]
}

fn without_timings(mut report: Value) -> Value {
    report["run"].take();
    report["tasks"]["triage"]["candidates"]["new"]["usage"].take();
    report
}

#[test]
fn faults_in_30_percent_of_replies_leave_no_trace() {
    const POSTS: usize = 150;
    let answer = |post: usize| match post % 10 {
        0 => Response::text("escalate"),
        1 => Response::text("all").finish("length"),
        _ => allow(),
    };
    let keys = "concurrency = 16\ntimeout = 2";
    let clean = FakeServer::start(move |request| answer(post_number(request)));
    let trial = Trial::against(&clean, POSTS, keys);
    trial.run("run").exits(1);
    let expected = without_timings(trial.report());

    // Each post has its own generator, so which replies are faulty does not depend on the order of arrival.
    let generators = Mutex::new(HashMap::new());
    let injected = AtomicUsize::new(0);
    let faulty = FakeServer::start(move |request| {
        let post = post_number(request);
        let mut generators = generators.lock().unwrap();
        let generator = generators
            .entry(post)
            .or_insert_with(|| ChaCha8Rng::seed_from_u64(post as u64));
        if !generator.random_bool(0.3) {
            return answer(post);
        }
        let mut faults = passing_faults();
        faults.swap_remove(injected.fetch_add(1, SeqCst) % faults.len())
    });
    trial.point_at(&faulty, keys);
    trial.run("run").exits(1);
    assert!(faulty.request_count() > POSTS + 3 * passing_faults().len());
    assert_eq!(without_timings(trial.report()), expected);
}

#[test]
fn retry_after_is_waited_out_and_is_no_latency() {
    let server = counting(|n, _| match n {
        0 => Response::status(429, "slow down").header("Retry-After", "1"),
        _ => allow(),
    });
    let trial = Trial::against(&server, 3, "concurrency = 1");
    trial.run("run").exits(0);
    let received = server.received();
    assert!(received[1].at - received[0].at >= Duration::from_secs(1));
    assert!(trial.answer("1")["usage"]["latency"].as_f64().unwrap() < 1.0);
}

#[test]
fn what_no_retry_can_mend_ends_the_run_within_a_few_requests() {
    let coded =
        |status, code| Response::json(status, json!({"error": {"message": "no", "code": code}}));
    for (response, advice) in [
        (Response::status(401, "Invalid API Key"), "`api_key_env`"),
        (coded(429, "insufficient_quota"), "add credit"),
        (coded(404, "model_not_found"), "correct `model`"),
        (Response::status(404, "File Not Found"), "correct `url`"),
        (
            Response::status(429, "no").header("Retry-After", "86400"),
            "a wait of 86400 s",
        ),
    ] {
        let server = FakeServer::start(move |_| response.clone());
        Trial::against(&server, 100, "concurrency = 4")
            .run("run")
            .exits(4)
            .complains(advice);
        assert!(
            server.request_count() <= 4,
            "{advice}: {}",
            server.request_count()
        );
    }
}

#[test]
fn a_server_that_stops_for_good_ends_the_run_and_is_asked_only_the_rest() {
    for dead in [
        Response::hang_up(),
        Response::status(500, "oops"),
        Response::raw(502, "<html>"),
    ] {
        let answers_left = std::sync::Arc::new(AtomicUsize::new(5));
        let left = answers_left.clone();
        let server = FakeServer::start(move |_| {
            match left.fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1)) {
                Ok(_) => allow(),
                Err(_) => dead.clone(),
            }
        });
        let trial = Trial::against(&server, 20, "retries = 1");
        trial
            .run("run")
            .exits(4)
            .complains("the same command resumes");

        answers_left.store(usize::MAX, SeqCst);
        let before = server.request_count();
        trial.run("run").exits(0).complains("5 from the cache");
        assert_eq!(server.request_count() - before, 15);
    }
}

#[test]
fn a_server_that_hangs_ends_the_run() {
    let server = FakeServer::start(|_| allow().after_ms(60_000));
    let trial = Trial::against(&server, 500, "timeout = 0.3\nretries = 2");
    trial.run("run").exits(4).complains("raise `timeout`");
    assert!(server.request_count() < 20);
}

#[test]
fn a_server_that_is_down_gives_no_verdict_even_from_the_cache() {
    let server = FakeServer::start(|_| allow());
    let trial = Trial::against(&server, 3, "retries = 1");
    trial.run("run").exits(0);
    server.stop();
    trial.run("run").exits(4).complains("cannot be reached");
}

#[test]
fn a_restart_in_mid_run_is_waited_out() {
    let server = FakeServer::start(|_| allow().after_ms(10));
    server.load_gguf("a.gguf", 100, 2);
    let trial = Trial::against(&server, 40, "");
    std::thread::scope(|scope| {
        let run = scope.spawn(|| trial.run("run"));
        wait_until(|| server.request_count() >= 5);
        server.stop();
        std::thread::sleep(Duration::from_millis(300));
        server.restart();
        run.join().unwrap().exits(0);
    });
}

#[test]
fn a_case_that_always_fails_is_failed_and_asked_again() {
    for (poison, attempts) in [
        (Response::status(500, "oops"), 3),
        (Response::status(500, "image input is not supported"), 1),
        (Response::status(400, "no"), 1),
    ] {
        let server = FakeServer::start(move |request| match post_number(request) {
            7 | 9 => poison.clone(),
            _ => allow(),
        });
        let trial = Trial::against(&server, 20, "retries = 2\nrevision = '1'");
        trial.run("run").exits(3).complains("2 failed");
        assert_eq!(trial.figures()["failed"], 2);
        assert_eq!(trial.figures()["invalid"]["hits"], 0);
        assert_eq!(server.request_count(), 18 + 2 * attempts);
        trial.run("run").exits(3);
        assert_eq!(server.request_count(), 18 + 4 * attempts);
    }
}

#[test]
fn an_arm_without_any_answer_gives_no_verdict() {
    let server = FakeServer::start(|_| Response::status(500, "oops"));
    Trial::against(&server, 2, "retries = 1")
        .run("run")
        .exits(4)
        .complains("HTTP 500: oops");
}

#[test]
fn a_shared_context_that_overflows_lowers_the_concurrency() {
    let running = AtomicUsize::new(0);
    let server = FakeServer::start(move |_| {
        let others = running.fetch_add(1, SeqCst);
        std::thread::sleep(Duration::from_millis(10));
        let crowded = running.fetch_sub(1, SeqCst) > 1 || others > 0;
        match crowded {
            true => Response::status(500, "Context size has been exceeded."),
            false => allow(),
        }
    });
    Trial::against(&server, 30, "concurrency = 4")
        .run("run")
        .exits(0);
    assert!(server.request_count() < 50, "{}", server.request_count());
}

#[test]
fn limits_stop_cleanly_and_the_same_command_goes_on() {
    // Each answer is 10 tokens in and 5 out, and so costs 0.2.
    let price = "price = { input = 10000, output = 20000 }";
    for limit in ["--max-requests 7", "--max-cost 1.5"] {
        let server = FakeServer::start(|_| allow().after_ms(5));
        let trial = Trial::against(&server, 20, price);
        for sent in [7, 14] {
            trial.run(&format!("run {limit}")).exits(4).complains(limit);
            assert_eq!(server.request_count(), sent);
        }
        trial.run(&format!("run {limit}")).exits(0);
        assert_eq!(server.request_count(), 20);
    }
}

#[test]
fn a_cost_limit_needs_a_price() {
    let server = FakeServer::start(|_| allow());
    Trial::against(&server, 2, "")
        .run("run --max-cost 1")
        .exits(2)
        .complains("`price`");
    assert_eq!(server.request_count(), 0);
}

#[test]
fn a_wait_for_a_request_without_a_token_limit_is_explained() {
    let server = FakeServer::start(|_| Response::text("allow").after_ms(60_000));
    let trial = Trial::against(&server, 1, "timeout = 3\nretries = 0");
    let limited = trial.run("run");
    limited.exits(4).complains("0 of 1 answered");
    assert!(!limited.stderr.contains("max_tokens"), "{}", limited.stderr);
    trial.edit("understudy.toml", "max_tokens = 16", "");
    trial
        .run("run")
        .exits(4)
        .complains("set the task's `default_max_tokens`");
}
