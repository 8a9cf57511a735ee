//! Endpoints of each API, their faults and their cost.

use super::*;
use crate::support::assert_near;

fn against(server: &FakeServer, api: &str, rows: impl IntoIterator<Item = Value>) -> Project {
    let project = Project::empty();
    init(
        project.write_lines("log.jsonl", rows),
        server,
        &format!("log.jsonl --api {api}"),
    )
    .exits(0);
    project
}

fn set(project: &Project, lines: &str) {
    project.edit(CONFIG, "[arms.new]\n", &format!("[arms.new]\n{lines}\n"));
}

#[test]
fn each_api_gets_its_own_route_key_and_cache_and_counts_cached_input() {
    for (api, path) in [
        ("responses", "/v1/responses"),
        ("anthropic", "/v1/messages"),
    ] {
        let server = sound(api);
        let project = against(&server, api, calls(200));
        set(
            &project,
            "api_key_env = 'KEY'\nprice = { input = 10, cached_input = 1, output = 100 }",
        );
        Ran::of(
            project
                .command(&["run"])
                .env("KEY", "made-up-key-1234567890"),
        )
        .exits(0);
        let first = server.received().remove(0);
        assert_eq!(
            (&*first.path, &first.body["store"]),
            (path, &json!((api == "responses").then_some(false)))
        );
        assert_eq!(first.headers.contains_key("x-api-key"), api == "anthropic");
        assert_eq!(
            first.headers.contains_key("anthropic-version"),
            api == "anthropic"
        );
        assert_near(
            &figures(&project)["usage"]["cost"],
            200.0 * (10.0 * 10.0 + 90.0 + 5.0 * 100.0) / 1e6,
            1e-9,
        );
        run(&project, "run --offline").exits(0);
        run(
            project.edit(CONFIG, &format!("api = \"{api}\""), ""),
            "run --offline",
        )
        .exits(4);
    }
}

#[test]
fn each_api_can_be_a_control_a_stage_of_a_cascade_and_a_judge() {
    for api in APIS {
        let (inner, weak) = (sound(api), FakeServer::start(|_| Response::text("unsure")));
        let project = against(&weak, "openai", calls(200));
        let arms = format!(
            "[arms.inner]\nurl = '{}'\nmodel = 'inner'\napi = '{api}'\n[arms.both]\ncascade = {{ first = 'new', accept = \"text != 'unsure'\", then = 'inner' }}\n\
             [compare]\ncontrol = {{ arm = 'inner' }}",
            inner.url()
        );
        run(
            project
                .edit(CONFIG, "[compare]", &arms)
                .edit(CONFIG, "[\"new\"]", "['both']"),
            "run",
        )
        .exits(0);
        assert_eq!(inner.request_count(), 200 + 40);

        let judge = FakeServer::start(move |request| {
            reply(
                api,
                request,
                r#"{"reason": "It is.", "verdict": "correct"}"#,
                None,
            )
        });
        let task = "truth = 'row.old'\ngrader = { judge = 'judge' }\ngates = []";
        let config = format!(
            "[log]\npaths = ['log.jsonl']\n[arms.new]\nrecorded = 'row.new'\n[arms.judge]\nurl = '{}'\nmodel = 'j'\napi = '{api}'\n[compare]\ncandidates = ['new']\n[tasks.t]\nlogged = 'row.old'\n{task}",
            judge.url()
        );
        let project = Project::new(
            &config,
            (0..3).map(|id| json!({"id": id, "old": "a", "new": "b"})),
        );
        run(&project, "run").exits(0);
        assert_eq!(figures(&project)["accuracy"]["candidate"]["hits"], 3);
    }
}

#[test]
fn overload_is_retried_and_a_limit_that_we_made_up_is_no_fault_of_the_model() {
    let count = std::sync::atomic::AtomicUsize::new(0);
    let server = FakeServer::start(move |request| {
        match (
            count.fetch_add(1, std::sync::atomic::Ordering::SeqCst),
            ticket_in(request),
        ) {
            (0, _) => Response::json(
                529,
                json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
            ),
            (1, _) => Response::raw(
                200,
                "event: error\ndata: {\"type\": \"error\", \"error\": {\"type\": \"overloaded_error\"}}\n\n",
            ),
            (_, 7) => Response::json(
                200,
                json!({"role": "assistant", "content": [], "stop_reason": "max_tokens"}),
            ),
            (_, ticket) => reply("anthropic", request, label(ticket), None),
        }
    });
    let project = against(&server, "anthropic", calls(12));
    run(project.edit(CONFIG, "default_max_tokens = 512", ""), "run")
        .exits(3)
        .complains("default_max_tokens");
    assert_eq!(
        [
            &figures(&project)["failed"],
            &figures(&project)["agreement"]["hits"]
        ],
        [1, 11]
    );
}

