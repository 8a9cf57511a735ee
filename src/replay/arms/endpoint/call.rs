//! One request to an endpoint, and what keeps its answer apart from others.

use crate::endpoint::{Preview, Route};
use crate::records::{Attempt, GREEDY};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub body: &'a str,
    pub route: Route,
    pub attempt: Attempt,
    /// A race's sampled paths are stored apart, also where the server takes no seed.
    pub path: usize,
    /// How many earlier cases have the same request. Where it is sampled, each gets its own answer.
    pub copy: usize,
    /// Ties a further asking to the other side's.
    pub occasion: Option<[u8; 32]>,
    /// Whether a gate reads its latency, which an earlier replay cannot tell.
    pub is_timed: bool,
    /// Is shown a streamed reply as it comes, where the endpoint has no cache.
    pub preview: Option<&'a Preview>,
}

impl<'a> Call<'a> {
    pub fn new(body: &'a str, route: Route, attempt: Attempt) -> Self {
        Self {
            body,
            route,
            attempt,
            path: GREEDY,
            copy: 0,
            occasion: None,
            is_timed: false,
            preview: None,
        }
    }

    /// What keeps apart calls that have one body and must not share an answer. These words are in
    /// the cache's keys, so they cannot change.
    pub(super) fn purpose(&self, reproducible: bool) -> String {
        let path = format!("path {}", self.path);
        let attempt = format!("attempt {}", self.attempt.0);
        let copy = format!("copy {}", self.copy);
        let occasion = self.occasion.map(hex::encode);
        let parts = [
            occasion.as_deref(),
            (self.path != GREEDY).then_some(path.as_str()),
            (self.attempt == Attempt::RERUN).then_some("control"),
            (self.attempt > Attempt::RERUN).then_some(attempt.as_str()),
            (self.copy > 0).then_some(copy.as_str()),
            reproducible.then_some("reproducible"),
            match self.route {
                Route::Chat | Route::Stream => None,
                Route::Other(path) => Some(path),
            },
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_attempt_has_its_own_key_and_the_first_two_keep_the_released_ones() {
        let purpose = |attempt| Call::new("{}", Route::Chat, Attempt(attempt)).purpose(false);
        assert_eq!(
            [1, 2, 3, 4].map(purpose),
            ["", "control", "attempt 3", "attempt 4"]
        );
    }
}
