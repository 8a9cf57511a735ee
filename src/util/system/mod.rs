//! The operating system: threads, signals and child processes.

mod child;
mod diagnostics;
mod git;
mod group;
mod program;
mod signals;
mod threads;

pub use child::{Child, Role};
pub use git::Repository;
pub use program::Program;
pub use signals::{Signals, until_interrupted};
pub use threads::{cores, lock, map_in_parallel};
