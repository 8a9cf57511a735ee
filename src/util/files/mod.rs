//! Reading the project's own files, and holding their text.

mod fingerprint;
mod large_json;
mod lines;
mod spool;
mod text;

pub use fingerprint::Fingerprint;
pub use large_json::{
    MOST_VALUES, folded, is_large_json, parse_folded, parse_json, string_length, unfold_at,
    unfolded,
};
pub use lines::{LFS_POINTER, read_json_lines};
pub use spool::Spooled;
pub use text::{read_json, read_text, repair_surrogates};
