//! Each API's requests to chat form and back, and its replies in every form. All data is synthetic.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::*;

pub fn sent(chat: &Value, dialect: Dialect, model: &str) -> Result<Value, String> {
    let written = write_request(&chat.to_string(), dialect, model)?;
    Ok(written.map_or(chat.clone(), |it| it.body.into()))
}

fn stored(native: &Value) -> Value {
    read_request(native.clone()).unwrap().write().into()
}

/// A conversation with a tool call, in each API that is only read.
pub fn other_requests() -> [Value; 2] {
    [
        json!({
            "systemInstruction": {"parts": [{"text": "Sort."}]},
            "contents": [
                {"role": "user", "parts": [{"text": "Hi"}, {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}]},
                {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {"a": 1}}, "thoughtSignature": "s"}]},
                {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": {"b": 2}}}]},
            ],
            "tools": [{"functionDeclarations": [{"name": "f", "parameters": {"type": "OBJECT", "properties": {"a": {"type": "INTEGER"}}}}]}],
            "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["f"]}},
            "generationConfig": {"maxOutputTokens": 9, "responseMimeType": "application/json", "responseSchema": {"type": "STRING"}},
        }),
        json!({
            "system": [{"text": "Sort."}],
            "messages": [
                {"role": "user", "content": [{"text": "Hi"}, {"image": {"format": "png", "source": {"bytes": "AAAA"}}}]},
                {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "f", "input": {"a": 1}}}]},
                {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"json": {"b": 2}}]}}]},
            ],
            "toolConfig": {"tools": [{"toolSpec": {"name": "f", "inputSchema": {"json": {"type": "object"}}}}], "toolChoice": {"any": {}}},
            "inferenceConfig": {"maxTokens": 9},
        }),
    ]
}

/// A request that all three APIs can express.
pub fn any_chat(random: &mut ChaCha8Rng) -> Value {
    let text = |random: &mut ChaCha8Rng| {
        *["Hi", "[1]", "{\"a\": 1}", "é\n\"", " "]
            .choose(random)
            .unwrap()
    };
    let images = ["https://example.org/a.png", "data:image/png;base64,AAAA"];
    let mut messages = vec![json!({"role": "system", "content": text(random)})];
    for turn in 0..random.random_range(1..5) {
        let image = json!({"type": "image_url", "image_url": {"url": images.choose(random)}});
        let said = match random.random_bool(0.3) {
            true => json!([{"type": "text", "text": text(random)}, image]),
            false => text(random).into(),
        };
        messages.push(json!({"role": "user", "content": said}));
        let ids =
            Vec::from_iter((0..random.random_range(0..3)).map(|call| format!("c{turn}-{call}")));
        if !ids.is_empty() {
            let call = |id| json!({"id": id, "type": "function", "function": {"name": "f", "arguments": "{\"z\":[1],\"a\":\"é\"}"}});
            let before = random
                .random_bool(0.5)
                .then(|| json!([{"type": "text", "text": text(random)}]));
            messages.push(json!({"role": "assistant", "content": before, "tool_calls": Vec::from_iter(ids.iter().map(call))}));
            messages
                .extend(ids.iter().map(
                    |id| json!({"role": "tool", "tool_call_id": id, "content": text(random)}),
                ));
        }
        messages.push(json!({"role": "assistant", "content": text(random)}));
    }
    let schema = json!({"type": "object", "properties": {"a": {"type": "string"}}});
    let mut request =
        json!({"model": "m", "messages": messages, "max_tokens": 9, "temperature": 0.5});
    if random.random_bool(0.7) {
        let function = json!({"name": "f", "description": "Does.", "parameters": schema, "strict": random.random_bool(0.5)});
        let choices = [
            json!("auto"),
            json!("required"),
            json!({"type": "function", "function": {"name": "f"}}),
        ];
        request["tools"] = json!([{"type": "function", "function": function}]);
        request["tool_choice"] = json!(choices.choose(random));
        if random.random_bool(0.5) {
            request["parallel_tool_calls"] = false.into();
        }
    }
    if random.random_bool(0.5) {
        request["response_format"] = schema_format(json!({"name": "response", "schema": schema}));
    }
    request
}

