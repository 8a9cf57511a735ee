//! Hands out a scan's work. A stream is read by one thread at a time, and only for as long as one
//! block takes; a thread that finds every stream busy opens the next file.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};

use super::input::Input;
use super::parquet::RowGroup;
use super::text_stream::TextStream;
use crate::util::system::lock;

pub enum Step {
    Open(Input),
    Read(Box<TextStream>),
    Decode(RowGroup),
}

pub struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    steps: VecDeque<Step>,
    /// Threads that may yet put steps back.
    leases: usize,
    stopped: bool,
}

/// Keeps idle threads waiting until its holder has put back what follows from its step.
pub struct Lease<'a>(&'a Queue);

impl Queue {
    pub fn new(inputs: &[Input]) -> Self {
        Self {
            state: Mutex::new(State {
                steps: inputs.iter().cloned().map(Step::Open).collect(),
                leases: 0,
                stopped: false,
            }),
            changed: Condvar::new(),
        }
    }

    /// Waits for a step. There is none once all is read, or the scan was stopped.
    pub fn take(&self) -> Option<(Step, Lease<'_>)> {
        let must_wait =
            |state: &mut State| !state.stopped && state.steps.is_empty() && state.leases > 0;
        let waited = self.changed.wait_while(lock(&self.state), must_wait);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if state.stopped {
            return None;
        }
        let step = state.steps.pop_front()?;
        state.leases += 1;
        Some((step, Lease(self)))
    }

    pub fn stop(&self) {
        lock(&self.state).stopped = true;
        self.changed.notify_all();
    }
}

impl Lease<'_> {
    /// Puts steps at the front, so that few files are open at once.
    pub fn put_back(self, steps: impl DoubleEndedIterator<Item = Step>) {
        let mut state = lock(&self.0.state);
        for step in steps.rev() {
            state.steps.push_front(step);
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        lock(&self.0.state).leases -= 1;
        self.0.changed.notify_all();
    }
}
