//! One model's answers are never taken for another's.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use serde_json::json;

use super::trial::{ONE_CANDIDATE, Trial, allow, arm, counting, post_number};
use crate::support::{FakeServer, Response};

#[test]
fn a_second_run_asks_nothing_and_keeps_the_timings() {
    let server = FakeServer::start(|_| allow());
    let trial = Trial::against(&server, 5, "revision = '1'");
    trial.run("run").exits(0);
    let first = trial.answer("1");
    trial.point_at(
        &server,
        "revision = '1'\ntimeout = 9\nconcurrency = 1\nheaders = { X-Api-Key = \"rotated\" }",
    );
    trial.run("run").exits(0).complains("5 from the cache");
    assert_eq!(server.request_count(), 5);
    assert_eq!(
        trial.answer("1")["usage"]["latency"],
        first["usage"]["latency"]
    );
}

#[test]
fn whatever_could_change_an_answer_changes_the_key() {
    let server = FakeServer::start(|_| allow());
    let trial = Trial::with_posts(1);
    let changes = [
        "",
        "headers = { X-Route = \"canary\" }",
        "revision = \"2\"",
        "params = { max_tokens = 32 }",
        "params = { x = { z = 1, a = 2 } }",
        "params = { x = { a = 2, z = 1 } }",
    ];
    for (earlier, keys) in changes.into_iter().enumerate() {
        trial.point_at(&server, keys);
        trial.run("report").exits(2);
        trial.run("run").exits(0);
        assert_eq!(server.request_count(), earlier + 1, "{keys}");
    }
    let other = FakeServer::start(|_| Response::text("escalate"));
    trial.point_at(&other, "");
    trial.run("run").exits(1);
}

#[test]
fn another_gguf_behind_the_same_port_and_alias_is_asked_anew() {
    let server = FakeServer::start(|_| allow().model("prod"));
    let trial = Trial::against(&server, 3, "");
    for (path, size, asked) in [
        ("q8.gguf", 143, 3),
        ("q8.gguf", 90, 6),
        ("tuned.gguf", 90, 9),
        ("q8.gguf", 143, 9),
    ] {
        server.load_gguf(path, size, 1);
        trial.run("run").exits(0);
        assert_eq!(server.request_count(), asked);
    }
    assert!(!trial.markdown().contains("cannot prove"));
}

#[test]
fn a_local_file_replaced_by_one_of_the_same_size_is_another_model() {
    let server = FakeServer::start(|_| allow());
    let trial = Trial::against(&server, 1, "");
    server.load_gguf(trial.path("model.gguf").to_str().unwrap(), 7, 1);
    for (weights, asked) in [("weights", 1), ("weights", 1), ("tuned!!", 2)] {
        trial.write("model.gguf", weights);
        trial.run("run").exits(0);
        assert_eq!(server.request_count(), asked);
    }
}

#[test]
fn vllm_and_ollama_identify_their_models_too() {
    let vllm = |server: &FakeServer, weights: &str| {
        let model = json!({"id": "new", "owned_by": "vllm", "root": weights});
        server.set_page("/v1/models", json!({"data": [model]}));
    };
    let ollama = |server: &FakeServer, weights: &str| {
        server.set_page(
            "/v1/models",
            json!({"data": [{"id": "new:latest", "owned_by": "library"}]}),
        );
        server.set_page(
            "/api/tags",
            json!({"models": [{"name": "new:latest", "digest": weights}]}),
        );
    };
    // vLLM names no quantization, so its stored answer is asked again.
    for (load, again) in [vllm, ollama].into_iter().zip([1, 0]) {
        let server = FakeServer::start(|_| allow());
        let trial = Trial::against(&server, 1, "");
        for (weights, asked) in [("a", 1), ("a", 1 + again), ("b", 2 + again)] {
            load(&server, weights);
            trial.run("run").exits(0);
            assert_eq!(server.request_count(), asked);
        }
    }
}

#[test]
fn a_swap_in_mid_run_is_caught_and_leaves_nothing_stale() {
    for breaks_a_connection in [false, true] {
        let own: Arc<OnceLock<std::sync::Weak<FakeServer>>> = Arc::default();
        let swapped = Arc::new(AtomicBool::new(false));
        let (handle, is_swapped) = (own.clone(), swapped.clone());
        let server = Arc::new(counting(move |n, _| {
            if n == 4 {
                handle
                    .get()
                    .unwrap()
                    .upgrade()
                    .unwrap()
                    .load_gguf("b.gguf", 2, 1);
                is_swapped.store(true, SeqCst);
                if breaks_a_connection {
                    return Response::hang_up();
                }
            }
            if is_swapped.load(SeqCst) {
                Response::text("escalate")
            } else {
                allow()
            }
        }));
        own.set(Arc::downgrade(&server)).unwrap();
        server.load_gguf("a.gguf", 1, 1);
        let trial = Trial::against(&server, 10, "");
        trial
            .run("run")
            .exits(4)
            .complains("from a.gguf (1 bytes) to b.gguf (2 bytes)");

        server.load_gguf("a.gguf", 1, 1);
        swapped.store(false, SeqCst);
        trial.run("run").exits(0);
    }
}

