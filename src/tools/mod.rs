//! The commands that are no stage of the pipeline, with one folder for each command's work.

pub mod ask;
pub mod check;
pub mod demo;
pub mod diff;
pub mod init;
pub mod plan;
pub mod review;
pub mod serve;
pub mod tune;
