//! Why a logged call cannot be replayed. The reasons are keys in `manifest.json`.

use super::Unusable;

pub type Gap = &'static str;

pub const FAILED: Gap = Unusable::FAILED;
pub const UNKNOWN_PART: Gap = Unusable::UNKNOWN_PART;
pub const LOST_CALL: Gap = Unusable::LOST_CALL;
pub const UNKNOWN_CALL: Gap = "unknown kind of call";
pub const UNKNOWN_PROMPT: Gap = "prompt in an unknown form";
pub const NO_BODY: Gap = "body not captured";
pub const REDACTED: Gap = "redacted by the logger";
pub const CUT: Gap = "cut by the logger";
pub const NO_PROMPT: Gap = "no logged prompt";
pub const NO_SYSTEM: Gap = "system prompt not logged";
pub const NO_TOOLS: Gap = "tools not logged";
pub const NO_HISTORY: Gap = "earlier turns not logged";
pub const NO_ATTACHMENT: Gap = "attachment not logged";
pub const MIXED_REASONING: Gap = "reasoning mixed into the answer";
pub const HOSTED_TOOL: Gap = "uses a provider's own tool";
pub const NO_BATCH_INPUT: Gap = "batch output without its input";
pub const AMBIGUOUS_ID: Gap = "custom_id used twice";

/// What would make such calls replayable.
pub fn remedy(gap: &str) -> &'static str {
    match gap {
        FAILED => "export calls that succeeded",
        REDACTED | NO_PROMPT => {
            "turn on the logging of prompts and answers, and export the log again"
        }
        CUT => "raise the logger's limit on length, and export the log again",
        NO_SYSTEM => {
            "export LiteLLM's spend log with `store_prompts_in_spend_logs`, which has the whole request"
        }
        NO_TOOLS => {
            "save the tools' definitions as a JSON list, name it in the task as `tools = \"FILE\"`, and draw again"
        }
        NO_HISTORY => {
            "log the whole conversation with each call, since the provider keeps the earlier turns"
        }
        Unusable::MAYBE_AN_ERROR => {
            "if those calls failed, drop them with `[log] where`; if the model wrote that, point `logged` at the whole reply or its message"
        }
        NO_BODY => "capture requests and responses with their bodies",
        NO_ATTACHMENT => "log images and files inline",
        HOSTED_TOOL => "no other model can repeat a provider's own tool",
        NO_BATCH_INPUT => "give the batch's input file too",
        AMBIGUOUS_ID => "give each batch a config of its own",
        UNKNOWN_PROMPT => "take out `preset`, and name the prompt's field in the task's `prompt`",
        _ => "log each request and its reply as they went over the wire",
    }
}
