//! OpenAI's chat completions API, which most servers speak.

mod read;
mod write;

pub use read::{BadBody, error_in, first_choice, read_message};
pub(super) use read::{
    assemble, is_completion, is_reply_message, read_body, read_chunk, read_text, read_whole,
};
pub use write::{Envelope, write_message};
