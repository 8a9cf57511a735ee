//! A blind review: a person judges the cases on which a candidate and the reference differ.

mod docket;
mod export;
mod import;
mod question;
mod server;

pub use docket::Docket;
pub use export::{check_replaceable, export};
pub use import::import;
pub use server::serve;
