//! Hands out a scan's work. A stream is read by one thread at a time, and only for as long as one
//! block takes; a thread that finds every stream busy opens the next file.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};

use super::input::Input;
use super::parquet::RowGroup;
use super::text_stream::TextStream;
use crate::util::system::lock;

pub enum Work {
    Open(Input),
    Read(Box<TextStream>),
    Decode(RowGroup),
}

pub struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    jobs: VecDeque<Work>,
    /// Threads that may yet put jobs back.
    leases: usize,
    stopped: bool,
}

/// Keeps idle threads waiting until its holder has put back what follows from its job.
pub struct Lease<'a>(&'a Queue);

impl Queue {
    pub fn new(inputs: &[Input]) -> Self {
        Self {
            state: Mutex::new(State {
                jobs: inputs.iter().cloned().map(Work::Open).collect(),
                leases: 0,
                stopped: false,
            }),
            changed: Condvar::new(),
        }
    }

    /// Waits for a job. There is none once all is read, or the scan was stopped.
    pub fn take(&self) -> Option<(Work, Lease<'_>)> {
        let must_wait =
            |state: &mut State| !state.stopped && state.jobs.is_empty() && state.leases > 0;
        let waited = self.changed.wait_while(lock(&self.state), must_wait);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if state.stopped {
            return None;
        }
        let job = state.jobs.pop_front()?;
        state.leases += 1;
        Some((job, Lease(self)))
    }

    pub fn stop(&self) {
        lock(&self.state).stopped = true;
        self.changed.notify_all();
    }
}

impl Lease<'_> {
    /// Puts jobs at the front, so that few files are open at once.
    pub fn put_back(self, jobs: impl DoubleEndedIterator<Item = Work>) {
        let mut state = lock(&self.0.state);
        for job in jobs.rev() {
            state.jobs.push_front(job);
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        lock(&self.0.state).leases -= 1;
        self.0.changed.notify_all();
    }
}