#[test]
fn one_requests_error_does_not_end_the_run() {
    let group = "litellm.BadRequestError: tool not found. Received Model Group=new";
    for (error, failed, invalid) in [
        (
            Response::json(404, json!({"error": "the template wants other ids"})),
            3,
            0,
        ),
        (Response::status(400, group), 3, 0),
        (
            Response::json(
                400,
                json!({"error": {"code": "tool_use_failed", "message": "Failed to call a function."}}),
            ),
            0,
            3,
        ),
        (
            Response::status(500, "Failed to parse input at pos 4: <tool"),
            0,
            3,
        ),
    ] {
        let server = FakeServer::start(move |it| {
            if ticket_in(it) < 3 {
                error.clone()
            } else {
                Response::text(label(ticket_in(it)))
            }
        });
        let project = against(&server, "openai", calls(12));
        run(&project, "run");
        assert_eq!(
            [
                &figures(&project)["failed"],
                &figures(&project)["invalid"]["hits"]
            ],
            [failed, invalid]
        );
    }
}

#[test]
fn a_parameter_that_the_server_refuses_is_left_out_and_named() {
    let both = Response::status(
        400,
        "`temperature` and `top_p` cannot both be specified for this model.",
    );
    let none = Response::status(
        404,
        "No endpoints found that can handle the requested parameters.",
    );
    for (field, refusal) in [("top_p", both), ("temperature", none)] {
        let server = FakeServer::start(move |it| {
            if it.get(field).is_some() {
                refusal.clone()
            } else {
                Response::text(label(ticket_in(it)))
            }
        });
        let rows =
            (0..200).map(|ticket| logged_call(ticket, &json!({"top_p": 0.9}), says(label(ticket))));
        let project = against(&server, "openai", rows);
        run(&project, "run")
            .exits(0)
            .complains(&format!("refused `{field}`"));
    }
}

#[test]
fn ollama_gets_its_limit_in_the_form_that_it_obeys() {
    let server = sound("openai");
    server.set_page("/v1/models", json!({"data": [{"id": "new:latest"}]}));
    server.set_page(
        "/api/tags",
        json!({"models": [{"name": "new:latest", "digest": "a"}]}),
    );
    let rows = [logged_call(
        0,
        &json!({"max_completion_tokens": 9}),
        says("keep"),
    )];
    run(&against(&server, "openai", rows), "run");
    assert_eq!(server.requests()[0]["max_tokens"], 9);
}

#[test]
fn hidden_reasoning_counts_toward_the_limit_on_cost() {
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 1012});
    let server =
        FakeServer::start(move |_| Response::text("keep").edit(|it| it["usage"] = usage.clone()));
    let project = against(&server, "openai", calls(100));
    set(&project, "price = { input = 0, output = 10 }");
    run(&project, "run --max-cost 0.05").exits(4);
    assert_eq!(server.request_count(), 4);
}

#[test]
fn an_answers_file_may_hold_tool_calls_and_usage() {
    let call = json!({"name": "f", "arguments": "{}"});
    let config = "[log]\npaths = ['log.jsonl']\nid = 'row.id'\n[arms.new]\nanswers = 'a.jsonl'\n[compare]\ncandidates = ['new']\n[tasks.t]\nlogged = 'row.said'\ngates = []";
    let project = Project::new(
        config,
        [json!({"id": 1, "said": {"role": "assistant", "tool_calls": [{"function": call}]}})],
    );
    project.write_lines(
        "a.jsonl",
        [json!({"id": 1, "tool_calls": [call], "usage": {"prompt_tokens": 7, "latency": 2}})],
    );
    run(&project, "run").exits(0);
    let found = figures(&project);
    assert_eq!(
        [
            &found["agreement"]["hits"],
            &found["usage"]["prompt_tokens"]
        ],
        [1, 7]
    );
}
