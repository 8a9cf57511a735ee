//! The real binary, run as its users run it. A module per topic.

mod capacity;
mod demo;
mod gates;
mod logs;
mod prompts;
mod replay;
mod slips;
mod stages;
mod support;
