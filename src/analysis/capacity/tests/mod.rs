mod erlang;
mod history;
mod queue;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::queue::{Job, Server};

fn server(slots: usize, max_wait: f64) -> Server {
    Server {
        slots,
        max_wait,
        deadline: f64::INFINITY,
        slowdown: 0.0,
        cancel_frees_slot: true,
    }
}

fn generator(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn exponential(rng: &mut ChaCha8Rng, mean: f64) -> f64 {
    -mean * (1.0 - rng.random::<f64>()).ln()
}

fn poisson_times(rng: &mut ChaCha8Rng, rate: f64, count: usize) -> Vec<f64> {
    let mut now = 0.0;
    let next = |_| {
        now += exponential(rng, rate.recip());
        now
    };
    (0..count).map(next).collect()
}

/// With a mean of one second.
fn exponential_jobs(rng: &mut ChaCha8Rng, count: usize) -> Vec<Job> {
    (0..count)
        .map(|_| Job::single(exponential(rng, 1.0) as f32))
        .collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}
