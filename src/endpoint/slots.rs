//! How many requests each replica has in flight. The limit halves under pressure and creeps back.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use crate::util::system::lock;

/// Until the first answer, only a few requests go out, so that a wrong key costs only those.
const OPENING_REQUESTS: usize = 4;
const OPENING: Duration = Duration::from_millis(250);
/// How long a replica that could not be reached is passed over.
const ABSENCE: Duration = Duration::from_secs(1);

pub struct Slots {
    state: Mutex<State>,
    /// Only the request at its head looks for a slot, so requests leave in the order they came.
    queue: tokio::sync::Mutex<()>,
    changed: Notify,
}

struct State {
    replicas: Vec<ReplicaLoad>,
    total: usize,
    opening_until: Option<Instant>,
    opened: bool,
    issued: u64,
}

#[derive(Default)]
struct ReplicaLoad {
    busy: usize,
    limit: usize,
    ceiling: usize,
    /// Answers since the limit last changed.
    answered: usize,
    last_ticket: u64,
    /// Requests up to this one were sent before the last cut, so their faults do not cut again.
    cut_at_ticket: u64,
    paused_until: Option<Instant>,
    absent_until: Option<Instant>,
}

/// The right to have one request in flight on one replica, until it is dropped.
pub struct Slot {
    slots: Arc<Slots>,
    pub replica: usize,
    ticket: u64,
}

impl Slots {
    /// `limits` has an entry for each replica, and `total` bounds their sum.
    pub fn new(limits: &[usize], total: usize) -> Arc<Self> {
        let replicas = limits.iter().map(|&limit| ReplicaLoad {
            limit,
            ceiling: limit,
            ..ReplicaLoad::default()
        });
        Arc::new(Self {
            state: Mutex::new(State {
                replicas: replicas.collect(),
                total,
                opening_until: None,
                opened: false,
                issued: 0,
            }),
            queue: tokio::sync::Mutex::default(),
            changed: Notify::new(),
        })
    }

    pub fn total(&self) -> usize {
        lock(&self.state).total
    }

    pub async fn take(self: &Arc<Self>) -> Slot {
        let _head = self.queue.lock().await;
        loop {
            let now = Instant::now();
            let next_change = {
                let mut state = lock(&self.state);
                if let Some((replica, ticket)) = state.issue(now) {
                    return Slot {
                        slots: self.clone(),
                        replica,
                        ticket,
                    };
                }
                state.next_change(now)
            };
            match next_change {
                Some(at) => drop(tokio::time::timeout_at(at, self.changed.notified()).await),
                None => self.changed.notified().await,
            }
        }
    }
}

impl State {
    fn issue(&mut self, now: Instant) -> Option<(usize, u64)> {
        let pending = |until: Option<Instant>| until.is_some_and(|until| until > now);
        let opening = !self.opened && *self.opening_until.get_or_insert(now + OPENING) > now;
        let busy: usize = self.replicas.iter().map(|replica| replica.busy).sum();
        if busy >= self.total || opening && busy >= OPENING_REQUESTS {
            return None;
        }
        let all_absent = self
            .replicas
            .iter()
            .all(|replica| pending(replica.absent_until));
        let (index, replica) = (self.replicas.iter_mut().enumerate())
            .filter(|(_, replica)| replica.busy < replica.limit && !pending(replica.paused_until))
            .filter(|(_, replica)| all_absent || !pending(replica.absent_until))
            .min_by_key(|(_, replica)| (replica.busy, replica.last_ticket))?;
        self.issued += 1;
        replica.busy += 1;
        replica.last_ticket = self.issued;
        Some((index, self.issued))
    }

    /// When the passing of time alone may free a slot.
    fn next_change(&self, now: Instant) -> Option<Instant> {
        let replicas = self.replicas.iter();
        replicas
            .flat_map(|replica| [replica.paused_until, replica.absent_until])
            .chain([self.opening_until.filter(|_| !self.opened)])
            .flatten()
            .filter(|at| *at > now)
            .min()
    }
}

impl Slot {
    pub fn answered(&self) {
        let mut state = lock(&self.slots.state);
        state.opened = true;
        let replica = &mut state.replicas[self.replica];
        replica.answered += 1;
        if replica.answered >= replica.limit && replica.limit < replica.ceiling {
            replica.limit += 1;
            replica.answered = 0;
        }
    }

    /// Halves the limit. With `for_good`, it never again reaches what it was.
    pub fn back_off(&self, for_good: bool) {
        self.change(|replica| {
            if self.ticket > replica.cut_at_ticket {
                replica.cut_at_ticket = replica.last_ticket;
                replica.answered = 0;
                if for_good {
                    replica.ceiling = (replica.limit - 1).max(1);
                }
                replica.limit = (replica.limit / 2).max(1);
            }
        });
    }

    pub fn pause_replica(&self, wait: Duration) {
        let until = Some(Instant::now() + wait);
        self.change(|replica| replica.paused_until = replica.paused_until.max(until));
    }

    pub fn mark_replica_absent(&self) {
        self.change(|replica| replica.absent_until = Some(Instant::now() + ABSENCE));
    }

    fn change(&self, change: impl FnOnce(&mut ReplicaLoad)) {
        change(&mut lock(&self.slots.state).replicas[self.replica]);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.change(|replica| replica.busy -= 1);
        self.slots.changed.notify_one();
    }
}
