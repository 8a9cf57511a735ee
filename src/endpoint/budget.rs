//! What a run may still send, over all of its endpoints.

use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use crate::records::report::Spending;
use crate::util::error::{Error, Result};
use crate::util::system::lock;

#[derive(Default)]
pub struct Budget {
    max_requests: Option<u64>,
    max_cost: Option<f64>,
    spent: Mutex<Spent>,
    halt: CancellationToken,
}

#[derive(Default)]
struct Spent {
    /// Retries included.
    requests: u64,
    cost: f64,
    priced_answers: u64,
    priced_in_flight: u64,
    is_used_up: bool,
}

/// One request's claim on the budget while it is in flight.
pub struct Claim {
    budget: Arc<Budget>,
    /// What it may cost, where its endpoint has a price.
    guess: Option<f64>,
}

impl Budget {
    pub fn new(max_requests: Option<u64>, max_cost: Option<f64>) -> Arc<Self> {
        Arc::new(Self {
            max_requests,
            max_cost,
            ..Self::default()
        })
    }

    /// Whether a limit has turned a request away.
    pub fn is_used_up(&self) -> bool {
        lock(&self.spent).is_used_up
    }

    pub fn spending(&self) -> Spending {
        let spent = lock(&self.spent);
        Spending {
            requests: spent.requests,
            cost: (spent.priced_answers > 0).then_some(spent.cost),
        }
    }

    pub fn is_halted(&self) -> bool {
        self.halt.is_cancelled()
    }

    /// Turns away every request that is waiting. Those in flight go on.
    pub fn halt(&self) {
        self.halt.cancel();
    }

    pub async fn halted(&self) {
        self.halt.cancelled().await;
    }

    /// `guess` is what the request may cost, where its endpoint has a price.
    pub(super) fn claim(self: &Arc<Self>, guess: Option<f64>) -> Result<Claim> {
        let mut spent = lock(&self.spent);
        if let Some(limit) = self.limit_reached(&spent, guess) {
            spent.is_used_up = true;
            return Err(Error::abandoned(format!("stopped at {limit}")));
        }
        spent.requests += 1;
        spent.priced_in_flight += u64::from(guess.is_some());
        Ok(Claim {
            budget: self.clone(),
            guess,
        })
    }

    fn limit_reached(&self, spent: &Spent, guess: Option<f64>) -> Option<String> {
        if let Some(most) = self.max_requests.filter(|most| spent.requests >= *most) {
            return Some(format!("--max-requests {most}"));
        }
        let (most, guess) = (self.max_cost?, guess?);
        let expected = spent.cost + spent.usual_cost(guess) * (spent.priced_in_flight + 1) as f64;
        (expected > most).then(|| format!("--max-cost {most}"))
    }

    /// Whether requests must go one at a time, because nothing yet tells what an answer costs.
    pub(super) fn lacks_a_cost(&self) -> bool {
        self.max_cost.is_some() && lock(&self.spent).priced_answers == 0
    }
}

impl Spent {
    /// The mean cost of an answer so far, or else the guess.
    fn usual_cost(&self, guess: f64) -> f64 {
        match self.priced_answers {
            0 => guess,
            answers => self.cost / answers as f64,
        }
    }
}

impl Claim {
    pub fn pay(self, cost: Option<f64>) {
        let mut spent = lock(&self.budget.spent);
        spent.cost += cost.unwrap_or_default();
        spent.priced_answers += u64::from(cost.is_some());
    }

    /// Pays for a reply that could not be read, which the server charges for all the same.
    pub fn pay_as_usual(self) {
        let usual = |guess| lock(&self.budget.spent).usual_cost(guess);
        let cost = self.guess.map(usual);
        self.pay(cost);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&self.budget.spent).priced_in_flight -= u64::from(self.guess.is_some());
    }
}
