//! What the tests share.

mod response;
mod server;

pub use server::{FakeServer, Response, last_message};
