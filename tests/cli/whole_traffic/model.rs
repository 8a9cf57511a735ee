//! The candidate is who it is said to be, today.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;

/// A model whose script also gets a number that the test can change.
fn changing(
    script: impl Fn(usize, &Value) -> Response + Send + Sync + 'static,
) -> (FakeServer, Arc<AtomicUsize>) {
    let state = Arc::new(AtomicUsize::new(0));
    let seen = state.clone();
    (
        FakeServer::start(move |request| script(seen.load(SeqCst), request)),
        state,
    )
}

/// Sound in state 0, and wrong on every third ticket after.
fn swappable() -> (FakeServer, Arc<AtomicUsize>) {
    changing(|state, request| {
        let ticket = ticket_of(request);
        Response::text(label(
            ticket + usize::from(state > 0 && ticket.is_multiple_of(3)),
        ))
    })
}

#[test]
fn the_rows_that_a_canary_wrote_are_no_evidence_for_it() {
    let logged = |ticket: usize| {
        let mut call = call(ticket);
        if ticket >= 300 {
            (call["request"]["model"], call["response"]["model"]) = (json!("new"), json!("new"));
        }
        call
    };
    // A fifth of production's rows is 3% of the log.
    let weak = missing(|ticket| ticket < 300 && ticket % 5 == 0);
    for (candidate, code) in [(weak, 1), (sound(), 0)] {
        let project = from_init((0..2000).map(logged), &candidate);
        project.edit(CONFIG, "cases = 600", "cases = 2000");
        run(&project, "run").exits(code);
    }
}

#[test]
fn a_server_that_answers_as_the_logs_model_is_production() {
    for (name, code) in [("old", 3), ("new-2026-01-01", 0), ("models/other.gguf", 0)] {
        let server =
            FakeServer::start(move |request| Response::text(label(ticket_of(request))).model(name));
        let ran = run(&from_init((0..200).map(call), &server), "run");
        assert_eq!(
            ran.exits(code).stdout.contains("compared with itself"),
            code == 3
        );
    }
}

#[test]
fn a_copy_of_the_control_or_of_the_log_is_no_candidate_but_a_changed_setting_is() {
    let production = sound();
    let project = project(&production, AGREES, (0..100).map(row));
    add_control(&project, &production);
    project.edit(
        CONFIG,
        "model = 'new'",
        "model = '${NEW_MODEL_THAT_IS_UNSET:-old}'",
    );
    run(&project, "run")
        .exits(3)
        .says("set up exactly as `old` is");
    project.edit(
        CONFIG,
        "[arms.new]\n",
        "[arms.new]\nparams = { top_k = 1 }\n",
    );
    run(&project, "run").exits(0);

    let project = super::project(&production, AGREES, (0..100).map(row));
    let endpoint = format!("url = '{}'\nmodel = 'new'", production.url());
    project.edit(CONFIG, &endpoint, "recorded = 'row.answer'");
    run(&project, "run")
        .exits(3)
        .says("set up exactly as `logged` is");
}

#[test]
fn the_spot_check_finds_another_model_behind_the_same_name() {
    let vllm = json!({"data": [{"id": "new", "owned_by": "vllm", "root": "org/new"}]});
    for models in [None, Some(vllm)] {
        let (server, state) = swappable();
        models
            .into_iter()
            .for_each(|it| server.set_page("/v1/models", it));
        let project = project(&server, AGREES, (0..200).map(row));
        run(&project, "run").exits(0);
        run(&project, "run").exits(0);
        assert_eq!(server.request_count(), 200 + 20);
        state.store(1, SeqCst);
        run(&project, "run").exits(1).complains("asked anew");
        let figures = &project.report()["tasks"]["t"]["candidates"]["new"];
        assert_eq!(figures["agreement"]["hits"], 200 - 67);
        run(&project, "run --offline").exits(1);
    }
}

#[test]
fn an_identity_that_cannot_be_confirmed_gives_no_verdict() {
    let server = Arc::new(std::sync::OnceLock::<FakeServer>::new());
    let own = Arc::downgrade(&server);
    let first = server.get_or_init(|| {
        FakeServer::start(move |request| {
            if ticket_of(request) == 99 {
                own.upgrade().unwrap().get().unwrap().hang_up_on_pages();
            }
            Response::text(label(ticket_of(request)))
        })
    });
    first.load_gguf("/models/new.gguf", 1, 4);
    run(&project(first, AGREES, (0..99).map(row)), "run").exits(0);
    run(&project(first, AGREES, (0..100).map(row)), "run")
        .exits(4)
        .complains("did not say again");
}

