//! What is said to a model and what it replies, with the one reader and writer of each API.
//!
//! The wire, the logs and recorded answers are all read here, so a reply means the same wherever it
//! came from. Requests and replies of every API are brought to the form of chat completions, which
//! is the form that the stages store: requests by `translate`, and replies by `replies`.

mod anthropic;
pub mod completions;
mod converse;
mod demands;
mod dialect;
mod error_body;
mod events;
pub mod gap;
mod gemini;
pub mod json;
mod message;
mod model_name;
mod reading;
mod replies;
mod reply;
mod request;
mod responses;
pub mod schema;
mod stop_reason;
#[cfg(test)]
pub(crate) mod tests;
mod tool_call;
mod tools;
mod translate;
mod unusable;
mod writing;

pub use demands::{AnswerFormat, offered_tools, prefill};
pub use dialect::Dialect;
pub use error_body::read_error;
pub use events::EventDecoder;
pub use message::{CALL_KEYS, Content, Message, Part, Role, calls_of, is_part_list};
pub use model_name::is_version_of;
pub use reading::{Reading, format_of};
pub use replies::{as_completion, is_reply, read_body, read_event, read_logged};
pub use reply::{Completion, Usage};
pub use request::{RawRequest, Request, TOKEN_LIMITS, messages_in, schema_format};
pub use stop_reason::StopReason;
pub use tool_call::ToolCall;
pub use tools::chat_tools;
pub use translate::{CONVERSATION_KEYS, read_request, write_request};
pub use unusable::Unusable;
