//! Synthetic logs of requests and responses, and the candidates that answer them.

use serde_json::{Value, json};

use super::{FakeServer, Project, Response};

pub fn says(text: impl ToString) -> Value {
    json!({"role": "assistant", "content": text.to_string()})
}

pub fn calls(calls: &[(&str, Value)]) -> Value {
    let call = |(name, arguments): &(&str, Value)| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        json!({"id": "call_1", "type": "function", "function": function})
    };
    json!({"role": "assistant", "content": null, "tool_calls": Vec::from_iter(calls.iter().map(call))})
}

/// Production's call about one ticket. `parameters` are added to its request.
pub fn logged_call(ticket: usize, parameters: &Value, message: Value) -> Value {
    let question = json!({"role": "user", "content": format!("Ticket {ticket}")});
    let mut request = json!({"model": "old", "messages": [question]});
    let more = parameters.as_object().cloned().unwrap_or_default();
    request.as_object_mut().unwrap().extend(more);
    let choice = json!({"message": message, "finish_reason": "stop"});
    let response = json!({"id": format!("r{ticket}"), "model": "old", "choices": [choice]});
    json!({"request": request, "response": response})
}

/// The ticket that a request is about.
pub fn ticket_of(request: &Value) -> usize {
    let mut messages = request["messages"].as_array().unwrap().iter();
    let ticket = messages.find_map(|it| it["content"].as_str()?.strip_prefix("Ticket "));
    ticket.unwrap().parse().unwrap()
}

/// A model that gives this message for each ticket.
pub fn model(message: impl Fn(usize) -> Value + Send + Sync + 'static) -> FakeServer {
    FakeServer::start(move |request| Response::message(message(ticket_of(request))))
}

/// A project with this log, and the config that `init` writes for the arm `new`.
pub fn from_init(rows: impl IntoIterator<Item = Value>, candidate: &FakeServer) -> Project {
    let project = Project::empty();
    project.write_lines("log.jsonl", rows);
    let url = candidate.url();
    project
        .run(&["init", "log.jsonl", "--url", &url, "--model", "new"])
        .exits(0);
    project
}
