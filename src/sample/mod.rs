//! From log rows to weighted cases.

mod draw;

pub use draw::{Draw, Kept, Key, Tally, Weights};
