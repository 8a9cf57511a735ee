//! Whatever answers a request: an endpoint, an answer in the row, a file of answers, a cascade or
//! a race.

mod answerer;
mod cascade;
mod endpoint;
mod question;
mod race;
mod recorded;

pub use answerer::Answerer;
pub use cascade::logged_hop;
pub use endpoint::{Call, EndpointArm, Mode};
pub use question::{Bodies, Context, Question, Trust};
