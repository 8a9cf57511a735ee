//! Small synthetic records in each layout. The extra suite reads the loggers' real exports.

use super::*;

fn chat() -> Value {
    json!([{"role": "system", "content": "Sort."}, {"role": "user", "content": "Hi"}])
}

fn request() -> Value {
    json!({"model": "big", "messages": chat(), "max_tokens": 9})
}

fn completion() -> Value {
    json!({
        "id": "c1", "created": 1_800_000_000, "model": "big-0718",
        "choices": [{"message": {"role": "assistant", "content": "yes", "tool_calls": null}}],
        "usage": {"prompt_tokens": 12, "completion_tokens": 1},
    })
}

fn attributes(plain: Value) -> Value {
    let pair = |(key, value): (&String, &Value)| match value {
        Value::Number(whole) => json!({"key": key, "value": {"intValue": whole.to_string()}}),
        text => json!({"key": key, "value": {"stringValue": text}}),
    };
    plain.as_object().unwrap().iter().map(pair).collect()
}

fn span(id: &str, plain: Value) -> Value {
    let span = json!({
        "traceId": "AA", "spanId": id, "startTimeUnixNano": "1800000000000000000",
        "attributes": attributes(plain),
    });
    json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
}

fn chat_span(content: Value) -> Value {
    let mut plain = json!({
        "gen_ai.operation.name": "chat", "gen_ai.request.model": "big",
        "gen_ai.request.max_tokens": 9, "gen_ai.usage.input_tokens": 12,
    });
    plain
        .as_object_mut()
        .unwrap()
        .extend(content.as_object().unwrap().clone());
    span("01", plain)
}

fn event(name: &str, at: u64, body: Value) -> Value {
    let record = json!({
        "traceId": "aa", "spanId": "01", "eventName": name, "observedTimeUnixNano": at,
        "body": {"kvlistValue": {"values": body}},
    });
    json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]})
}

fn otel_examples() -> [Vec<Value>; 4] {
    let parts = |role, text| {
        json!([{"role": role, "parts": [{"type": "text", "content": text}]}]).to_string()
    };
    let content = |text| attributes(json!({"content": text}));
    let choice = json!([{"key": "message", "value": {"kvlistValue": {"values": content("yes")}}}]);
    [
        vec![chat_span(json!({
            "gen_ai.system_instructions": r#"[{"type": "text", "content": "Sort."}]"#,
            "gen_ai.input.messages": parts("user", "Hi"),
            "gen_ai.output.messages": parts("assistant", "yes"),
        }))],
        vec![chat_span(json!({
            "gen_ai.prompt.1.role": "user", "gen_ai.prompt.1.content": "Hi",
            "gen_ai.prompt.0.role": "system", "gen_ai.prompt.0.content": "Sort.",
            "gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": "yes",
        }))],
        vec![
            event("gen_ai.user.message", 2, content("Hi")),
            chat_span(json!({})),
            span("02", json!({"session.id": "s"})),
            event("gen_ai.system.message", 1, content("Sort.")),
            event("gen_ai.choice", 3, choice),
        ],
        vec![span(
            "01",
            json!({
                "openinference.span.kind": "LLM", "llm.token_count.prompt": 12,
                "input.value": request().to_string(), "output.value": completion().to_string(),
            }),
        )],
    ]
}

fn openai_examples() -> [Vec<Value>; 4] {
    let output = json!([{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "yes"}]}]);
    [
        vec![json!({"asked": request(), "got": completion().to_string()})],
        vec![json!([request(), completion(), {"row": 1}])],
        vec![
            json!({"custom_id": "a", "response": {"status_code": 200, "body": completion()}}),
            json!({"custom_id": "a", "url": "/v1/chat/completions", "body": request()}),
        ],
        vec![json!({
            "request": {"model": "big", "instructions": "Sort.", "input": "Hi", "max_output_tokens": 9},
            "response": {"created_at": 1_800_000_000, "output": output, "usage": {"input_tokens": 12}},
        })],
    ]
}

