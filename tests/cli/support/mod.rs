//! What the tests share.

mod demo;
mod project;
mod response;
mod server;

pub use demo::demo;
pub use project::{Project, Ran, assert_near, copy_folder};
pub use server::{FakeServer, Response, last_message};
