//! The race's order, its early stop and its cancellations, and what it makes of failures.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::stable::{NEVER, judge, judged_path, path_of, race, thinker, verdict};
use crate::support::{FakeServer, Project, Response, assert_near, last_message, wait_until};

fn answer(project: &Project) -> Value {
    project.run(&["run"]).exits(0);
    project.output_lines("answers.jsonl").remove(0)
}

fn paths_asked(thinker: &FakeServer) -> Vec<usize> {
    thinker.requests().iter().map(path_of).collect()
}

#[test]
fn a_greedy_answer_that_clears_the_bar_is_the_only_path() {
    let (thinker, judge) = (thinker(&[0]), judge(&[0.8]));
    let answer = answer(&race(&thinker, &judge, ""));
    assert_eq!(answer["text"], "path 0");
    assert_eq!(answer["confidence"], 0.8);
    assert_eq!(answer["usage"]["calls"], 2);
    assert_eq!(answer["usage"]["prompt_tokens"], 10 + 30);
    assert_eq!(paths_asked(&thinker), [0]);
    assert_eq!(thinker.requests()[0]["temperature"], 0);
    let asked = judge.received().remove(0);
    assert_eq!(asked.path, "/v1/systemone");
    let state = json!({"problem": "What is 17*23?", "path": "path 0"});
    assert_eq!(asked.body["state"], state);
    assert_eq!(asked.body["questions"]["is_correct"]["type"], "noul");
}

#[test]
fn the_first_path_to_clear_the_bar_wins_and_the_rest_are_cancelled() {
    let (started, judged) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let count = judged.clone();
    let thinker = FakeServer::start(move |request| {
        let path = path_of(request);
        started.fetch_add(1, SeqCst);
        let reply = Response::text(format!("path {path}"));
        match path {
            0 => {}
            3 => wait_until(|| started.load(SeqCst) == 8),
            5 => wait_until(|| judged.load(SeqCst) == 2),
            _ => return reply.after_ms(NEVER),
        }
        reply
    });
    let judge = FakeServer::start(move |request| {
        count.fetch_add(1, SeqCst);
        verdict([0.5, 1.0, 1.0, 0.79, 1.0, 0.85, 1.0, 1.0][judged_path(request)])
    });
    let answer = answer(&race(&thinker, &judge, ""));
    assert_eq!(answer["text"], "path 5");
    assert_eq!(answer["confidence"], 0.85);
    let order: Vec<usize> = judge.requests().iter().map(judged_path).collect();
    assert_eq!(order, [0, 3, 5]);
    let requests = thinker.received();
    assert!(judge.received()[0].at < requests[1].at);
    for sampled in &requests[1..] {
        assert_eq!(sampled.body["temperature"], 0.8);
        assert_eq!(sampled.body["stream"], true);
    }
    wait_until(|| thinker.abandoned() == 5);
    let steps = answer["steps"].as_array().unwrap();
    assert_eq!(steps.iter().filter(|s| s["cancelled"] == true).count(), 5);
    assert_eq!(answer["usage"]["calls"], 8 + 3);
}

#[test]
fn with_no_path_over_the_bar_the_best_finished_one_wins() {
    let thinker = FakeServer::start(|request| {
        let path = path_of(request);
        let reply = Response::text(format!("path {path}"));
        match path {
            0 => reply.finish("length"),
            1 => reply.tokens(10, 16),
            4 => Response::text("<think>path 4</think>"),
            _ => reply,
        }
    });
    let judge = judge(&[1.0, 1.0, 0.6, 0.4, 1.0]);
    let answer = answer(&race(&thinker, &judge, "paths = 5"));
    assert_eq!(answer["text"], "path 2");
    assert_eq!(judge.request_count(), 2);
}

#[test]
fn a_race_without_a_finished_path_is_invalid() {
    let thinker = FakeServer::start(|_| Response::text("path").finish("length"));
    let judge = judge(&[]);
    let project = race(&thinker, &judge, "paths = 3");
    assert!(answer(&project)["confidence"].is_null());
    let figures = &project.report()["tasks"]["triage"]["candidates"]["pipe"];
    assert_eq!(figures["invalid_reasons"], json!({"cut off": 1}));
}

#[test]
fn best_of_n_runs_every_path_in_turn() {
    let (thinker, judge) = (thinker(&[5; 5]), judge(&[1.0, 0.9, 0.95, 0.1, 0.95]));
    let keys = "paths = 4\nparallel = false\nanchor = false";
    assert_eq!(answer(&race(&thinker, &judge, keys))["text"], "path 2");
    assert_eq!(paths_asked(&thinker), [1, 2, 3, 4]);
    assert_eq!(thinker.most_at_once(), 1);
}

#[test]
fn stop_false_never_stops_and_scores_above_one_rank_as_given() {
    let (thinker, judge) = (thinker(&[0; 3]), judge(&[1.2, 1.5, 0.2]));
    let project = race(&thinker, &judge, "paths = 3\nstop = false");
    let answer = answer(&project);
    assert_eq!(answer["text"], "path 1");
    assert_eq!(answer["confidence"], 1.0);
    assert_eq!(judge.request_count(), 3);
    assert!(project.output("report.md").contains("outside 0 to 1"));
}

