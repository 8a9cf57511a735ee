use serde_json::json;

use super::*;

fn kind(status: u16, error: Value) -> FaultKind {
    let body = json!({ "error": error }).to_string();
    Fault::from_reply(status, &HeaderMap::new(), &body).kind
}

fn said(status: u16, message: &str) -> FaultKind {
    kind(status, json!({ "message": message }))
}

fn coded(status: u16, code: &str) -> FaultKind {
    kind(status, json!({"message": "no", "code": code}))
}

#[test]
fn llama_cpp_errors() {
    assert_eq!(said(503, "Loading model"), FaultKind::Loading);
    assert_eq!(
        said(401, "Invalid API Key"),
        FaultKind::Fatal(FatalCause::Key)
    );
    assert_eq!(
        said(500, "Context size has been exceeded."),
        FaultKind::Crowded
    );
    assert_eq!(
        said(404, "File Not Found"),
        FaultKind::Fatal(FatalCause::Path)
    );
    assert_eq!(
        said(400, "model 'x' not found"),
        FaultKind::Fatal(FatalCause::Model)
    );
    assert_eq!(
        kind(400, json!({"type": "exceed_context_size_error"})),
        FaultKind::Ended(StopReason::TooLong)
    );
    assert_eq!(
        said(500, "Failed to parse input at pos 0: my prompt is too long"),
        FaultKind::Ended(StopReason::Malformed)
    );
    for permanent in [
        "[json.exception.parse_error.101] parse error",
        "image input is not supported",
    ] {
        assert_eq!(said(500, permanent), FaultKind::Rejected);
    }
    assert_eq!(said(400, "Unable to generate parser"), FaultKind::Rejected);
    assert_eq!(said(500, "anything else"), FaultKind::Passing);
}

#[test]
fn openai_and_azure_errors() {
    let refused = |param, code| kind(400, json!({"param": param, "code": code}));
    assert_eq!(
        refused("max_tokens", "unsupported_parameter"),
        FaultKind::Refused(RefusedField::MaxTokens)
    );
    assert_eq!(
        refused("temperature", "unsupported_value"),
        FaultKind::Refused(RefusedField::Temperature)
    );
    assert_eq!(
        said(
            400,
            "Could not finish the message because max_tokens was reached"
        ),
        FaultKind::Ended(StopReason::CutOff)
    );
    assert_eq!(
        coded(400, "context_length_exceeded"),
        FaultKind::Ended(StopReason::TooLong)
    );
    assert_eq!(
        coded(400, "content_filter"),
        FaultKind::Ended(StopReason::Declined)
    );
    assert_eq!(coded(429, "rate_limit_exceeded"), FaultKind::Throttled);
    assert_eq!(coded(503, "server_is_overloaded"), FaultKind::Throttled);
    assert_eq!(
        coded(404, "model_not_found"),
        FaultKind::Fatal(FatalCause::Model)
    );
    for code in ["insufficient_quota", "project_spend_limit_exceeded"] {
        assert_eq!(coded(429, code), FaultKind::Fatal(FatalCause::Quota));
    }
}

#[test]
fn gateway_errors() {
    assert_eq!(kind(200, json!({"code": 502})), FaultKind::Broken);
    assert_eq!(
        kind(200, json!({"code": 402})),
        FaultKind::Fatal(FatalCause::Quota)
    );
    assert_eq!(
        kind(403, json!({"metadata": {"reasons": ["violence"]}})),
        FaultKind::Ended(StopReason::Declined)
    );
    let providers =
        json!({"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}});
    assert_eq!(kind(400, providers), FaultKind::Ended(StopReason::TooLong));
    assert_eq!(
        kind(422, json!({"type": "budget_exceeded"})),
        FaultKind::Fatal(FatalCause::Quota)
    );
    assert_eq!(said(529, "Overloaded"), FaultKind::Throttled);
    assert_eq!(
        said(400, "`temperature` is deprecated for this model."),
        FaultKind::Refused(RefusedField::Temperature)
    );
}

#[test]
fn flat_and_wrapped_bodies() {
    let read =
        |status, body: Value| Fault::from_reply(status, &HeaderMap::new(), &body.to_string());
    let vllm = json!({"object": "error", "message": "This model's maximum context length is 8"});
    assert_eq!(read(400, vllm).kind, FaultKind::Ended(StopReason::TooLong));

    let gemini = |details| json!([{"error": {"message": "check your quota and billing", "details": details}}]);
    let key = json!([{"error": {"details": [{"reason": "API_KEY_INVALID"}]}}]);
    assert_eq!(read(400, key).kind, FaultKind::Fatal(FatalCause::Key));
    let limit = |id| json!([{"violations": [{"quotaId": id}]}, {"retryDelay": "36s"}]);
    let minute = read(429, gemini(limit("RequestsPerMinute")));
    assert_eq!(minute.kind, FaultKind::Throttled);
    assert_eq!(minute.wait, Some(Duration::from_secs(36)));
    assert_eq!(
        read(429, gemini(limit("RequestsPerDay"))).kind,
        FaultKind::Fatal(FatalCause::Quota)
    );
}

#[test]
fn forms_of_wait() {
    let wait = |pairs: &[(&'static str, &str)]| {
        let mut headers = HeaderMap::new();
        for (name, value) in pairs {
            headers.insert(*name, value.parse().unwrap());
        }
        Fault::from_reply(429, &headers, "").wait
    };
    let ms = |n| Some(Duration::from_millis(n));
    assert_eq!(wait(&[("retry-after", "1.5")]), ms(1500));
    assert_eq!(
        wait(&[("retry-after", "9"), ("retry-after-ms", "250")]),
        ms(250)
    );
    assert_eq!(
        wait(&[("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT")]),
        ms(0)
    );
    assert!(wait(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]) > ms(86_400_000));
    assert_eq!(wait(&[("retry-after", "NaN")]), None);
    assert_eq!(wait(&[("retry-after", "-3")]), ms(0));
}
