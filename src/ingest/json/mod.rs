//! JSON Lines, a JSON array, and concatenated documents.

mod framing;
mod mask;
mod repair;
mod select;
mod skim;
mod strings;

pub use self::mask::{Hole, Masked, Masker};
pub use framing::{ARRAY_CUT_SHORT, Framing, sniff};
pub use repair::MAX_DEPTH;
pub use select::{Parser, parse_whole};
