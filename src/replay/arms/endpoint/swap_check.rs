//! Catches a model that is swapped in mid-run without a single failed request.
//!
//! An answer is stored at once, and counts as unconfirmed until the server has again given the
//! same account of its model.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::endpoint::cache::Key;
use crate::endpoint::{Client, Failure};
use crate::util::system::lock;

const INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_CHECK: Duration = Duration::from_secs(30);
/// Of those that could not be confirmed because a replica was away, only the latest are kept.
const MOST_UNCONFIRMED: usize = 100_000;

pub struct SwapCheck {
    state: Mutex<State>,
}

struct State {
    last_check: Instant,
    unconfirmed: Vec<Key>,
}

impl SwapCheck {
    pub fn new() -> Self {
        Self {
            state: Mutex::new(State {
                last_check: Instant::now(),
                unconfirmed: Vec::new(),
            }),
        }
    }

    /// Notes a stored answer, and says whether the caller should now confirm.
    pub fn is_due_after(&self, stored: Option<Key>) -> bool {
        let mut state = lock(&self.state);
        state.unconfirmed.extend(stored);
        let is_due = state.last_check.elapsed() >= INTERVAL;
        if is_due {
            state.last_check = Instant::now();
        }
        is_due
    }

    /// Whether every answer so far is confirmed.
    pub async fn confirm(&self, client: &Client) -> Result<bool, Failure> {
        let covered = self.take_unconfirmed();
        let outcome = tokio::time::timeout(LONGEST_CHECK, client.confirm_identity());
        let outcome = outcome.await.unwrap_or(Ok(false));
        if !matches!(outcome, Ok(true)) {
            let kept = covered.len().saturating_sub(MOST_UNCONFIRMED);
            lock(&self.state).unconfirmed.extend(&covered[kept..]);
        }
        outcome.map(|is_confirmed| is_confirmed || covered.is_empty())
    }

    pub fn take_unconfirmed(&self) -> Vec<Key> {
        std::mem::take(&mut lock(&self.state).unconfirmed)
    }
}