#[test]
fn a_rerun_repeats_the_winner_without_a_request() {
    let judged = Arc::new(AtomicUsize::new(0));
    let count = judged.clone();
    let thinker = FakeServer::start(move |request| {
        let path = path_of(request);
        if path == 1 {
            wait_until(|| judged.load(SeqCst) == 3);
        }
        Response::text(format!("path {path}")).after_ms(if path == 1 { 300 } else { 0 })
    });
    let judge = FakeServer::start(move |request| {
        count.fetch_add(1, SeqCst);
        verdict([0.1, 0.99, 0.2, 0.9][judged_path(request)])
    });
    let project = race(&thinker, &judge, "paths = 4\nstop = false");
    assert_eq!(answer(&project)["text"], "path 1");
    // Path 3 was judged before path 1, so with a bar it is the one that would have won.
    project.edit("understudy.toml", "stop = false", "stop = 0.8");
    project.run(&["report"]).exits(2).complains("replay");
    let first = answer(&project);
    assert_eq!(first["text"], "path 3");
    assert_eq!(answer(&project), first);
    assert_eq!((thinker.request_count(), judge.request_count()), (4, 4));
}

#[test]
fn paths_are_stored_apart_where_the_server_takes_no_seed() {
    let count = AtomicUsize::new(0);
    let thinker =
        FakeServer::start(move |_| Response::text(format!("path {}", count.fetch_add(1, SeqCst))));
    let judge = judge(&[0.1, 0.2, 0.3, 0.4]);
    let project = race(&thinker, &judge, "paths = 4");
    project.edit("understudy.toml", "concurrency = 8", "omit = [\"seed\"]");
    assert_eq!(answer(&project)["text"], "path 3");
    assert!(thinker.requests().iter().all(|r| r.get("seed").is_none()));
}

#[test]
fn a_path_that_fails_leaves_the_others_to_race() {
    let thinker = FakeServer::start(|request| match path_of(request) {
        0 | 1 => Response::status(400, "no such luck"),
        path => Response::text(format!("path {path}")),
    });
    let project = race(&thinker, &judge(&[]), "paths = 2");
    let judge = judge(&[0.0, 0.0, 0.3]);
    project.run(&["run"]).exits(4);
    let project = race(&thinker, &judge, "paths = 3");
    assert_eq!(answer(&project)["text"], "path 2");
    assert!(project.output("report.md").contains("no such luck"));
}

#[test]
fn a_replay_takes_no_unjudged_answer_and_stores_no_unreadable_score() {
    let is_broken = Arc::new(AtomicBool::new(true));
    let broken = is_broken.clone();
    let judge = FakeServer::start(move |_| match broken.load(SeqCst) {
        true => Response::json(200, json!({"answers": {}})),
        false => verdict(0.9),
    });
    let thinker = thinker(&[0; 2]);
    let project = race(&thinker, &judge, "paths = 2");
    project
        .run(&["run"])
        .exits(4)
        .complains("`judge`: no number");
    is_broken.store(false, SeqCst);
    assert_eq!(answer(&project)["confidence"], 0.9);
    assert_eq!(thinker.request_count(), 2);
}

#[test]
fn a_judge_that_is_down_abandons_a_replay() {
    let (thinker, judge) = (thinker(&[0]), judge(&[0.9]));
    let project = race(&thinker, &judge, "");
    judge.stop();
    let ran = project.run(&["run"]);
    ran.exits(4)
        .complains("`judge`")
        .complains("cannot be reached");
}

#[test]
fn offline_a_race_that_lacks_a_path_has_no_answer() {
    let (thinker, judge) = (thinker(&[0; 2]), judge(&[0.1, 0.2]));
    let project = race(&thinker, &judge, "paths = 2");
    answer(&project);
    project.run(&["run", "--offline"]).exits(0);
    project.edit("understudy.toml", "paths = 2", "paths = 3");
    let ran = project.run(&["run", "--offline"]);
    ran.exits(4).complains("not in the cache");
}

#[test]
fn a_chat_judge_is_scored_by_its_log_probabilities() {
    let judge = FakeServer::start(|request| {
        let yes: f64 = if last_message(request).contains("path 1") {
            0.72
        } else {
            0.2
        };
        let token = |token, chance: f64| json!({"token": token, "logprob": chance.ln()});
        let mut first = token("Yes", yes);
        first["top_logprobs"] = json!([token("Yes", yes), token("No", 0.8 - yes), token("I", 0.2)]);
        let logprobs = json!({"content": [first]});
        let reply = Response::text("Yes").finish("length");
        reply.edit(|completion| completion["choices"][0]["logprobs"] = logprobs)
    });
    let thinker = thinker(&[0; 2]);
    let project = race(&thinker, &judge, "paths = 2");
    project.edit("understudy.toml", "api = \"systemone\"", "");
    let answer = answer(&project);
    assert_eq!(answer["text"], "path 1");
    assert_near(&answer["confidence"], 0.9, 1e-9);
    assert_eq!(judge.requests()[0]["logprobs"], true);
}

#[test]
fn a_chat_judge_without_log_probabilities_is_refused() {
    let (thinker, judge) = (thinker(&[0]), FakeServer::start(|_| Response::text("Yes")));
    let project = race(&thinker, &judge, "");
    project.edit("understudy.toml", "api = \"systemone\"", "");
    project
        .run(&["run"])
        .exits(2)
        .complains("log-probabilities");
}
