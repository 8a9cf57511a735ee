//! LangSmith runs, from its OpenAI wrapper or from LangChain.

use serde_json::Value;

use super::values::{count, decoded, first, has_keys, is_set, label, seconds_between, time};
use super::{Call, Piece, parameters};

pub fn recognises(record: &Value) -> bool {
    has_keys(record, &["run_type", "inputs"])
}

pub fn split(run: Value) -> Piece {
    if run["run_type"] != "llm" {
        return Piece::Other;
    }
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
        session: label(first(
            metadata,
            &["thread_id", "session_id", "conversation_id"],
        )),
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
        let wrapped = Some(&outputs["output"]).filter(|output| output.is_object());
        call.set_completion(wrapped.unwrap_or(&outputs));
    }
    call.raw = run;
    call.into()
}
