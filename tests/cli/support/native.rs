//! Scripted replies in the Responses and the Messages API, whole or streamed as the request asks.

use serde_json::{Value, json};

use super::Response;

/// Some text, and perhaps a call of `route` with these arguments.
pub fn reply(api: &str, request: &Value, text: &str, arguments: Option<Value>) -> Response {
    let (whole, events) = match api {
        "anthropic" => message(request, text, arguments),
        "responses" => response(request, text, arguments),
        _ => return Response::text(text),
    };
    let event = |it: &Value| format!("event: {}\ndata: {it}\n\n", it["type"].as_str().unwrap());
    match request["stream"] == true {
        true => Response::raw(200, String::from_iter(events.iter().map(event))),
        false => Response::json(200, whole),
    }
}

fn message(request: &Value, text: &str, arguments: Option<Value>) -> (Value, Vec<Value>) {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5});
    let mut whole = json!({"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": whole})];
    let mut blocks = vec![(
        json!({"type": "text", "text": ""}),
        json!({"type": "text_delta", "text": text}),
        ("text", json!(text)),
    )];
    let stop = if arguments.is_some() {
        "tool_use"
    } else {
        "end_turn"
    };
    blocks.extend(arguments.map(|it| {
        let start = json!({"type": "tool_use", "id": "toolu_1", "name": "route", "input": {}});
        (
            start,
            json!({"type": "input_json_delta", "partial_json": it.to_string()}),
            ("input", it),
        )
    }));
    for (index, (mut block, delta, (field, value))) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
        block[field] = value;
        whole["content"].as_array_mut().unwrap().push(block);
    }
    whole["stop_reason"] = stop.into();
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}));
    events.push(json!({"type": "message_stop"}));
    (whole, events)
}

fn response(request: &Value, text: &str, arguments: Option<Value>) -> (Value, Vec<Value>) {
    let said = json!({"type": "output_text", "text": text, "annotations": []});
    let mut output = vec![
        json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [said]}),
    ];
    output.extend(arguments.map(|it| json!({"type": "function_call", "call_id": "call_1", "name": "route", "arguments": it.to_string()})));
    let usage = json!({
        "input_tokens": 100, "input_tokens_details": {"cached_tokens": 90, "cache_write_tokens": 0},
        "output_tokens": 5, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 105,
    });
    let mut whole = json!({
        "id": "resp_1", "object": "response", "created_at": 1, "model": request["model"], "status": "in_progress",
        "output": [], "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
    });
    let created = json!({"type": "response.created", "sequence_number": 0, "response": whole});
    (whole["status"], whole["output"], whole["usage"]) = ("completed".into(), output.into(), usage);
    let completed = json!({"type": "response.completed", "sequence_number": 1, "response": whole});
    (whole, vec![created, completed])
}

/// The number after the last `Ticket ` in a request of any API.
pub fn ticket_in(request: &Value) -> usize {
    let text = request.to_string();
    let digits = text
        .rsplit("Ticket ")
        .next()
        .unwrap()
        .split(|it: char| !it.is_ascii_digit())
        .next();
    digits.unwrap().parse().unwrap()
}
