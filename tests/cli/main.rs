//! The real binary, run as its users run it. A module per topic.

mod architecture;
mod capacity;
mod ci;
mod demo;
mod docs;
mod gates;
mod graders;
mod logs;
mod pages;
mod pipelines;
mod planning;
mod prompts;
mod providers;
mod ranking;
mod releases;
mod replay;
mod replies;
mod review;
mod safety;
mod slips;
mod stages;
mod statistics;
mod support;
mod tune;
mod whole_answer;
mod whole_traffic;
