//! The simulation against the closed forms of queueing theory. Service takes a second on average.

use rand::RngExt;

use super::{assert_near, exponential_jobs, generator, poisson_times, server};
use crate::analysis::capacity::outlook::Outlook;
use crate::analysis::capacity::queue::{Job, Server, Status, simulate};
use crate::analysis::capacity::tally::{Counts, SamplingError, mean_wait};
use crate::analysis::capacity::traffic::scale;

const ARRIVALS: usize = 200_000;
const WHOLE_LOG: SamplingError = SamplingError {
    level: 0.95,
    logged_share: 1.0,
};

fn erlang_b(slots: usize, load: f64) -> f64 {
    (1..=slots).fold(1.0, |blocked, n| {
        load * blocked / (n as f64 + load * blocked)
    })
}

fn erlang_c(slots: usize, load: f64) -> f64 {
    let blocked = erlang_b(slots, load);
    blocked / (1.0 - load / slots as f64 * (1.0 - blocked))
}

/// The share that is lost with one slot and a fixed patience.
fn barrer(load: f64, patience: f64) -> f64 {
    let late = (-(1.0 - load) * patience).exp();
    (1.0 - load) * load * late / (1.0 - load * load * late)
}

#[test]
fn without_waiting_it_is_erlang_b_whatever_the_service_times() {
    assert_near(erlang_b(2, 1.0), 0.2, 1e-12);
    let mut rng = generator(1);
    for (slots, load) in [(1, 0.5), (2, 1.4), (20, 18.0)] {
        let times = poisson_times(&mut rng, load, ARRIVALS);
        for jobs in [
            exponential_jobs(&mut rng, ARRIVALS),
            vec![Job::single(1.0); ARRIVALS],
        ] {
            let counts = Counts::of(&simulate(server(slots, 0.0), &times, &jobs));
            assert_near(counts.share(Status::Rejected), erlang_b(slots, load), 0.005);
        }
    }
}

#[test]
fn with_unlimited_waiting_it_is_erlang_c() {
    assert_near(erlang_c(2, 1.0), 1.0 / 3.0, 1e-12);
    let mut rng = generator(2);
    for (slots, load) in [(1, 0.5), (2, 1.4), (10, 7.0)] {
        let times = poisson_times(&mut rng, load, ARRIVALS);
        let jobs = exponential_jobs(&mut rng, ARRIVALS);
        let completions = simulate(server(slots, f64::INFINITY), &times, &jobs);
        let waited = completions
            .iter()
            .filter(|completion| completion.wait > 0.0)
            .count() as f64;
        assert_near(waited / ARRIVALS as f64, erlang_c(slots, load), 0.01);
        let wait = erlang_c(slots, load) / (slots as f64 - load);
        assert_near(mean_wait(&completions).unwrap(), wait, 0.08 * wait);
        assert_eq!(Counts::of(&completions).overflow(), 0.0);
    }
}

#[test]
fn with_a_limit_on_waiting_it_is_barrers_formula() {
    let (load, patience) = (0.8, 2.0);
    let mut rng = generator(3);
    let times = poisson_times(&mut rng, load, ARRIVALS);
    let completions = simulate(
        server(1, patience),
        &times,
        &exponential_jobs(&mut rng, ARRIVALS),
    );
    assert_near(
        Counts::of(&completions).share(Status::Rejected),
        barrer(load, patience),
        0.005,
    );
}

/// Under processor sharing a request takes 1 / (1 - load) times its own length, on average.
#[test]
fn fully_shared_slots_are_processor_sharing() {
    let shared = Server {
        slowdown: 1.0,
        ..server(1000, 0.0)
    };
    let times = poisson_times(&mut generator(4), 0.6, ARRIVALS);
    let completions = simulate(shared, &times, &vec![Job::single(1.0); ARRIVALS]);
    let total: f64 = completions
        .iter()
        .map(|completion| f64::from(completion.latency))
        .sum();
    assert_near(total / ARRIVALS as f64, 2.5, 0.06);
}

