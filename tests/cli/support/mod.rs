//! What the tests share.

mod project;
mod response;
mod server;

pub use project::{Project, Ran, assert_near};
pub use server::{FakeServer, Response, last_message};