/// One and the same call, at 08:00 UTC on 15 January 2027.
pub fn examples() -> Vec<(Preset, Vec<Value>)> {
    let message = |kind, text| json!({"lc": 1, "kwargs": {"type": kind, "content": text}});
    let single = [
        (
            Preset::Litellm,
            json!({
                "request_id": "r", "call_type": "acompletion", "startTime": "2027-01-15 08:00:00", "model": "big",
                "messages": "{}", "proxy_server_request": request().to_string(), "response": completion(),
            }),
        ),
        (
            Preset::Langfuse,
            json!({
                "type": "GENERATION", "trace_id": "t", "start_time": "2027-01-15 08:00:00.000000",
                "provided_model_name": "big", "model_parameters": r#"{"max_tokens": "9", "store": "true"}"#,
                "input": chat().to_string(), "output": "yes", "usage_details": r#"{"input": 2, "input_cached": 10}"#,
            }),
        ),
        (
            Preset::Langsmith,
            json!({
                "run_type": "llm", "start_time": "2027-01-15T08:00:00", "prompt_tokens": 12,
                "inputs": {"messages": [[message("system", "Sort."), message("human", "Hi")]]},
                "outputs": {"generations": [[{"message": message("ai", "yes")}]]},
                "extra": {"invocation_params": {"_type": "chat", "max_tokens": 9}, "metadata": {"ls_model_name": "big"}},
            }),
        ),
        (
            Preset::Llm,
            json!({
                "id": "1", "conversation_id": "c", "conversation_name": "Hi", "model": "big",
                "datetime_utc": "2027-01-15T08:00:00+00:00", "system": "Sort.", "prompt": "Hi",
                "options_json": {"max_tokens": 9}, "response": "yes", "input_tokens": 12,
            }),
        ),
    ];
    let mut all: Vec<_> = single.map(|(preset, record)| (preset, vec![record])).into();
    all.extend(openai_examples().map(|records| (Preset::Openai, records)));
    all.extend(otel_examples().map(|records| (Preset::Otel, records)));
    all
}

fn rows(preset: Preset, records: &[Value]) -> Vec<Seen> {
    let scanned = read(lines(records), &Selection::WHOLE, |reader| {
        reader.presets = Vec::from_iter(Some(preset))
    });
    scanned.unwrap().0
}

fn reasons(preset: Preset, records: &[Value]) -> Vec<Option<&'static str>> {
    rows(preset, records)
        .iter()
        .map(|row| row.left_out)
        .collect()
}

#[test]
fn every_layout_gives_the_same_standard_row() {
    for (preset, records) in examples() {
        assert_eq!(recognise(&records[0]), Some(preset));
        let [row] = &rows(preset, &records)[..] else {
            panic!("not one row from {records:?}");
        };
        let fields = ["request", "response", "prompt_tokens", "time"].map(|key| &row.whole[key]);
        assert_eq!(
            json!(fields),
            json!([request(), "yes", 12, 1.8e9]),
            "{records:?}"
        );
        assert_eq!(row.left_out, None);
    }
}

#[test]
fn a_batch_is_joined_by_id_and_its_failures_are_left_out() {
    let input = |id, text| json!({"custom_id": id, "body": {"messages": [{"role": "user", "content": text}]}});
    let output =
        |id| json!({"custom_id": id, "response": {"status_code": 200, "body": completion()}});
    let records = [
        output("d"),
        json!({"custom_id": "b", "response": null, "error": {"message": "expired"}}),
        output("c"),
        output("a"),
        input("a", "one"),
        input("b", "two"),
        input("d", "three"),
        input("d", "four"),
    ];
    let expected = [
        None,
        Some("failed call"),
        Some("batch output without its input"),
        Some("custom_id used twice"),
    ];
    assert_eq!(reasons(Preset::Openai, &records), expected);
}

#[test]
fn content_that_a_logger_lost_is_never_replayed() {
    let cut = [Some("cut by the logger")];
    let span = chat_span(json!({"gen_ai.input.messages": r#"[{"role": "user", "parts": [{"ty"#}));
    assert_eq!(reasons(Preset::Otel, &[span]), cut);
    let span = chat_span(json!({
        "gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "a".repeat(512), "gen_ai.usage.input_tokens": 900,
    }));
    assert_eq!(reasons(Preset::Otel, &[span]), cut);
    let spend = |messages| json!({"call_type": "completion", "startTime": 1, "messages": messages});
    let image = json!([{"role": "user", "content": "[base64_data truncated: 2MB]"}]);
    assert_eq!(reasons(Preset::Litellm, &[spend(image)]), cut);
    assert_eq!(
        reasons(Preset::Litellm, &[spend(json!({}))]),
        [Some("no logged prompt")]
    );
    let later_turn = json!({"conversation_id": "c", "datetime_utc": 1, "conversation_name": "Hi", "prompt": "Yes"});
    assert_eq!(
        reasons(Preset::Llm, &[later_turn]),
        [Some("earlier turns not logged")]
    );
}

#[test]
fn the_wrong_preset_names_the_right_one() {
    let log = lines(&[chat_span(json!({}))]);
    let (_, counts) = read(log, &Selection::WHOLE, |reader| {
        reader.presets = Vec::from_iter(Some(Preset::Llm))
    })
    .unwrap();
    assert!(counts.warnings()[0].contains("in that of `otel`"));
}

#[test]
fn a_tool_call_that_the_logger_lost_is_no_empty_answer() {
    let choice =
        json!({"message": {"role": "assistant", "content": ""}, "finish_reason": "tool_calls"});
    let record = json!({"request": request(), "response": {"choices": [choice]}});
    assert_eq!(
        rows(Preset::Openai, &[record])[0].whole["response"],
        Value::Null
    );
}
