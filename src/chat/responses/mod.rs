//! OpenAI's Responses API.

mod reply;
mod request;
mod write;

pub(super) use reply::{as_completion, assemble, piece};
pub(super) use request::{add_item, is_item, read_setting};
pub(super) use write::write;
