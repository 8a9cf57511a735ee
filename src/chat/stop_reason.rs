//! Why a model stopped writing, in the many words that servers and loggers have for it.

use serde::{Deserialize, Serialize};

use super::Unusable;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    #[default]
    Finished,
    CutOff,
    Declined,
    /// The prompt did not fit the context. Servers say so in an error, not in a stop reason.
    TooLong,
    /// The server could not parse what the model wrote, and says so in an error too.
    Malformed,
}

const FINISHED: &str = "stop tool_calls tool_call function_call tool_use end_turn stop_sequence \
    stop_token eos eos_token eot end_of_text endoftext end complete completed done finish finished \
    normal success";
const CUT_OFF: &str = "length max_tokens max_output_tokens max_length model_length token_limit \
    model_context_window_exceeded";
const ABORTED: &str = "error abort aborted cancelled canceled failed timeout time_limit \
    network_error insufficient_system_resource";
/// Any reason that contains one of these is a filter's, such as Gemini's `IMAGE_SAFETY`.
const DECLINED: &str = "content_filter refusal safety recitation prohibited blocklist spii \
    guardrail model_armor sensitive";

impl StopReason {
    /// Whether the word says that the model stopped to call a tool.
    pub fn announces_a_call(written: &str) -> bool {
        written.starts_with("tool") || written == "function_call"
    }

    /// Reads any API's word for it. None means that no reason was given.
    pub fn read(written: &str) -> Result<Option<Self>, Unusable> {
        if written == "stop" {
            return Ok(Some(Self::Finished));
        }
        // A logger may quote the word, or write a Python enum such as `FinishReason.STOP`.
        let word = written
            .trim()
            .trim_matches('"')
            .to_lowercase()
            .replace('-', "_");
        let word = word.trim_start_matches("finishreason.");
        // LangChain joins a stream's chunks, and so writes `stopstop` where two had the reason.
        let is_in = |words: &str| {
            let mut words = words.split(' ');
            words.any(|known| word.trim_start_matches(known).is_empty())
        };
        match word {
            "" | "null" | "none" | "unknown" | "unspecified" | "finish_reason_unspecified" => {
                Ok(None)
            }
            _ if is_in(FINISHED) => Ok(Some(Self::Finished)),
            _ if is_in(CUT_OFF) => Ok(Some(Self::CutOff)),
            _ if is_in(ABORTED) => Err(Unusable::Aborted),
            _ if DECLINED.split(' ').any(|sign| word.contains(sign)) => Ok(Some(Self::Declined)),
            _ => Err(Unusable::UnknownStopReason(written.to_owned())),
        }
    }
}
