//! Nothing is dropped in silence.

use serde_json::json;

use super::trial::{ONE_CANDIDATE, Trial, allow, arm, post_number};
use crate::support::{FakeServer, Response};

fn refusal(param: &str, code: &str) -> Response {
    Response::json(
        400,
        json!({"error": {"message": "no", "param": param, "code": code}}),
    )
}

#[test]
fn a_reasoning_model_gets_the_fields_it_takes_and_the_report_says_so() {
    let server = FakeServer::start(|request| {
        match (request.get("max_tokens"), request.get("temperature")) {
            (Some(_), _) => refusal("max_tokens", "unsupported_parameter"),
            (_, Some(_)) => refusal("temperature", "unsupported_value"),
            _ => allow(),
        }
    });
    let trial = Trial::against(&server, 10, "concurrency = 1\nrevision = '1'");
    for _fresh_then_stored in 0..2 {
        trial.run("run").exits(0).complains("refused `temperature`");
        assert!(trial.markdown().contains("sampled at the server"));
        assert_eq!(server.request_count(), 12);
    }
    assert_eq!(server.requests()[11]["max_completion_tokens"], 16);
}

#[test]
fn a_refused_schema_is_dropped_only_by_the_user() {
    let server = FakeServer::start(|request| match request.get("response_format") {
        Some(_) => Response::status(400, "Invalid schema for response_format 'answer'"),
        None => Response::text("{}"),
    });
    let trial =
        Trial::with_rows((1..=100).map(|id| json!({"id": id, "post": id, "response": "{}"})));
    trial.write("schema.json", r#"{"type": "object"}"#);
    let configure = |keys| {
        trial.configure(
            &(arm("new", &server, keys) + ONE_CANDIDATE),
            "schema = \"schema.json\"",
        )
    };
    configure("");
    trial
        .run("run")
        .exits(4)
        .complains("omit = [\"response_format\"]");
    assert!(server.request_count() < 30);
    configure("omit = [\"response_format\"]");
    trial.run("run").exits(0);
    assert!(trial.markdown().contains("left out of each request"));
}

#[test]
fn cut_off_declined_and_too_long_are_invalid_answers_and_are_stored() {
    let server = FakeServer::start(|request| match post_number(request) {
        1 => Response::text("allow").finish("length"),
        2 => Response::status(
            400,
            "Could not finish the message because max_tokens was reached",
        ),
        3 => Response::message(json!({"content": null, "refusal": "I cannot."})),
        4 => refusal("prompt", "content_filter"),
        5 => refusal("messages", "context_length_exceeded"),
        6 => Response::message(json!({"content": "allow", "reasoning_content": "escalate?"})),
        _ => Response::text("<think>escalate?</think>allow"),
    });
    let trial = Trial::against(&server, 7, "revision = '1'");
    for _fresh_then_stored in 0..2 {
        trial.run("run").exits(1);
        let reasons = json!({"cut off": 2, "declined": 2, "too long for the context": 1});
        assert_eq!(trial.figures()["invalid_reasons"], reasons);
        assert_eq!(trial.figures()["agreement"]["hits"], 2);
        assert_eq!(server.request_count(), 7);
    }
}

#[test]
fn a_context_that_no_prompt_fits_gets_a_hint() {
    let server = FakeServer::start(|_| refusal("messages", "context_length_exceeded"));
    let trial = Trial::against(&server, 3, "");
    trial.run("run").exits(1).complains("raise the context");
    assert!(trial.markdown().contains("raise the context"));
}

#[test]
fn a_prompt_that_the_server_cut_is_invalid_and_another_tokenizer_is_not() {
    let (logged, counted) = ([7900, 3000, 500], [2050, 2400, 410]);
    let server = FakeServer::start(move |request| allow().tokens(counted[post_number(request)], 1));
    let row = |n: usize| json!({"id": n, "post": format!("post {n}"), "response": "allow", "tokens": logged[n]});
    let trial = Trial::with_rows((0..3).map(row));
    let tables = arm("new", &server, "") + ONE_CANDIDATE;
    trial.configure(&tables, "prompt_tokens = \"row.tokens\"");
    trial.run("run").exits(1).complains("cut long prompts");
    assert_eq!(
        trial.figures()["invalid_reasons"],
        json!({"too long for the context": 1})
    );

    // The log's counts say nothing about another prompt.
    let own_prompt = "[tasks.triage.arms.new]\nprompt = { user_text = \"post {{ row.id }}\" }";
    trial.configure(&(tables + own_prompt), "prompt_tokens = \"row.tokens\"");
    trial.run("run").exits(0);
}

#[test]
fn tools_that_the_server_drops_are_noted() {
    let server = FakeServer::start(|_| allow());
    server.set_page(
        "/props",
        json!({"model_path": "a.gguf", "chat_template_caps": {"supports_tools": false}}),
    );
    let trial = Trial::against(&server, 1, "params = { tools = [{ type = \"function\" }] }");
    trial.run("run").exits(0);
    assert!(trial.markdown().contains("knows no tools"));
}

#[test]
fn a_reply_that_ends_inside_an_emoji_is_kept() {
    let body = r#"{"choices": [{"message": {"content": "hi \ud83d"}, "finish_reason": "stop"}]}"#;
    let server = FakeServer::start(move |_| Response::raw(200, body));
    let trial = Trial::against(&server, 1, "");
    trial.run("run").exits(1);
    assert_eq!(trial.answer("1")["text"], "hi \u{fffd}");
}