#[test]
fn a_swap_that_shows_only_in_the_replies_is_caught() {
    let server = counting(|n, _| match n {
        0..4 => allow().model("a"),
        _ => Response::text("escalate").model("b"),
    });
    let trial = Trial::against(&server, 20, "concurrency = 1");
    trial.run("run").exits(4).complains("from `a` to `b`");
    trial.run("run").exits(1);
    assert!(
        trial
            .answers()
            .iter()
            .all(|answer| answer["served_by"] == "b")
    );
}

#[test]
fn a_gateways_fallback_is_a_failed_case() {
    let server = FakeServer::start(|request| match post_number(request) {
        3 => Response::text("escalate").model("backup"),
        4 => Response::text("escalate").header("x-litellm-attempted-fallbacks", "1"),
        _ => allow().header("x-litellm-attempted-fallbacks", "0"),
    });
    let trial = Trial::against(&server, 6, "concurrency = 1\nrevision = '1'");
    trial.run("run").exits(3);
    assert_eq!(trial.figures()["failed"], 2);
    trial.run("run").exits(3);
    assert_eq!(server.request_count(), 8);
}

#[test]
fn a_candidate_that_is_served_by_the_production_model_is_never_go() {
    for proves_its_model in [true, false] {
        let server = FakeServer::start(|_| allow().model("prod"));
        if proves_its_model {
            server.load_gguf("27b.gguf", 27, 1);
        }
        let trial = Trial::with_posts(40);
        let control = "control = { arm = \"prod\", random = 40 }";
        trial.configure(
            &(arm("new", &server, "") + &arm("prod", &server, "") + ONE_CANDIDATE + control),
            "",
        );
        trial.run("run").exits(3);
    }
}

#[test]
fn a_fresh_run_resumes_and_the_next_one_starts_over() {
    let server = FakeServer::start(|_| allow());
    let trial = Trial::against(&server, 10, "");
    for (arguments, code, asked) in [
        ("run", 0, 10),
        ("run --fresh --max-requests 6", 4, 16),
        ("run --fresh --max-requests 6", 0, 20),
        ("run --fresh", 0, 30),
    ] {
        trial.run(arguments).exits(code);
        assert_eq!(server.request_count(), asked, "{arguments}");
    }
}

#[test]
fn offline_uses_the_last_models_answers_and_fails_the_rest() {
    let server = counting(|n, _| {
        if n < 4 {
            Response::text("escalate")
        } else {
            allow()
        }
    });
    let trial = Trial::against(&server, 4, "");
    trial
        .run("run --offline")
        .exits(4)
        .complains("not in the cache");
    server.load_gguf("a.gguf", 1, 1);
    trial.run("run").exits(1);
    server.load_gguf("b.gguf", 2, 1);
    trial.run("run --max-requests 3").exits(4);
    server.stop();
    trial.point_at(&server, "api_key_env = \"UNDERSTUDY_TEST_NOT_SET\"");
    trial.run("run --offline").exits(3);
    assert_eq!(trial.figures()["failed"], 1);
}

#[test]
fn runs_may_share_a_cache() {
    let server = FakeServer::start(|_| allow());
    let trial = Trial::against(&server, 200, "");
    std::thread::scope(|scope| {
        for out in ["a", "b", "c"] {
            let trial = &trial;
            scope.spawn(move || {
                trial
                    .run(&format!("run --cache shared.db --out {out}"))
                    .exits(0);
            });
        }
    });
    trial
        .run("run --cache shared.db")
        .exits(0)
        .complains("200 from the cache");
}

#[test]
fn a_file_that_is_no_cache_of_this_release_is_left_alone() {
    let server = FakeServer::start(|_| allow());
    let trial = Trial::against(&server, 1, "");
    let open = |name| rusqlite::Connection::open(trial.path(name)).unwrap();
    trial.run("run --cache newer.db").exits(0);
    open("newer.db")
        .pragma_update(None, "user_version", 2)
        .unwrap();
    open("other.db")
        .execute("CREATE TABLE orders (id)", [])
        .unwrap();
    for (file, cause) in [
        ("newer.db", "format 2"),
        ("other.db", "another program"),
        ("log.jsonl", "not a database"),
    ] {
        let before = std::fs::read(trial.path(file)).unwrap();
        trial
            .run(&format!("run --cache {file}"))
            .exits(2)
            .complains(cause);
        assert_eq!(std::fs::read(trial.path(file)).unwrap(), before);
    }
}

#[test]
fn the_cache_command_lists_and_prunes() {
    let server = FakeServer::start(|_| allow());
    server.load_gguf("small.gguf", 1, 1);
    let trial = Trial::with_posts(3);
    let compare = "[compare]\ncandidates = [\"new\", \"old\"]";
    trial.configure(
        &(arm("new", &server, "") + &arm("old", &server, "") + compare),
        "",
    );
    trial.run("cache").exits(0).says("no stored answers");
    trial.run("run").exits(0);
    trial
        .run("cache")
        .exits(0)
        .says("small.gguf")
        .says("6 answers");
    trial.run("cache prune").exits(2);
    trial
        .run("cache prune --arm odl")
        .exits(2)
        .complains("`old`");
    trial
        .run("cache prune --older-than 1")
        .exits(0)
        .says("0 answers");
    trial
        .run("cache prune --arm old")
        .exits(0)
        .says("3 answers");
    trial.run("run").exits(0);
    assert_eq!(server.request_count(), 9);
    trial
        .run("cache prune --older-than 0")
        .exits(0)
        .says("6 answers");
}
