//! LangSmith runs, from its wrappers or from LangChain.

use serde_json::Value;

use super::call::{Call, Piece, Span};
use super::parameters;
use super::values::{
    count, decoded, first, has_keys, is_set, items, label, seconds_between, thread, time,
};
use crate::chat::gap::{MIXED_REASONING, NO_HISTORY};

pub fn recognises(record: &Value) -> bool {
    has_keys(record, &["run_type", "inputs"])
}

pub fn split(run: Value, by_trace: bool) -> Piece {
    match label(&run["trace_id"]).filter(|_| by_trace) {
        _ if run["run_type"] != "llm" => Piece::Other,
        Some(group) => Piece::Part { group, value: run },
        None => call_of(run).into(),
    }
}

pub fn call_of(run: Value) -> Call {
    let [inputs, outputs, extra] = ["inputs", "outputs", "extra"].map(|key| decoded(&run[key]));
    let metadata = &extra["metadata"];
    let tokens = |own: &str, fetched: &str| {
        let tokens = count(&metadata["usage_metadata"][own]).or(count(&run[fetched]));
        tokens.filter(|tokens| *tokens > 0)
    };
    let mut call = Call {
        id: label(&run["id"]),
        time: time(&run["start_time"]),
        requested_model: label(&metadata["ls_model_name"]),
        prompt_tokens: tokens("input_tokens", "prompt_tokens"),
        completion_tokens: tokens("output_tokens", "completion_tokens"),
        latency: seconds_between(&run["start_time"], &run["end_time"]),
        // A traceback follows the first line.
        error: label(&run["error"]).and_then(|error| error.lines().next().map(str::to_owned)),
        // The run's own `session_id` is its project.
        session: thread(metadata),
        span: Span::of(&run["trace_id"], &run["id"], &run["parent_run_id"]),
        ..Call::default()
    };
    let generation = &outputs["generations"][0][0];
    if is_set(&extra["invocation_params"]) || is_set(generation) {
        call.messages = first(&inputs, &["messages"]).clone();
        call.parameters = parameters::known(&extra["invocation_params"]);
        call.finish_reason = label(&generation["generation_info"]["finish_reason"]);
        call.set_answer(first(generation, &["message", "text"]));
    } else {
        call.set_request(&inputs);
        let wrapped = Some(&outputs["output"])
            .filter(|output| output.is_object() && output.get("message").is_none());
        call.set_response(wrapped.unwrap_or(&outputs));
        // The Gemini wrapper drops a call's result, and writes thoughts as it writes the answer.
        let mut parts = items(&inputs["messages"])
            .iter()
            .flat_map(|it| items(&it["content"]));
        if parts.any(|part| part["function_call"].is_object()) {
            call.damage = Some(NO_HISTORY);
        }
        if inputs["config"]["thinking_config"]["include_thoughts"] == true
            && outputs["content"][1].is_object()
        {
            call.damage = Some(MIXED_REASONING);
        }
    }
    call.raw = run;
    call
}