#[test]
fn a_conversation_comes_back_whole_from_each_api() {
    for seed in 0..500 {
        let chat = any_chat(&mut ChaCha8Rng::seed_from_u64(seed));
        for dialect in [Dialect::Responses, Dialect::Anthropic] {
            let native = sent(&chat, dialect, "m").unwrap();
            assert_eq!(
                sent(&stored(&native), Dialect::Completions, "m").unwrap(),
                chat,
                "{native}"
            );
            assert_eq!(sent(&stored(&native), dialect, "m").unwrap(), native);
        }
    }
}

#[test]
fn what_only_one_api_has_goes_back_to_it_and_to_no_other() {
    let cached = json!({"type": "ephemeral", "ttl": "1h"});
    let anthropic = json!({
        "max_tokens": 2000, "thinking": {"type": "enabled", "budget_tokens": 1024}, "top_k": 5, "stop_sequences": ["END"],
        "system": [{"type": "text", "text": "Sort.", "cache_control": cached}],
        "tools": [{"name": "f", "input_schema": {"type": "object"}, "cache_control": cached}],
        "messages": [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, {"type": "text", "text": "Wait."},
                {"type": "redacted_thinking", "data": "xx"}, {"type": "tool_use", "id": "t1", "name": "f", "input": {}},
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "t1", "content": "No.", "is_error": true}, {"type": "text", "text": "Well?"},
            ]},
        ],
    });
    let responses = json!({
        "instructions": "Sort.", "store": false, "truncation": "auto", "reasoning": {"effort": "low", "summary": "auto"},
        "tools": [{"type": "function", "name": "f"}, {"type": "custom", "name": "sql", "format": {"type": "text"}}],
        "input": [
            {"type": "message", "role": "developer", "content": "Be brief."},
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"},
            {"type": "message", "role": "assistant", "phase": "commentary", "content": [{"type": "output_text", "text": "Wait.", "annotations": []}]},
            {"type": "custom_tool_call", "id": "ct_1", "call_id": "c1", "name": "sql", "input": "SELECT 1"},
            {"type": "custom_tool_call_output", "call_id": "c1", "output": "1"},
        ],
    });
    for (native, dialect) in [
        (anthropic, Dialect::Anthropic),
        (responses, Dialect::Responses),
    ] {
        assert_eq!(sent(&stored(&native), dialect, "m").unwrap(), native);
        let chat = write_request(&stored(&native).to_string(), Dialect::Completions, "m")
            .unwrap()
            .unwrap();
        let text = Value::from(chat.body).to_string();
        assert!(
            !["c2ln", "cache_control", "phase", "x_native"]
                .iter()
                .any(|it| text.contains(it)),
            "{text}"
        );
        assert!(
            chat.left_out
                .iter()
                .any(|it| it == "thinking" || it == "truncation")
        );
    }
}

#[test]
fn what_an_api_cannot_express_is_an_error_and_a_parameter_that_it_lacks_is_named() {
    let asking =
        |content: Value| json!({"messages": [{"role": "user", "content": content}], "seed": 1});
    let sound = asking(json!([{"type": "input_audio", "input_audio": {"data": "AA"}}]));
    let mut json_mode = asking("Hi".into());
    json_mode["response_format"] = json!({"type": "json_object"});
    for dialect in [Dialect::Responses, Dialect::Anthropic] {
        assert!(
            sent(&sound, dialect, "m")
                .unwrap_err()
                .contains("input_audio")
        );
        assert_eq!(
            sent(&json_mode, dialect, "m").is_ok(),
            dialect == Dialect::Responses
        );
        let written = write_request(&asking("Hi".into()).to_string(), dialect, "m")
            .unwrap()
            .unwrap();
        assert_eq!(written.left_out, ["seed"]);
    }
}

