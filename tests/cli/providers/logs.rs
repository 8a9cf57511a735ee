//! Logs of each API and each layout, from `init` to what the candidate is sent.

use super::*;

/// The same call in each API's form: its request and its reply.
fn bodies(ticket: usize) -> [[Value; 2]; 4] {
    let (question, answer) = (format!("Ticket {ticket}"), label(ticket));
    let said = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]});
    [
        [
            json!({"model": "old", "instructions": "Sort.", "input": question, "max_output_tokens": 9}),
            json!({"object": "response", "status": "completed", "output": [said]}),
        ],
        [
            json!({"model": "old", "system": "Sort.", "messages": [{"role": "user", "content": question}], "max_tokens": 9}),
            json!({"type": "message", "role": "assistant", "content": [{"type": "text", "text": answer}], "stop_reason": "end_turn"}),
        ],
        [
            json!({"systemInstruction": {"parts": [{"text": "Sort."}]}, "contents": [{"parts": [{"text": question}]}], "generationConfig": {"maxOutputTokens": 9}}),
            json!({"candidates": [{"content": {"parts": [{"text": answer}]}, "finishReason": "STOP"}]}),
        ],
        [
            json!({"system": "Sort.", "messages": [{"role": "user", "content": question}], "inferenceConfig": {"maxTokens": 9}}),
            json!({"output": {"message": {"role": "assistant", "content": [{"text": answer}]}}, "stopReason": "end_turn"}),
        ],
    ]
}

fn generation(id: &str, parent: Option<&str>, [input, output]: &[Value; 2]) -> Value {
    let trace = id.trim_end_matches('+');
    json!({"id": id, "traceId": trace, "parentObservationId": parent, "type": "GENERATION", "startTime": "2026-03-01T10:00:00Z", "input": input, "output": output})
}

/// Twelve calls must reach the candidate as they were made, and agree.
#[track_caller]
fn check_twelve(rows: impl IntoIterator<Item = Value>) -> Project {
    let server = sound("openai");
    let project = from_init(rows, &server);
    run(&project, "run").exits(3);
    let agreement = &figures(&project)["agreement"];
    assert_eq!([&agreement["hits"], &agreement["cases"]], [12, 12]);
    for request in server.requests() {
        let question = format!("Ticket {}", ticket_in(&request));
        let messages =
            json!([{"role": "system", "content": "Sort."}, {"role": "user", "content": question}]);
        assert_eq!(
            request,
            json!({"model": "new", "messages": messages, "max_tokens": 9, "temperature": 0})
        );
    }
    project
}

#[test]
fn the_four_apis_are_read_inside_any_record_and_mixed() {
    type Wrap = fn(usize, &[Value; 2]) -> Vec<Value>;
    let wrappers: [Wrap; 7] = [
        |_, [request, response]| vec![json!({"request": request, "response": response})],
        |n, bodies| vec![generation(&format!("g{n}"), None, bodies)],
        |n, [inputs, outputs]| {
            vec![json!({"id": n, "run_type": "llm", "inputs": inputs, "outputs": outputs})]
        },
        |n, [input, output]| {
            vec![
                json!({"schemaType": "ModelInvocationLog", "requestId": n, "input": {"inputBodyJson": input}, "output": {"outputBodyJson": output}}),
            ]
        },
        |n, [params, message]| {
            vec![
                json!({"custom_id": n, "result": {"type": "succeeded", "message": message}}),
                json!({"custom_id": n, "params": params}),
            ]
        },
        |n, [request, response]| {
            vec![
                json!({"id": n, "call_type": "anthropic_messages", "startTime": 1.8e9, "proxy_server_request": request, "response": response}),
            ]
        },
        |_, [request, response]| {
            let request =
                json!({"url": "https://example.org/", "postData": {"text": request.to_string()}});
            vec![
                json!({"startedDateTime": "2026-03-01T10:00:00Z", "request": request, "response": {"content": {"text": response.to_string()}}}),
            ]
        },
    ];
    for wrap in wrappers {
        check_twelve((0..12).flat_map(|ticket| wrap(ticket, &bodies(ticket)[ticket % 4])));
    }
    let mixed = check_twelve(
        (0..12).flat_map(|ticket| wrappers[ticket % 7](ticket, &bodies(ticket)[ticket % 4])),
    );
    assert!(mixed.read(CONFIG).contains("preset = ["));
}

#[test]
fn rows_inside_one_object_are_found() {
    let entries = (0..12).map(|ticket| {
        json!(
            ["request", "response"]
                .into_iter()
                .zip(bodies(ticket)[1].clone())
                .collect::<Value>()
        )
    });
    let project =
        check_twelve([json!({"version": 1, "log": {"entries": Vec::from_iter(entries)}})]);
    assert!(project.read(CONFIG).contains("records = \"log.entries\""));
}

