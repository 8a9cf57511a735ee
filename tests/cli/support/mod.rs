//! What the tests share.

mod demo;
pub mod native;
mod project;
mod response;
pub mod review;
mod server;
pub mod traffic;
mod wait;

pub use demo::demo;
pub use project::{Project, Ran, assert_near, copy_folder};
pub use review::{Review, SHADOW, hostile_project};
pub use server::{FakeServer, Response, last_message};
pub use wait::wait_until;
