//! Asks one endpoint: its replicas, limits and retries, and the forms that its replies take.

mod adapt;
mod address;
mod advice;
mod budget;
pub mod cache;
mod command;
mod connect;
mod fault;
mod health;
mod identity;
mod preview;
mod probe;
mod rate_limiter;
mod replica;
mod retry;
mod send;
mod slots;
mod transport;

use std::sync::{Arc, Mutex};

pub use address::Address;
pub use budget::Budget;
pub use command::input_for;
pub use connect::DEFAULT_CONCURRENCY;
pub use identity::Identity;
pub use preview::Preview;
pub use probe::{Probe, Readiness};
pub use rate_limiter::tokens_in;
pub use send::cost_of;

use self::fault::{FatalCause, FaultKind};
use crate::config::Endpoint;
use crate::records::Reply;
use crate::util::error::Error;
use crate::util::system::lock;

/// A connected endpoint. Its limits hold over all who share it.
pub struct Client {
    endpoint: Endpoint,
    replicas: Vec<replica::Replica>,
    absent_at_first: Vec<String>,
    identity: Identity,
    slots: Arc<slots::Slots>,
    rate_limiter: rate_limiter::RateLimiter,
    adapter: adapt::Adapter,
    health: Mutex<health::Health>,
    budget: Arc<Budget>,
    /// Held by the one request that finds out what an answer costs.
    first_priced: tokio::sync::Mutex<()>,
    reproducible: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Route {
    #[default]
    Chat,
    /// The same, streamed, so that a server stops work on a request that is dropped.
    Stream,
    /// A path under the URL without its `/v1`. The reply's `text` is the JSON that came back.
    Other(&'static str),
}

/// An answer that still holds its slot. Store it before dropping it, and a crash repeats no more
/// requests than can be in flight.
pub struct Answered {
    /// Its `served_by` is the name that the server gave its model in this reply.
    pub reply: Reply,
    _slot: slots::Slot,
}

/// Why no answer was had.
#[derive(Debug, Clone)]
pub enum Failure {
    /// This request failed, and others may not.
    Case(CaseFailure),
    /// There is no use in sending more.
    Stop(Error),
    /// The same, and answers since the last `confirm_identity` may be another model's.
    Swapped(Error),
}

/// Why one request got no answer.
#[derive(Debug, Clone)]
pub struct CaseFailure {
    pub message: String,
    /// Whether the server found fault with the request, so that sending it again is of no use.
    pub is_bad_request: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Stop(error)
    }
}

impl Failure {
    pub fn case(message: impl Into<String>) -> Self {
        Self::Case(CaseFailure {
            message: message.into(),
            is_bad_request: false,
        })
    }

    /// Says where it happened, such as in which arm of a pipeline.
    pub fn at(self, place: &str) -> Self {
        match self {
            Self::Case(mut case) => {
                case.message = format!("{place}: {}", case.message);
                Self::Case(case)
            }
            Self::Stop(error) => Self::Stop(error.at(place)),
            Self::Swapped(error) => Self::Swapped(error.at(place)),
        }
    }

    pub fn into_error(self) -> Error {
        match self {
            Self::Case(case) => Error::abandoned(case.message),
            Self::Stop(error) | Self::Swapped(error) => error,
        }
    }
}

impl Client {
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The most requests that can be in flight.
    pub fn concurrency(&self) -> usize {
        self.slots.total()
    }

    /// Replicas that did not answer at first. They join when they do.
    pub fn absent_at_first(&self) -> &[String] {
        &self.absent_at_first
    }

    /// A stored answer shows that requests like these can succeed.
    pub fn count_cached_answer(&self) {
        lock(&self.health).answered_from_cache();
    }

    /// Asks every replica anew which model it serves, and says whether that is now known. A replica
    /// that is gone cannot be asked, and its fellows speak for it.
    pub async fn confirm_identity(&self) -> Result<bool, Failure> {
        let (mut any_replied, mut any_silent) = (false, false);
        for replica in &self.replicas {
            replica.mark_unchecked();
            match replica
                .check_identity(&self.endpoint.model, &self.identity)
                .await
            {
                Ok(()) => any_replied = true,
                Err(fault) => match fault.kind {
                    FaultKind::Fatal(FatalCause::Swapped) => return Err(self.stop(replica, &fault)),
                    FaultKind::Unreachable | FaultKind::Loading => {}
                    _ => any_silent = true,
                },
            }
        }
        Ok(any_replied && !any_silent)
    }
}