#[test]
fn a_call_that_was_traced_twice_is_one_case() {
    let twice = |ticket: usize| {
        let (id, own) = (format!("g{ticket}"), &bodies(ticket)[ticket % 4]);
        // Half of the outer spans have kept no content.
        let outer = if ticket < 6 {
            own
        } else {
            &[Value::Null, Value::Null]
        };
        [
            generation(&format!("{id}+"), Some(&id), own),
            generation(&id, None, outer),
        ]
    };
    let project = check_twelve((0..12).flat_map(twice));
    assert_eq!(left_out(&project), json!({}));
    assert!(
        project
            .output_lines("sample.jsonl")
            .iter()
            .all(|case| !case["id"].as_str().unwrap().ends_with('+'))
    );
}

#[test]
fn a_transcript_gives_a_call_for_each_of_the_assistants_turns() {
    let chat = |id: usize| {
        let turn = |from: &str, value: String| json!({"from": from, "value": value});
        let exchange = |ticket: usize| {
            [
                turn("human", format!("Ticket {ticket}")),
                turn("gpt", label(ticket).to_owned()),
            ]
        };
        let turns = [turn("gpt", "Hello!".to_owned())]
            .into_iter()
            .chain((3 * id..3 * id + 3).flat_map(exchange));
        json!({"id": format!("c{id}"), "system": "Sort.", "conversations": Vec::from_iter(turns), "label": true})
    };
    let server = sound("openai");
    let project = from_init((0..4).map(chat), &server);
    run(&project, "run").exits(3);
    assert_eq!(figures(&project)["agreement"]["hits"], 12);
    for request in server.requests() {
        assert_eq!(
            request["messages"].as_array().unwrap().len(),
            3 + 2 * (ticket_in(&request) % 3)
        );
    }
    assert!(project.output_lines("sample.jsonl").iter().all(|case| {
        case["id"]
            .as_str()
            .unwrap()
            .starts_with(case["cluster"].as_str().unwrap())
    }));
}

#[test]
fn a_call_that_cannot_be_read_is_left_out_under_its_true_reason() {
    type Damage = fn(&mut [Value; 2]);
    let damages: [(usize, Damage, &str); 10] = [
        (
            0,
            |it| it[1]["previous_response_id"] = json!("r"),
            "earlier turns not logged",
        ),
        (
            2,
            |it| it[1] = json!([{"candidates": [{"content": {"parts": [{"text": "ke"}]}}]}]),
            "failed call",
        ),
        (
            0,
            |it| it[0]["previous_response_id"] = json!("r"),
            "earlier turns not logged",
        ),
        (
            0,
            |it| it[0]["tools"] = json!([{"type": "web_search"}]),
            "uses a provider's own tool",
        ),
        (0, |it| it[1]["status"] = json!("failed"), "failed call"),
        (
            1,
            |it| it[1] = json!({"type": "error", "error": {"message": "Overloaded"}}),
            "failed call",
        ),
        (
            1,
            |it| it[1]["stop_reason"] = json!("pause_turn"),
            "unknown stop reason",
        ),
        (
            1,
            |it| it[0]["system"] = json!("Sort all of…[truncated 4800 chars]"),
            "cut by the logger",
        ),
        (
            2,
            |it| it[0]["contents"][0]["parts"][0] = json!({"fileData": {"fileUri": "gs://a"}}),
            "attachment not logged",
        ),
        (
            2,
            |it| {
                it[1]["candidates"][0]["content"]["parts"][0] =
                    json!({"functionCall": {"name": "f"}})
            },
            "tools not logged",
        ),
    ];
    for (api, damage, reason) in damages {
        let row = |ticket: usize| {
            let mut own = bodies(ticket)[api].clone();
            if ticket == 0 {
                damage(&mut own);
            }
            generation(&format!("g{ticket}"), None, &own)
        };
        let project = from_init((0..12).map(row), &sound("openai"));
        run(&project, "sample").exits(0);
        assert_eq!(left_out(&project), json!({reason: 1}));
    }
}

