//! How far a candidate's gates have read their queues, where a run may stop before its sample ends.

/// One gate's cases, in the order in which it reads them.
#[derive(Debug, Clone)]
pub struct Queue {
    pub cases: Vec<usize>,
    pub read: usize,
    pub stop: Stop,
    /// Whether the log has no further case for it, whatever the size of the draw.
    pub is_whole_log: bool,
}

/// Why a gate reads no further.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stop {
    Settled,
    OtherGateFailed,
    /// Its next case has not been asked. This many more should be.
    NotAsked {
        step: usize,
    },
    /// Its next case needs a label.
    Waiting,
    OutOfCases,
    OutOfBudget,
}

#[derive(Debug, Clone, Default)]
pub struct Reading {
    /// For each gate. One without a queue is decided on the sample as drawn.
    pub queues: Vec<Option<Queue>>,
    /// For each case, whether a gate has read it. It is empty where the whole sample is read.
    pub is_read: Vec<bool>,
}

impl Reading {
    pub fn queue(&self, gate: usize) -> Option<&Queue> {
        self.queues.get(gate)?.as_ref()
    }

    pub fn includes(&self, case: usize) -> bool {
        self.is_read.get(case) != Some(&false)
    }
}
