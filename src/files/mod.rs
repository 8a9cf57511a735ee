//! Reading and writing the project's own files.

mod atomic;
mod fingerprint;
mod lines;
mod text;

pub use atomic::{write_atomically, write_bytes, write_json};
pub use fingerprint::Fingerprint;
pub use lines::{append_to, read_json_lines, write_json_lines};
pub use text::{read_json, read_text, repair_surrogates};