#[test]
fn a_thinned_log_scales_back_to_erlang_b() {
    let mut rng = generator(5);
    for probability in [0.4, 0.05] {
        let rows = (ARRIVALS as f64 * probability) as usize;
        let logged = poisson_times(&mut rng, 1.4 * probability, rows);
        let weights = vec![probability.recip() as f32; rows];
        let times = scale(&logged, &weights, Outlook::Expected, &mut rng).times;
        let jobs = exponential_jobs(&mut rng, times.len());
        let counts = Counts::of(&simulate(server(2, 0.0), &times, &jobs));
        assert_near(counts.overflow(), erlang_b(2, 1.4), 0.01);
    }
}

#[test]
fn a_thinned_log_keeps_its_bursts() {
    let mut rng = generator(6);
    // A minute at a load of 4, and then four minutes of silence.
    let steady = poisson_times(&mut rng, 4.0, 60_000);
    let bursty = steady
        .iter()
        .map(|time| time + 240.0 * (time / 60.0).floor());
    let logged: Vec<f64> = bursty.filter(|_| rng.random_bool(0.2)).collect();
    let overflow = |outlook| {
        let mut rng = generator(7);
        let times = scale(&logged, &vec![5.0; logged.len()], outlook, &mut rng).times;
        let jobs = exponential_jobs(&mut rng, times.len());
        Counts::of(&simulate(server(2, 0.0), &times, &jobs)).overflow()
    };
    assert_near(overflow(Outlook::Expected), erlang_b(2, 4.0), 0.03);
    assert!(overflow(Outlook::Worst) > erlang_b(2, 4.0));
}

#[test]
fn bursts_too_short_to_show_in_a_thinned_log_are_within_the_range() {
    let mut rng = generator(10);
    // Five seconds at a load of 3, and then ten of silence: three logged rows to a burst.
    let steady = poisson_times(&mut rng, 3.0, 60_000);
    let bursty: Vec<f64> = steady
        .iter()
        .map(|time| time + 10.0 * (time / 5.0).floor())
        .collect();
    let logged: Vec<f64> = bursty
        .iter()
        .copied()
        .filter(|_| rng.random_bool(0.2))
        .collect();
    let weights = vec![5.0; logged.len()];
    let [best, worst] = [Outlook::Best, Outlook::Worst]
        .map(|outlook| scale(&logged, &weights, outlook, &mut rng).times);
    let [best, truth, worst] = [best, bursty, worst].map(|times| {
        let jobs = exponential_jobs(&mut rng, times.len());
        Counts::of(&simulate(server(2, 0.0), &times, &jobs)).overflow()
    });
    assert!(best < truth && truth < worst, "{best}, {truth}, {worst}");
}

/// A wrong GO is an upper bound below the truth. It may happen one time in twenty.
#[test]
fn the_upper_bounds_of_a_short_log_hold_at_their_level() {
    let (runs, arrivals) = (200, 1500);
    let mut rng = generator(8);
    for load in [0.5, 0.75] {
        let mut misses = [0; 3];
        for _ in 0..runs {
            let times = poisson_times(&mut rng, load, arrivals);
            let jobs = exponential_jobs(&mut rng, arrivals);
            let run = |slots, max_wait| simulate(server(slots, max_wait), &times, &jobs);
            misses[0] += usize::from(WHOLE_LOG.overflow(&run(2, 0.0)).high < erlang_b(2, load));
            misses[1] += usize::from(WHOLE_LOG.overflow(&run(1, 6.0)).high < barrer(load, 6.0));
            // With one slot, the time in the system is exponential with a mean of 1 / (1 - load).
            let p95 = WHOLE_LOG
                .latency(&run(1, f64::INFINITY), |_| true, 0.95)
                .unwrap();
            misses[2] += usize::from(p95.high < 20f64.ln() / (1.0 - load));
        }
        assert!(
            misses.iter().all(|misses| *misses <= runs / 20),
            "{misses:?} at {load}"
        );
    }
}
