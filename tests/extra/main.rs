//! The checks that need models, other servers or outside data. `.ci/run` sets them up.

// Shared with the main suite, which uses the parts that this one does not.
#[allow(dead_code, unused_imports)]
#[path = "../cli/support/mod.rs"]
mod support;

mod exports;
mod replay;
mod sources;
