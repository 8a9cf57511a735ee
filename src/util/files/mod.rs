//! Reading the project's own files.

mod fingerprint;
mod lines;
mod text;

pub use fingerprint::Fingerprint;
pub use lines::{LFS_POINTER, read_json_lines};
pub use text::{read_json, read_text, repair_surrogates};
