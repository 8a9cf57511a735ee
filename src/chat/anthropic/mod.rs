//! Anthropic's Messages API.

mod reply;
mod request;
mod write;

pub(super) use reply::{as_completion, assemble, piece};
pub(super) use request::{add_turn, is_turn, read_setting};
pub(super) use write::write;
