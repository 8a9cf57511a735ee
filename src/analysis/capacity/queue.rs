//! The queue simulation: first come, first served, on slots that may slow each other down.
//!
//! All busy slots advance at one rate, so a request ends when the *progress* made since the start
//! of time reaches a mark fixed on admission. A change of rate then moves nothing in the heap, and
//! an arrival costs O(log slots).

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// Times closer than this are one moment, so that rounding cannot turn a request away.
const INSTANT: f64 = 1e-6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Server {
    pub slots: usize,
    /// This and `deadline` are infinite where the server has no such limit.
    pub max_wait: f64,
    pub deadline: f64,
    pub slowdown: f64,
    pub cancel_frees_slot: bool,
}

/// What a request needs, in seconds on a machine that it has to itself.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Job {
    /// The sum of its calls.
    pub work: f32,
    /// The least time in which they can be done. Below `work`, it takes further slots that are free.
    pub span: f32,
    /// Calls to hosted arms, which take no slot.
    pub outside: f32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Served,
    Rejected,
    Cancelled,
}

/// What became of one simulated request.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Completion {
    pub outcome: Status,
    /// Whether it left the queue for a slot.
    pub admitted: bool,
    pub wait: f32,
    /// The seconds from arrival until the client had an answer or gave up.
    pub latency: f32,
}

impl Job {
    pub fn single(seconds: f32) -> Self {
        Self {
            work: seconds,
            span: seconds,
            outside: 0.0,
        }
    }
}

/// How many times longer a request takes while `busy` slots are in use.
pub fn stretch(slowdown: f64, busy: usize) -> f64 {
    1.0 + slowdown * busy.saturating_sub(1) as f64
}

/// Gives what became of each arrival. `times` must ascend, and each has its job.
pub fn simulate(server: Server, times: &[f64], jobs: &[Job]) -> Vec<Completion> {
    let rejected = Completion {
        outcome: Status::Rejected,
        admitted: false,
        wait: 0.0,
        latency: 0.0,
    };
    let mut queue = Queue {
        server,
        times,
        jobs,
        completions: vec![rejected; times.len()],
        held: vec![0; times.len()],
        now: 0.0,
        progress: 0.0,
        busy: 0,
        finishing: BinaryHeap::new(),
        expiring: VecDeque::new(),
        waiting: VecDeque::new(),
    };
    for (request, &time) in times.iter().enumerate() {
        queue.run_until(time);
        queue.move_to(time);
        queue.arrive(request);
    }
    queue.run_until(f64::INFINITY);
    queue.completions
}

struct Queue<'a> {
    server: Server,
    times: &'a [f64],
    jobs: &'a [Job],
    completions: Vec<Completion>,
    /// The slots that each request holds now.
    held: Vec<u16>,
    now: f64,
    progress: f64,
    busy: usize,
    /// The mark at which each admitted request ends. The bits of a positive float sort as it does.
    finishing: BinaryHeap<Reverse<(u64, usize)>>,
    /// Admitted requests in the order of their deadlines.
    expiring: VecDeque<usize>,
    waiting: VecDeque<usize>,
}

impl Queue<'_> {
    fn arrive(&mut self, request: usize) {
        if self.jobs[request].work <= 0.0 {
            self.completions[request].admitted = true;
            self.answer(request, self.now);
        } else if self.busy < self.server.slots {
            self.admit(request);
        } else if self.server.max_wait > 0.0 {
            self.waiting.push_back(request);
        }
    }

    fn admit(&mut self, request: usize) {
        let Job { work, span, .. } = self.jobs[request];
        let wanted = if span < work {
            (work / span).ceil()
        } else {
            1.0
        };
        let taken = (wanted as usize).min(self.server.slots - self.busy);
        let mark = self.progress + f64::from(span.max(work / taken as f32));
        self.finishing.push(Reverse((mark.to_bits(), request)));
        if self.server.cancel_frees_slot && self.server.deadline.is_finite() {
            self.expiring.push_back(request);
        }
        self.busy += taken;
        self.held[request] = taken as u16;
        self.completions[request].admitted = true;
        self.completions[request].wait = (self.now - self.times[request]) as f32;
    }

    /// Ends every request that is done or cancelled by then, and fills its slots from the queue.
    fn run_until(&mut self, time: f64) {
        while let Some((finish, finisher)) = self.next_finish() {
            let expiry = self.next_expiry().filter(|(at, _)| at + INSTANT < finish);
            let (at, request) = expiry.unwrap_or((finish, finisher));
            if at > time + INSTANT {
                return;
            }
            self.move_to(at);
            match expiry {
                Some(_) => self.give_up(request, Status::Cancelled, self.server.deadline),
                None => self.answer(request, at),
            }
            self.busy -= usize::from(std::mem::take(&mut self.held[request]));
            self.admit_waiting();
        }
    }

    fn next_finish(&mut self) -> Option<(f64, usize)> {
        loop {
            let Reverse((mark, request)) = *self.finishing.peek()?;
            if self.held[request] > 0 {
                let left = f64::from_bits(mark) - self.progress;
                let time = self.now + left * stretch(self.server.slowdown, self.busy);
                return Some((time, request));
            }
            self.finishing.pop();
        }
    }

    fn next_expiry(&mut self) -> Option<(f64, usize)> {
        loop {
            let request = *self.expiring.front()?;
            if self.held[request] > 0 {
                return Some((self.times[request] + self.server.deadline, request));
            }
            self.expiring.pop_front();
        }
    }

    fn move_to(&mut self, time: f64) {
        if time > self.now {
            self.progress += (time - self.now) / stretch(self.server.slowdown, self.busy);
            self.now = time;
        }
    }

    /// A request that waited too long held nothing up, so it need only be noticed here.
    fn admit_waiting(&mut self) {
        let Server {
            max_wait, deadline, ..
        } = self.server;
        while self.busy < self.server.slots
            && let Some(request) = self.waiting.pop_front()
        {
            let waited = self.now - self.times[request];
            if waited <= max_wait + INSTANT && waited < deadline {
                self.admit(request);
            } else if max_wait <= deadline {
                self.give_up(request, Status::Rejected, max_wait);
            } else {
                self.give_up(request, Status::Cancelled, deadline);
            }
        }
    }

    fn answer(&mut self, request: usize, time: f64) {
        let latency = time - self.times[request] + f64::from(self.jobs[request].outside);
        if latency > self.server.deadline + INSTANT {
            return self.give_up(request, Status::Cancelled, self.server.deadline);
        }
        self.completions[request].outcome = Status::Served;
        self.completions[request].latency = latency as f32;
    }

    fn give_up(&mut self, request: usize, outcome: Status, after: f64) {
        self.completions[request].outcome = outcome;
        self.completions[request].latency = after as f32;
    }
}
