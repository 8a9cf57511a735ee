//! What is said to a model and what it replies, with the one reader and writer of each API.
//!
//! The wire, the logs and recorded answers are all read here, so a reply means the same wherever it
//! came from. Requests and messages are kept in the form of chat completions, which is the form
//! that the stages store. Another API is one more reader and writer, like `completions`.

pub mod completions;
mod demands;
mod events;
pub mod json;
mod message;
mod model_name;
mod reply;
mod request;
pub mod schema;
mod stop_reason;
mod tool_call;
mod unusable;

pub use demands::{AnswerFormat, offered_tools, prefill};
pub use events::EventDecoder;
pub use message::{Content, Message, Part, Role, is_part_list};
pub use model_name::is_version_of;
pub use reply::{Completion, Usage};
pub use request::{RawRequest, Request, TOKEN_LIMITS, messages_in, schema_format};
pub use stop_reason::StopReason;
pub use tool_call::ToolCall;
pub use unusable::Unusable;
