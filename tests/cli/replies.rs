//! A reply means the same from a server, from a `recorded` or `answers` arm, and from the log.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Response, last_message};
use Expected::{Invalid, Unusable, Valid};

#[derive(Clone, Copy)]
enum Expected {
    /// With this decision.
    Valid(&'static str),
    /// For this reason.
    Invalid(&'static str),
    /// The reason under which a log's row is left out, and the words in an arm's failure.
    Unusable(&'static str, &'static str),
}

const ROUTE: Expected = Valid(r#"route({"team":"a"})"#);
const PART: &str = "unknown part of a message";
const CALL: &str = "unknown kind of tool call";
const STOP: &str = "unknown stop reason";

/// A message without its role, the stop reason, and what the two must come to.
#[rustfmt::skip]
fn table() -> Vec<(Value, Value, Expected)> {
    let says = |content: Value| json!({"content": content});
    let yes = || says(json!("yes"));
    let text = |text: &str| json!({"type": "text", "text": text});
    let function = json!({"name": "route", "arguments": r#"{"team": "a"}"#});
    let call = json!({"id": "c1", "type": "function", "function": function});
    let nothing_more = json!({
        "content": "yes", "refusal": null, "tool_calls": [], "function_call": null, "audio": null,
        "annotations": [], "images": [], "reasoning": "", "provider_specific_fields": {"a": 1},
    });
    let mut table = vec![
        (yes(), json!(null), Valid("yes")),
        (nothing_more, json!("stop"), Valid("yes")),
        (says(json!(r#"{"role": "cook", "choices": [1]}"#)), json!("stop"), Valid(r#"{"choices":[1],"role":"cook"}"#)),
        (says(json!(r#"{"error": "no total"}"#)), json!("stop"), Valid(r#"{"error":"no total"}"#)),
        (says(json!("")), json!("stop"), Invalid("no decision")),
        (says(json!(r#"{"a": 1}"#)), json!("length"), Valid(r#"{"a":1}"#)),
        (says(json!(null)), json!("content_filter"), Invalid("declined")),
        (json!({"content": null, "refusal": "No."}), json!("stop"), Invalid("declined")),
        (says(json!([{"type": "refusal", "refusal": "No."}])), json!("stop"), Invalid("declined")),

        (json!({"content": null, "tool_calls": [call]}), json!("tool_calls"), ROUTE),
        (json!({"content": null, "function_call": function}), json!("function_call"), ROUTE),
        (json!({"tool_calls": [{"function": {"name": "route", "arguments": {"team": "a"}}}]}), json!("stop"), ROUTE),
        (json!({"tool_calls": [{"function": {"name": "route", "arguments": "{\"te"}}]}), json!("length"), Invalid("cut off")),
        (says(json!([text("y"), text("es")])), json!("stop"), Valid("yes")),

        (json!({"content": "yes", "reasoning_content": "no"}), json!("stop"), Valid("yes")),
        (json!({"content": "yes", "reasoning": "no"}), json!("stop"), Valid("yes")),
        (says(json!("<think>no</think>yes")), json!("stop"), Valid("yes")),
        (says(json!([{"type": "thinking", "thinking": [text("no")]}, text("yes")])), json!("stop"), Valid("yes")),
        (says(json!([{"type": "reasoning", "text": "no"}, text("yes")])), json!("stop"), Valid("yes")),
        (json!({"content": null, "reasoning": "hm"}), json!("length"), Invalid("cut off while reasoning")),
        (says(json!("<think>hm")), json!("length"), Invalid("cut off while reasoning")),
        (says(json!([{"type": "thinking", "thinking": "hm"}])), json!("stop"), Invalid("only reasoning")),

        (says(json!([text("yes"), {"type": "hologram", "text": "no"}])), json!("stop"), Unusable(PART, "`hologram`")),
        (says(json!([{"toolUse": {"name": "route"}}])), json!("stop"), Unusable(PART, "`toolUse`")),
        (json!({"content": null, "audio": {"transcript": "yes"}}), json!("stop"), Unusable(PART, "`audio`")),
        (json!({"tool_calls": [{"type": "gesture", "gesture": {"name": "wave"}}]}), json!("tool_calls"), Unusable(CALL, "`gesture`")),
        (yes(), json!("pause_turn"), Unusable(STOP, "`pause_turn`")),
        (yes(), json!("tool_calls"), Unusable("tool call not logged", "holds no call")),
        (says(json!(null)), json!("tool_use"), Unusable("tool call not logged", "holds no call")),
        (yes(), json!("error"), Unusable("failed call", "aborted")),
    ];
    let reasons = [
        (&["stop", "STOP", "end_turn", "stop_sequence", "eos", "completed", "stopstop", ""][..], Valid("yes")),
        (&["length", "max_tokens", "MAX_TOKENS", "model_length"], Invalid("cut off")),
        (&["content_filter", "refusal", "SAFETY", "PROHIBITED_CONTENT"], Invalid("declined")),
    ];
    for (spellings, expected) in reasons {
        table.extend(spellings.iter().map(|reason| (yes(), json!(reason), expected)));
    }
    table
}

fn completion(number: usize) -> Value {
    let (mut message, reason, _) = table().swap_remove(number);
    message["role"] = json!("assistant");
    let choice = json!({"index": 0, "message": message, "finish_reason": reason});
    json!({"id": number.to_string(), "object": "chat.completion", "choices": [choice]})
}

/// The same as a stream, in which text and a call's arguments come a character at a time.
fn events(number: usize) -> String {
    let (message, reason, _) = table().swap_remove(number);
    let letters = |text: &Value| -> Vec<Value> {
        let split = |text: &str| text.chars().map(|letter| json!(letter)).collect();
        text.as_str().map_or(vec![text.clone()], split)
    };
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    for (field, value) in message.as_object().unwrap() {
        let is_legacy = field == "function_call";
        let function = if is_legacy {
            value
        } else {
            &value[0]["function"]
        };
        if !function.is_object() {
            deltas.extend(letters(value).iter().map(|piece| json!({field: piece})));
            continue;
        }
        let pieces = letters(&function["arguments"])
            .into_iter()
            .map(|it| json!({"arguments": it}));
        for piece in [json!({"name": function["name"]})]
            .into_iter()
            .chain(pieces)
        {
            deltas.push(match is_legacy {
                true => json!({"function_call": piece}),
                false => json!({"tool_calls": [{"index": 0, "function": piece}]}),
            });
        }
    }
    let choices = deltas
        .iter()
        .map(|delta| json!({"delta": delta, "finish_reason": null}));
    let choices = choices.chain([json!({"delta": {}, "finish_reason": reason})]);
    let events = choices.map(|choice| format!("data: {}\n\n", json!({"choices": [choice]})));
    events.collect::<String>() + "data: [DONE]\n\n"
}

fn rows() -> impl Iterator<Item = Value> {
    (0..table().len()).map(|number| {
        let tools = json!([{"type": "function", "function": {"name": "route"}}]);
        let request =
            json!({"messages": [{"role": "user", "content": number.to_string()}], "tools": tools});
        json!({"id": number, "request": request, "response": completion(number), "plain": "yes"})
    })
}

fn config(log: &str, task: &str, arms: &str, candidates: &str) -> String {
    format!(
        "[log]\npaths = [\"log.jsonl\"]\n{log}\n[tasks.t]\ntake = \"all\"\n{task}\n{arms}\n\
         [compare]\ncandidates = {candidates}\n"
    )
}

/// One arm's lines of `cases.csv`, by the number of the reply.
fn outcomes(project: &Project, arm: &str) -> BTreeMap<usize, BTreeMap<String, String>> {
    let text = project.output("cases.csv");
    let mut reader = csv::Reader::from_reader(text.trim_start_matches('\u{feff}').as_bytes());
    let lines = reader
        .deserialize::<BTreeMap<String, String>>()
        .map(Result::unwrap);
    let own = lines.filter(|line| line["arm"] == arm);
    own.map(|line| (line["id"].parse().unwrap(), line))
        .collect()
}

#[track_caller]
fn check(source: &str, number: usize, line: &BTreeMap<String, String>, expected: Expected) {
    let (outcome, reason) = (line["outcome"].as_str(), line["reason"].as_str());
    let holds = match expected {
        Valid(decision) => outcome == "valid" && line["decision"] == decision,
        Invalid(why) => outcome == "invalid" && reason == why,
        Unusable(_, words) => outcome == "failed" && reason.contains(words),
    };
    assert!(holds, "{source}: {} gave {line:?}", completion(number));
}

#[test]
fn every_kind_of_arm_reads_a_reply_alike() {
    let number = |request: &Value| last_message(request).parse().unwrap();
    let server = FakeServer::start(move |request| match request["model"].as_str() {
        Some("whole") => Response::json(200, completion(number(request))),
        _ => Response::raw(200, events(number(request))),
    });
    let url = server.url();
    let arms = format!(
        "[arms.whole]\nurl = \"{url}\"\nmodel = \"whole\"\nretries = 0\n\
         [arms.streamed]\nurl = \"{url}\"\nmodel = \"streamed\"\nretries = 0\n\
         [arms.recorded]\nrecorded = \"row.response\"\n\
         [arms.filed]\nanswers = \"filed.jsonl\"\n\
         [arms.quoted]\nanswers = \"quoted.jsonl\"\n"
    );
    let names = ["whole", "streamed", "recorded", "filed", "quoted"];
    let task = "logged = \"row.plain\"\nprompt = { request = \"row.request\" }";
    let project = Project::new(
        &config("id = \"row.id\"", task, &arms, &json!(names).to_string()),
        rows(),
    );
    let filed = |form: fn(Value) -> Value| {
        (0..table().len()).map(move |id| json!({"id": id, "text": form(completion(id))}))
    };
    project.write_lines("filed.jsonl", filed(|whole| whole));
    project.write_lines("quoted.jsonl", filed(|whole| whole.to_string().into()));
    let ran = project.run(&["run"]);
    assert!(matches!(ran.code, 0 | 3), "{}", ran.stderr);
    for arm in names {
        let lines = outcomes(&project, arm);
        for (number, (_, _, expected)) in table().into_iter().enumerate() {
            check(arm, number, &lines[&number], expected);
        }
    }
}

#[test]
fn the_log_reads_a_reply_alike_and_counts_those_that_it_cannot() {
    let plain = ("id = \"row.id\"", "logged = \"row.response\"");
    for (log, task) in [plain, ("preset = \"openai\"", "")] {
        let arm = "[arms.new]\nrecorded = \"'yes'\"";
        let project = Project::new(&config(log, task, arm, "[\"new\"]"), rows());
        let ran = project.run(&["run"]);
        assert!(matches!(ran.code, 0 | 3), "{}", ran.stderr);
        let (lines, mut left_out) = (outcomes(&project, "logged"), BTreeMap::new());
        for (number, (_, _, expected)) in table().into_iter().enumerate() {
            match expected {
                Unusable(reason, _) => {
                    assert!(!lines.contains_key(&number), "{log}: {:?}", lines[&number]);
                    *left_out.entry(reason).or_insert(0) += 1;
                }
                _ => check(log, number, &lines[&number], expected),
            }
        }
        let manifest = project.output_json("manifest.json");
        assert_eq!(manifest["tasks"]["t"]["left_out"], json!(left_out), "{log}");
    }
}

#[test]
fn a_providers_error_is_no_answer_and_flatters_no_candidate() {
    let errors = [
        json!({"error": {"code": 503, "message": "Loading model", "type": "unavailable_error"}}),
        json!({"error": {"code": "429", "message": "Try again in 6 seconds."}}),
        json!({"error": {"code": 402, "message": "Add credits"}, "user_id": "u"}),
        json!({"object": "error", "message": "Engine died", "code": 500}),
        json!([{"error": {"code": 500, "message": "No", "status": "INTERNAL"}}]),
        json!("Error code: 529 - {'type': 'error'}"),
    ];
    let quoted = errors
        .iter()
        .filter(|it| !it.is_string())
        .map(|it| json!(it.to_string()));
    let errors = Vec::from_iter(quoted.chain(errors.clone()));
    // Production is right whenever it answers, and the candidate is wrong in a tenth of the cases.
    let rows = || {
        (0..400).map(|id| {
            let response = if id < 4 * errors.len() {
                errors[id % errors.len()].clone()
            } else {
                completion(0)
            };
            let request = json!({"messages": [{"role": "user", "content": id.to_string()}]});
            let mut row = json!({"id": id, "request": request, "response": response});
            row["response"]
                .as_object_mut()
                .map(|it| it.shift_remove("id"));
            row
        })
    };
    let gate = "truth = \"'yes'\"\ngrader = { match = 'text' }\ngates = [{ name = 'g', mean = 'gain', at_least = -0.02 }]";
    for (log, logged, id) in [
        ("", "logged = 'row.response'", "row.id"),
        ("preset = 'openai'", "", "row.raw.id"),
    ] {
        let arm = format!("[arms.new]\nrecorded = \"'no' if {id} % 10 == 0 else 'yes'\"");
        let project = Project::new(
            &config(log, &format!("{logged}\n{gate}"), &arm, "['new']"),
            rows(),
        );
        // That is 35 of the 356 rows from 44 on.
        project.run(&["run"]).exits(1).says("-9.8 points");
        assert_eq!(
            project.output_json("manifest.json")["tasks"]["t"]["left_out"],
            json!({"failed call": 44})
        );
    }
    let task = "logged = \"'yes'\"\ngates = [{ name = 'g', rate = 'agrees', at_least = 0.95 }]";
    Project::new(
        &config("", task, "[arms.new]\nrecorded = 'row.response'", "['new']"),
        rows(),
    )
    .run(&["run"])
    .exits(3);
}

#[test]
fn an_answer_that_may_be_an_error_rules_out_go_until_the_config_says_which() {
    for error in [
        json!({"error": "server busy, please try again"}),
        json!({"error": {"message": "Request timed out."}}),
    ] {
        let rows = (0..400).map(|id| {
            let text = if id % 10 == 0 {
                error.to_string()
            } else {
                "yes".to_owned()
            };
            json!({"id": id, "text": text, "message": {"role": "assistant", "content": text}})
        });
        let task =
            "logged = 'row.text'\ngates = [{ name = 'g', rate = 'agrees', at_least = 0.95 }]";
        let project = Project::new(
            &config("", task, "[arms.new]\nrecorded = \"'yes'\"", "['new']"),
            rows,
        );
        project.run(&["run"]).exits(3).says("reads like an error");
        project
            .edit("understudy.toml", "row.text", "row.message")
            .run(&["run"])
            .exits(1)
            .says("90.0%");
    }
}

#[test]
fn what_is_unknown_in_a_request_is_sent_as_it_was_logged() {
    let messages = json!([
        {"content": [{"text": "Look", "type": "text"}, {"type": "video_url", "video_url": {"url": "v"}}],
            "role": "user", "weight": 1},
        {"role": "assistant", "content": null,
            "tool_calls": [{"id": "c", "type": "custom", "custom": {"name": "sql", "input": "1"}}]},
        {"role": "tool", "tool_call_id": "c", "content": "1"},
    ]);
    let plain = "logged = \"row.response\"\nprompt = { request = \"row.request\" }";
    for (log, task) in [("", plain), ("preset = \"openai\"", "")] {
        let server = FakeServer::start(|_| Response::text("yes"));
        let arm = format!("[arms.new]\nurl = \"{}\"\nmodel = \"m\"", server.url());
        let row = json!({"request": {"messages": messages}, "response": completion(0)});
        let ran = Project::new(&config(log, task, &arm, "[\"new\"]"), [row]).run(&["run"]);
        assert!(matches!(ran.code, 0 | 3), "{}", ran.stderr);
        assert_eq!(
            server.requests()[0]["messages"].to_string(),
            messages.to_string()
        );
    }
}

#[test]
fn replies_that_cannot_be_read_are_asked_once_and_count_towards_the_cost() {
    let server = FakeServer::start(|request| match last_message(request) {
        "0" => Response::text("yes"),
        _ => Response::text("yes").finish("pause_turn"),
    });
    // Ten prompt tokens at this price cost 1.
    let arm = format!(
        "[arms.new]\nurl = \"{}\"\nmodel = \"m\"\nconcurrency = 1\n\
         price = {{ input = 100000, output = 0 }}",
        server.url()
    );
    let task = "logged = \"row.plain\"\nprompt = { request = \"row.request\" }";
    let project = Project::new(&config("", task, &arm, "[\"new\"]"), rows());
    project
        .run(&["run", "--max-cost", "5.5"])
        .exits(4)
        .complains("--max-cost");
    let asked = server.requests();
    let prompts: std::collections::HashSet<&str> = asked.iter().map(last_message).collect();
    assert_eq!((asked.len(), prompts.len()), (5, 5));
}
