//! From gates to a verdict.

pub mod lint;