#[test]
fn geminis_calls_get_ids_and_keep_their_signatures() {
    let call = |name| json!({"function_call": {"name": name, "args": {}}});
    let result = |name| json!({"functionResponse": {"name": name, "response": {"of": name}}});
    let mut signed = call("f");
    signed["thoughtSignature"] = "c2ln".into();
    let chat = stored(&json!({"contents": [
        {"role": "user", "parts": [{"text": "Hi"}]},
        {"role": "model", "parts": [{"text": "Hm.", "thought": true}, signed, call("g")]},
        {"role": "user", "parts": [result("g"), result("f")]},
    ]}));
    let signatures = |model| {
        let messages = sent(&chat, Dialect::Completions, model).unwrap()["messages"].take();
        let calls = &messages[1]["tool_calls"];
        assert!(calls[0]["id"].is_string() && messages[1]["content"].is_null());
        assert_eq!(
            [2, 3].map(|at| &messages[at]["tool_call_id"]),
            [&calls[1]["id"], &calls[0]["id"]]
        );
        [0, 1].map(|at| calls[at]["extra_content"]["google"]["thought_signature"].clone())
    };
    // `printf skip_thought_signature_validator | base64`
    assert_eq!(
        signatures("gemini-3-flash"),
        ["c2ln", "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="]
    );
    assert_eq!(signatures("qwen"), [Value::Null, Value::Null]);
}

/// One reply, `On it.` and `f({"a":1})` after some reasoning, whole and then as a stream.
pub fn replies() -> Vec<[Value; 2]> {
    let output = json!([
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "message", "role": "assistant", "phase": "commentary", "content": [{"type": "output_text", "text": "Let me see."}]},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "On it."}]},
        {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{\"a\":1}"},
    ]);
    let usage = json!({"input_tokens": 30, "input_tokens_details": {"cached_tokens": 20}, "output_tokens": 7});
    let response =
        json!({"object": "response", "status": "completed", "output": output, "usage": usage});
    let read = json!({"input_tokens": 6, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 4, "output_tokens": 7});
    let block = |index, kind: Value| json!({"type": "content_block_start", "index": index, "content_block": kind});
    let delta = |index, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let candidate = |parts: Value, stop: Option<&str>| {
        let usage = json!({"promptTokenCount": 30, "cachedContentTokenCount": 20, "candidatesTokenCount": 3, "thoughtsTokenCount": 4});
        json!({"candidates": [{"content": {"parts": parts}, "finishReason": stop}], "usageMetadata": usage})
    };
    let function = json!({"functionCall": {"name": "f", "args": {"a": 1}}});
    let counted = json!({"inputTokens": 10, "cacheReadInputTokens": 20, "outputTokens": 7});
    let piece = |index, delta: Value| json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}});
    let message = json!({"role": "assistant", "content": "On it.", "tool_calls": [{"function": {"name": "f", "arguments": "{\"a\":1}"}}]});
    let hidden = json!({"prompt_tokens": 30, "prompt_tokens_details": {"cached_tokens": 20}, "completion_tokens": 3, "total_tokens": 37});
    vec![
        [
            response.clone(),
            json!([{"type": "response.created"}, {"type": "response.output_text.delta"}, {"type": "response.completed", "response": response}]),
        ],
        [
            json!({"role": "assistant", "stop_reason": "tool_use", "usage": read, "content": [
                {"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "On it."}, {"type": "tool_use", "name": "f", "input": {"a": 1}},
            ]}),
            json!([
                {"type": "message_start", "message": {"usage": read}},
                block(0, json!({"type": "text", "text": ""})), delta(0, json!({"text": "On "})), delta(0, json!({"text": "it."})),
                block(1, json!({"type": "tool_use", "name": "f", "input": {}})),
                delta(1, json!({"partial_json": "{\"a\""})), delta(1, json!({"partial_json": ":1}"})),
                {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}},
            ]),
        ],
        [
            candidate(
                json!([{"text": "Hm.", "thought": true}, {"text": "On it."}, function]),
                Some("STOP"),
            ),
            json!([
                candidate(json!([{"text": "On "}]), None),
                candidate(json!([{"text": "it."}]), None),
                candidate(json!([function]), Some("STOP"))
            ]),
        ],
        [
            json!({"stopReason": "tool_use", "usage": counted, "output": {"message": {"role": "assistant", "content": [
                {"text": "On it."}, {"toolUse": {"name": "f", "input": {"a": 1}}},
            ]}}}),
            json!([
                {"messageStart": {}}, piece(0, json!({"text": "On it."})),
                {"contentBlockStart": {"contentBlockIndex": 1, "start": {"toolUse": {"name": "f"}}}},
                piece(1, json!({"toolUse": {"input": "{\"a\":1}"}})), {"metadata": {"usage": counted}}, {"messageStop": {"stopReason": "tool_use"}},
            ]),
        ],
        [
            json!({"choices": [{"message": message, "finish_reason": "tool_calls"}], "usage": hidden}),
            json!([{"choices": [{"delta": message}]}, {"choices": [{"delta": {}, "finish_reason": "tool_calls"}], "usage": hidden}]),
        ],
    ]
}

