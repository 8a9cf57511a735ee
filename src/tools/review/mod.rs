//! A blind review: a person judges the cases on which a candidate and the reference differ.

mod export;
mod import;
mod question;
mod queue;
mod run;
mod server;

pub use export::{check_replaceable, export};
pub use import::import;
pub use queue::ReviewQueue;
pub use run::ReviewedRun;
pub use server::serve;
