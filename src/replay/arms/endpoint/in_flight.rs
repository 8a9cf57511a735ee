//! Identical requests wait for the one that is in flight.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

use crate::endpoint::Failure;
use crate::endpoint::cache::Key;
use crate::records::Reply;
use crate::util::system::lock;

pub type SharedReply = Arc<OnceCell<Result<Reply, Failure>>>;

/// A place among those who wait for one request. The entry goes with the last of them.
pub struct InFlight<'a> {
    all: &'a Mutex<HashMap<Key, SharedReply>>,
    key: Key,
    pub shared: SharedReply,
}

impl<'a> InFlight<'a> {
    pub fn join(all: &'a Mutex<HashMap<Key, SharedReply>>, key: Key) -> Self {
        let shared = lock(all).entry(key).or_default().clone();
        Self { all, key, shared }
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut all = lock(self.all);
        // One count is the map's, and one is this entry's.
        if Arc::strong_count(&self.shared) <= 2 {
            all.remove(&self.key);
        }
    }
}