#[test]
fn a_proxys_cache_is_passed_by_wherever_a_new_answer_is_needed() {
    // The model is wrong from state 1 on, and from state 2 on the proxy ignores the request to pass by.
    let (proxy, state) = changing(|state, request| {
        let ticket = ticket_of(request);
        match (state, request["cache"]["no-cache"] == true) {
            (0, _) => Response::text(label(ticket)),
            (1, true) => Response::text(label(ticket + 1)),
            _ => Response::text(label(ticket)).header("x-litellm-cache-key", "abc"),
        }
    });
    for (arguments, next, code) in [
        ("run --fresh", 1, 1),
        ("run", 1, 1),
        ("run --fresh", 2, 4),
        ("run", 2, 4),
    ] {
        state.store(0, SeqCst);
        let project = project(&proxy, AGREES, (0..100).map(row));
        run(&project, "run").exits(0);
        state.store(next, SeqCst);
        run(&project, arguments).exits(code);
    }
}

#[test]
fn stored_timings_decide_no_gate() {
    let server = sound();
    let gate = "[[tasks.t.gates]]\nname = 'quick'\ncount = 'latency > 5'\nat_most = 0\n";
    let project = project(&server, &format!("{AGREES}{gate}"), (0..100).map(row));
    project.edit(CONFIG, "[arms.new]\n", "[arms.new]\nrevision = '1'\n");
    for asked in [100, 200] {
        run(&project, "run").exits(0);
        assert_eq!(server.request_count(), asked);
    }
    run(&project, "run --offline")
        .exits(2)
        .complains("without --offline");
}

#[test]
fn a_fresh_run_that_was_abandoned_long_ago_starts_over() {
    for (days, asked) in [(0, 100), (30, 60 + 100)] {
        let server = sound();
        let project = project(&server, AGREES, (0..100).map(row));
        run(&project, "run --fresh --max-requests 60").exits(4);
        let cache = rusqlite::Connection::open(project.path(".understudy/cache.sqlite")).unwrap();
        let back = days * 86_400_000_000_i64;
        for (table, column) in [
            ("answers", "stored_at"),
            ("runs", "open_since"),
            ("shelves", "fresh_since"),
        ] {
            cache
                .execute(
                    &format!("UPDATE {table} SET {column} = {column} - {back}"),
                    [],
                )
                .unwrap();
        }
        run(&project, "run --fresh").exits(0);
        assert_eq!(server.request_count(), asked);
    }
}

#[test]
fn a_logged_temperature_withholds_go_until_the_task_chooses_one() {
    let candidate = FakeServer::start(|request| {
        let ticket = ticket_of(request);
        Response::text(label(
            ticket + usize::from(request["temperature"] == 1.0 && ticket % 10 < 3),
        ))
    });
    let sampled = |ticket| logged_call(ticket, &json!({"temperature": 1}), says(label(ticket)));
    for (line, code) in [("temperature = 1", 1), ("temperature = 0", 0)] {
        let project = from_init((0..200).map(sampled), &candidate);
        run(&project, "run").exits(3).says(line);
        project.edit(CONFIG, &format!("# {line}"), line);
        run(&project, "run").exits(code);
    }
}

#[test]
fn a_canary_is_known_by_any_usual_name_of_the_field() {
    let weak = missing(|ticket| ticket < 100 && ticket % 5 == 0);
    for field in ["modelId", "deployment", "metadata"] {
        let logged = |ticket: usize| {
            let name = json!(if ticket < 100 { "old" } else { "new" });
            with(
                row(ticket),
                field,
                if field == "metadata" {
                    json!({"model": name})
                } else {
                    name
                },
            )
        };
        run(
            &project(
                &weak,
                &format!("take = 'all'\n{AGREES}"),
                (0..800).map(logged),
            ),
            "run",
        )
        .exits(1);
    }
}

#[test]
fn one_unlike_answer_in_a_small_stratum_is_followed_up() {
    let (server, state) = changing(|state, request| {
        let ticket = ticket_of(request);
        Response::text(label(ticket + usize::from(state > 0 && ticket < 10)))
    });
    let stratum = "take = 190\n[[tasks.t.strata]]\nname = 'rare'\nwhen = 'row.id < 10'\n";
    let gate = "[[tasks.t.gates]]\nname = 'g'\ncount = 'not agrees'\nat_most = 0\n";
    let project = project(&server, &format!("{stratum}{gate}"), (0..200).map(row));
    run(&project, "run").exits(0);
    state.store(1, SeqCst);
    run(&project, "run")
        .exits(1)
        .complains("6 of 25 stored answers");
}