#[test]
fn a_reply_reads_the_same_in_every_api_whole_or_streamed() {
    for [whole, events] in replies() {
        let stream = String::from_iter(
            json::items(&events)
                .iter()
                .map(|it| format!("data: {it}\n\n")),
        );
        for logged in [
            whole.to_string().into(),
            whole,
            events.clone(),
            stream.into(),
        ] {
            let read = read_logged(&logged, &Value::Null).unwrap();
            assert_eq!(
                ToolCall::after(&read.text, &read.tool_calls),
                "On it.\nf({\"a\":1})",
                "{logged}"
            );
            let Usage {
                prompt_tokens,
                cached_tokens,
                completion_tokens,
                ..
            } = read.usage;
            assert_eq!(
                [prompt_tokens, cached_tokens, completion_tokens],
                [30, 20, 7].map(Some),
                "{logged}"
            );
        }
        let broken = &json::items(&events)[..json::items(&events).len() - 1];
        assert_eq!(
            read_logged(&broken.into(), &Value::Null),
            Err(Unusable::Aborted),
            "{events}"
        );
    }
}

#[test]
fn a_reply_that_did_not_finish_is_never_an_answer() {
    let response = |status: &str, reason: Option<&str>| {
        let said = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "a"}]});
        json!({"object": "response", "status": status, "incomplete_details": {"reason": reason}, "output": [said]})
    };
    let message = |stop: &str, kind: &str| json!({"role": "assistant", "stop_reason": stop, "content": [{"type": kind, "text": "a"}]});
    for (reply, stop) in [
        (
            response("incomplete", Some("max_output_tokens")),
            Some(StopReason::CutOff),
        ),
        (
            response("incomplete", Some("content_filter")),
            Some(StopReason::Declined),
        ),
        (response("incomplete", Some("steered")), None),
        (response("failed", None), None),
        (response("in_progress", None), None),
        (message("max_tokens", "text"), Some(StopReason::CutOff)),
        (message("refusal", "text"), Some(StopReason::Declined)),
        (message("pause_turn", "text"), None),
        (message("end_turn", "server_tool_use"), None),
        (
            json!({"promptFeedback": {"blockReason": "OTHER"}}),
            Some(StopReason::Declined),
        ),
        (
            json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
            None,
        ),
        (
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
            None,
        ),
    ] {
        assert_eq!(
            read_logged(&reply, &Value::Null).ok().map(|it| it.stop),
            stop,
            "{reply}"
        );
    }
}
