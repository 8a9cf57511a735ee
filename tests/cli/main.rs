//! The real binary, run as its users run it. A module per topic.

mod logs;
mod replay;
mod support;
