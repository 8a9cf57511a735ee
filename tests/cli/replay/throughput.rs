//! What is sent when, and to which replica.

use std::time::Duration;

use serde_json::json;

use super::trial::{ONE_CANDIDATE, Trial, allow};
use crate::support::{FakeServer, last_message};

fn replicas(servers: &[&FakeServer], keys: &str) -> String {
    let urls: Vec<String> = servers.iter().map(|server| server.url()).collect();
    format!("[arms.new]\nurl = {urls:?}\nmodel = \"new\"\n{keys}\n{ONE_CANDIDATE}")
}

#[test]
fn concurrency_is_the_servers_slots_unless_it_is_set() {
    for (keys, expected) in [("", 6), ("concurrency = 2", 2)] {
        let server = FakeServer::start(|_| allow().after_ms(100));
        server.load_gguf("a.gguf", 1, 6);
        Trial::against(&server, 4 * expected, keys)
            .run("run")
            .exits(0);
        assert_eq!(server.most_at_once(), expected);
    }
}

#[test]
fn prompts_go_out_by_prefix_and_identical_ones_once() {
    let server = FakeServer::start(|_| allow().after_ms(5));
    let posts = ["tea 2", "ale 1", "tea 1", "ale 2"]
        .into_iter()
        .cycle()
        .take(100);
    let trial = Trial::with_rows(
        posts
            .zip(1..)
            .map(|(post, id)| json!({"id": id, "post": post, "response": "allow"})),
    );
    trial.point_at(&server, "concurrency = 1");
    trial.run("run --fresh").exits(0);
    let requests = server.requests();
    assert_eq!(
        requests.iter().map(last_message).collect::<Vec<_>>(),
        ["ale 1", "ale 2", "tea 1", "tea 2"]
    );
    assert_eq!(trial.figures()["agreement"]["hits"], 100);
}

#[test]
fn replicas_share_the_work_and_one_may_be_down() {
    let servers = [(); 3].map(|()| FakeServer::start(|_| allow().after_ms(20)));
    servers
        .iter()
        .for_each(|server| server.load_gguf("a.gguf", 1, 2));
    let [down, a, b] = &servers;
    down.stop();
    let trial = Trial::with_posts(40);
    trial.configure(&replicas(&[down, a, b], "retries = 3"), "");
    trial.run("run").exits(0).complains("does not answer");
    assert_eq!(a.request_count() + b.request_count(), 40);
    assert!(a.request_count() >= 10 && b.request_count() >= 10);
    assert!(a.most_at_once() <= 2 && b.most_at_once() <= 2);
}

#[test]
fn replicas_of_different_models_are_refused() {
    let [a, b] = [(); 2].map(|()| FakeServer::start(|_| allow()));
    a.load_gguf("q8.gguf", 8, 1);
    b.load_gguf("q4.gguf", 4, 1);
    let trial = Trial::with_posts(2);
    trial.configure(&replicas(&[&a, &b], ""), "");
    trial.run("run").exits(2).complains("the replicas differ");
}

#[test]
fn rate_limits_space_the_requests() {
    // Each allows a burst of 10 requests, and the other 10 over a second. A request is over 30 tokens.
    for limit in ["requests_per_minute = 600", "tokens_per_minute = 18000"] {
        let server = FakeServer::start(|_| allow());
        let began = std::time::Instant::now();
        Trial::against(&server, 20, limit).run("run").exits(0);
        assert!(
            server.received()[19].at - began >= Duration::from_secs(1),
            "{limit}"
        );
    }
}

#[test]
fn reproducible_turns_off_concurrency_and_the_prompt_cache() {
    let server = FakeServer::start(|_| allow().after_ms(5));
    let trial = Trial::against(&server, 8, "concurrency = 8");
    trial.run("run --reproducible").exits(0);
    assert_eq!(server.most_at_once(), 1);
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request["cache_prompt"] == false)
    );
    trial.run("run").exits(0);
    assert_eq!(server.request_count(), 16);
}

#[test]
fn the_servers_own_timings_are_recorded() {
    let timings = json!({"cache_n": 6, "prompt_n": 4, "prompt_ms": 500.0, "predicted_ms": 250.0});
    let server =
        FakeServer::start(move |_| allow().edit(|reply| reply["timings"] = timings.clone()));
    let trial = Trial::against(&server, 1, "");
    trial.run("run").exits(0);
    let usage = &trial.answer("1")["usage"];
    assert_eq!(usage["prefill_tokens"], 4);
    assert_eq!(usage["prefill_seconds"], 0.5);
    assert_eq!(usage["decode_seconds"], 0.25);
    // Of its 5 tokens, 4 came from decoding.
    assert_eq!(trial.figures()["usage"]["decode_speed"], 16.0);
    assert_eq!(trial.figures()["usage"]["prefill_speed"], 8.0);
    assert!(trial.markdown().contains("decode tokens/s"));
}

#[test]
fn the_speed_up_is_the_logged_median_over_the_candidates() {
    let server = FakeServer::start(|_| allow());
    let trial = Trial::with_rows([json!({"id": 1, "post": "", "response": "allow", "seconds": 3})]);
    trial.configure(&replicas(&[&server], ""), "latency = \"row.seconds\"");
    trial.run("run").exits(0);
    let latency = trial.answer("1")["usage"]["latency"].as_f64().unwrap();
    assert_eq!(trial.figures()["usage"]["speed_up"], 3.0 / latency);
}
