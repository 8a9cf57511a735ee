//! Small queues worked out by hand, and what holds for any queue.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::server;
use crate::analysis::capacity::queue::Status::{Cancelled, Rejected, Served};
use crate::analysis::capacity::queue::{Job, Server, Status, simulate};

fn run(server: Server, requests: &[(f64, f32)]) -> Vec<(Status, f32)> {
    let times: Vec<f64> = requests.iter().map(|(time, _)| *time).collect();
    let jobs: Vec<Job> = requests
        .iter()
        .map(|(_, work)| Job::single(*work))
        .collect();
    let completions = simulate(server, &times, &jobs);
    completions
        .iter()
        .map(|completion| (completion.outcome, completion.latency))
        .collect()
}

#[test]
fn a_slot_that_frees_as_a_request_arrives_takes_it() {
    let requests: Vec<(f64, f32)> = (0..50).map(|n| (0.1 * f64::from(n), 0.1)).collect();
    assert!(
        run(server(1, 0.0), &requests)
            .iter()
            .all(|completion| completion.0 == Served)
    );
}

#[test]
fn waiting_ends_at_the_earlier_of_max_wait_and_the_deadline() {
    let requests = [(0.0, 3.0), (0.5, 1.0), (1.0, 1.0)];
    assert_eq!(
        run(server(1, 2.0), &requests),
        [(Served, 3.0), (Rejected, 2.0), (Served, 3.0)]
    );
    let impatient = Server {
        deadline: 2.0,
        cancel_frees_slot: false,
        ..server(1, 10.0)
    };
    assert_eq!(run(impatient, &requests), [(Cancelled, 2.0); 3]);
}

#[test]
fn a_cancelled_request_frees_its_slot_unless_the_server_works_on() {
    let requests = [(0.0, 10.0), (5.0, 1.0)];
    let mut server = Server {
        deadline: 4.0,
        ..server(1, 0.0)
    };
    assert_eq!(run(server, &requests), [(Cancelled, 4.0), (Served, 1.0)]);
    server.cancel_frees_slot = false;
    assert_eq!(run(server, &requests), [(Cancelled, 4.0), (Rejected, 0.0)]);
}

#[test]
fn company_slows_a_request_only_while_it_lasts() {
    let server = Server {
        slowdown: 0.5,
        ..server(2, 0.0)
    };
    // The first does a second alone, a second's work in 1.5 s beside another, and two more alone.
    assert_eq!(
        run(server, &[(0.0, 4.0), (1.0, 1.0)]),
        [(Served, 4.5), (Served, 1.5)]
    );
}

#[test]
fn parallel_calls_take_the_free_slots_and_hosted_calls_none() {
    let race = Job {
        work: 8.0,
        span: 2.0,
        outside: 0.0,
    };
    let hosted = Job {
        outside: 0.5,
        ..Job::default()
    };
    let jobs = [Job::single(9.0), race, Job::single(1.0), hosted];
    let completions = simulate(server(3, 0.0), &[0.0, 1.0, 2.0, 3.0], &jobs);
    let seen: Vec<_> = completions
        .iter()
        .map(|completion| (completion.outcome, completion.latency))
        .collect();
    assert_eq!(
        seen,
        [(Served, 9.0), (Served, 4.0), (Rejected, 0.0), (Served, 0.5)]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    /// Without slowdown, each request can be settled on arrival from when each slot next frees.
    #[test]
    fn it_agrees_with_settling_each_request_in_turn(
        quarters in prop::collection::vec((0..8u8, 1..24u8), 1..60),
        slots in 1..4usize,
        max_wait in prop::sample::select(vec![0.0, 1.0, 3.0, f64::INFINITY]),
        deadline in prop::sample::select(vec![2.0, 3.0, 5.0, f64::INFINITY]),
    ) {
        let (mut now, mut free_at) = (0.0, vec![0.0f64; slots]);
        let (mut requests, mut expected) = (Vec::new(), Vec::new());
        for (gap, work) in quarters {
            now += f64::from(gap) / 4.0;
            let work = f64::from(work) / 4.0;
            requests.push((now, work as f32));
            free_at.sort_by(f64::total_cmp);
            let wait = (free_at[0] - now).max(0.0);
            let (outcome, latency) = if wait > max_wait || wait >= deadline {
                if max_wait <= deadline { (Rejected, max_wait) } else { (Cancelled, deadline) }
            } else {
                free_at[0] = now + deadline.min(wait + work);
                if wait + work > deadline { (Cancelled, deadline) } else { (Served, wait + work) }
            };
            expected.push((outcome, latency as f32));
        }
        prop_assert_eq!(run(Server { deadline, ..server(slots, max_wait) }, &requests), expected);
    }
}
