//! OpenAI's chat completions API, which most servers speak.

mod read;
mod write;

pub use read::{
    BadBody, error_in, first_choice, is_reply, read_body, read_chunk, read_logged, read_message,
};
pub use write::{Envelope, write_message};