#[test]
fn tools_that_the_logger_lost_come_from_a_file() {
    let row = |ticket: usize| {
        let call = json!({"type": "tool_use", "name": "route", "input": {"to": label(ticket)}});
        generation(
            &format!("g{ticket}"),
            None,
            &[
                bodies(ticket)[1][0].clone(),
                json!({"role": "assistant", "content": [call]}),
            ],
        )
    };
    let server = FakeServer::start(|it| {
        Response::tool_call("route", &json!({"to": label(ticket_in(it))}).to_string())
    });
    let project = from_init((0..200).map(row), &server);
    run(&project, "run").exits(2).complains("tools = \"FILE\"");
    project.write(
        "tools.json",
        r#"[{"name": "route", "input_schema": {"type": "object"}}]"#,
    );
    run(project.edit(CONFIG, "# tools = ", "tools = "), "run").exits(0);
    assert_eq!(
        server.requests()[0]["tools"][0]["function"]["parameters"],
        json!({"type": "object"})
    );
}

#[test]
fn a_batchs_output_alone_asks_for_its_input() {
    let project = Project::empty();
    let line =
        |n| json!({"custom_id": n, "result": {"type": "succeeded", "message": bodies(n)[1][1]}});
    init(
        project.write_lines("log.jsonl", (0..3).map(line)),
        &sound("openai"),
        "log.jsonl",
    )
    .exits(2)
    .complains("the batch's input file");
}

#[test]
fn a_logged_tool_call_is_read_in_any_spelling_or_its_row_is_lost() {
    let asked = |ticket: usize| json!([{"role": "user", "content": format!("Ticket {ticket}")}]);
    let tools = json!([{"type": "function", "function": {"name": "route", "parameters": {}}}]);
    let call = json!({"id": "c", "function": {"name": "route", "arguments": "{}"}});
    let invoked = json!({"toolCallId": "c", "toolName": "route", "args": {}, "result": "Done."});
    let reply =
        |key: &str, call: &Value| json!({"role": "assistant", "content": "On it.", key: [call]});
    let traced = |ticket: usize, output: Value| {
        generation(
            &format!("g{ticket}"),
            None,
            &[json!({"messages": asked(ticket), "tools": tools}), output],
        )
    };
    let talker = FakeServer::start(|_| Response::text("On it."));
    let readable: [&dyn Fn(usize) -> Value; 5] = [
        &|n| traced(n, reply("toolCalls", &call)),
        &|n| traced(n, reply("toolInvocations", &invoked)),
        &|n| {
            traced(
                n,
                json!({"choices": [{"message": reply("toolCalls", &call), "finishReason": "tool_calls"}]}),
            )
        },
        &|n| json!({"messages": asked(n), "tools": tools, "response": "On it.", "tool_calls": [call]}),
        &|n| json!({"messages": asked(n), "tools": tools, "response": "On it.", "toolCalls": json!([call]).to_string()}),
    ];
    for row in readable {
        let project = from_init((0..12).map(row), &talker);
        run(&project, "run").exits(1);
        let agreement = &figures(&project)["agreement"];
        assert_eq!([&agreement["hits"], &agreement["cases"]], [0, 12]);
    }
    let announced =
        json!({"choices": [{"message": says("On it."), "finish_reason": "tool_calls"}]});
    let mut listed_apart = traced(0, says("On it."));
    listed_apart["toolCallNames"] = json!(["route"]);
    let flat = |n, answer| json!({"messages": asked(n), "answer": answer});
    let sound = |n| traced(n, says("On it."));
    let lost: [(Value, &dyn Fn(usize) -> Value); 3] = [
        (traced(0, announced.clone()), &sound),
        (listed_apart, &sound),
        (flat(0, announced), &|n| flat(n, json!("On it."))),
    ];
    for (row, others) in lost {
        let project = from_init([row].into_iter().chain((1..12).map(others)), &talker);
        run(&project, "sample").exits(0);
        assert_eq!(left_out(&project), json!({"tool call not logged": 1}));
    }
}

#[test]
fn a_capture_is_decoded_or_counted_and_keeps_no_key() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let entry = |ticket: usize| {
        let [request, response] = bodies(ticket)[1].clone().map(|it| it.to_string());
        let pair = |name: &str| json!([{"name": name, "value": "mellow-yellow-42"}]);
        let content = match ticket {
            12 => json!({"size": 0}),
            _ => json!({"encoding": "base64", "text": BASE64_STANDARD.encode(response)}),
        };
        json!({
            "startedDateTime": "2026-03-01T10:00:00Z",
            "request": {
                "method": "POST", "url": "https://example.org/v1/messages", "headers": [],
                "queryString": pair("authkey"), "cookies": pair("sid"), "postData": {"text": request},
            },
            "response": {"status": 200, "headers": [], "cookies": pair("sid"), "content": content},
        })
    };
    let project = check_twelve((0..13).map(entry));
    assert_eq!(left_out(&project), json!({"body not captured": 1}));
    assert!(
        !json!(project.output_lines("sample.jsonl"))
            .to_string()
            .contains("mellow")
    );
}
