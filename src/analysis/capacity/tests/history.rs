//! What is recovered from a log that a known server wrote.

use std::path::Path;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use statrs::distribution::{ContinuousCDF, LogNormal};

use super::{assert_near, generator, poisson_times, server};
use crate::analysis::capacity::history::History;
use crate::analysis::capacity::queue::{Job, Server, Status, simulate};
use crate::analysis::capacity::request::{LoggedRequest, Measures, Tokens};
use crate::config::Config;

/// The log of a server that does 800 prompt tokens and 40 generated tokens a second, give or take
/// a fifth, and what each request would have taken alone.
fn log_of(server: Server, count: usize) -> (Vec<LoggedRequest>, Vec<f32>) {
    scattered_log_of(server, count, |rng| rng.random_range(0.8..1.2))
}

fn scattered_log_of(
    server: Server,
    count: usize,
    scatter: impl Fn(&mut ChaCha8Rng) -> f32,
) -> (Vec<LoggedRequest>, Vec<f32>) {
    let mut rng = generator(9);
    let times = poisson_times(&mut rng, 0.2, count);
    let mut draw = |_| {
        let (prompt, completion) = (
            rng.random_range(400.0..2400.0),
            rng.random_range(20.0..90.0),
        );
        let alone: f32 = (prompt / 800.0 + completion / 40.0) * scatter(&mut rng);
        (Tokens { prompt, completion }, alone)
    };
    let (tokens, alone): (Vec<Tokens>, Vec<f32>) = (0..count).map(&mut draw).unzip();
    let jobs: Vec<Job> = alone.iter().copied().map(Job::single).collect();
    let completions = simulate(server, &times, &jobs);
    let request = |row: usize| LoggedRequest {
        time: times[row],
        tag: row as u64,
        weight: 1.0,
        task: None,
        outcome: Some(completions[row].outcome),
        measures: match completions[row].outcome {
            Status::Served | Status::Cancelled => Measures {
                service: Some(completions[row].latency - completions[row].wait),
                latency: Some(completions[row].latency),
                tokens: Some(tokens[row]),
            },
            Status::Rejected => Measures::default(),
        },
    };
    ((0..count).map(request).collect(), alone)
}

fn history(requests: Vec<LoggedRequest>, settings: &str) -> History {
    let config = Config::parse(&format!("[capacity]\n{settings}"), Path::new("test.toml")).unwrap();
    History::new(requests, &config.capacity.unwrap(), 0, 0.95)
}

#[test]
fn the_slowdown_the_speed_and_the_times_alone_are_recovered() {
    for slowdown in [0.0, 0.6] {
        let (requests, alone) = log_of(
            Server {
                slowdown,
                ..server(2, 3.0)
            },
            3000,
        );
        let history = history(requests, "slots = 2\nmax_wait = 3");
        assert_near(history.slowdown.value, slowdown, 0.05);
        assert!(history.slowdown.high >= slowdown && history.slowdown.high < slowdown + 0.1);
        assert_near(history.speed.unwrap().prefill, 800.0, 30.0);
        assert_near(history.speed.unwrap().decode, 40.0, 1.5);
        for (row, request) in history.requests.iter().enumerate() {
            if request.outcome == Some(Status::Served) {
                assert_near(f64::from(history.alone[row] / alone[row]), 1.0, 0.04);
            }
        }
    }
}

#[test]
fn a_log_that_cannot_show_the_slowdown_allows_for_full_sharing() {
    let (mut requests, _) = log_of(server(1, 0.0), 500);
    assert_eq!(
        history(requests.clone(), "slots = 1\nmax_wait = 0")
            .slowdown
            .high,
        1.0
    );
    requests.iter_mut().for_each(|request| request.weight = 4.0);
    assert_eq!(
        history(requests, "slots = 2\nmax_wait = 0").slowdown.high,
        1.0
    );
}

#[test]
fn a_thinned_log_with_a_given_slowdown_is_not_slowed_twice() {
    let (requests, alone) = log_of(
        Server {
            slowdown: 0.6,
            ..server(2, 0.0)
        },
        8000,
    );
    let kept = requests.into_iter().step_by(4);
    let thinned = kept
        .map(|request| LoggedRequest {
            weight: 4.0,
            ..request
        })
        .collect();
    let history = history(thinned, "slots = 2\nmax_wait = 0\nslowdown = 0.6");
    let mean = |times: &[f32]| f64::from(times.iter().sum::<f32>()) / times.len() as f64;
    assert_near(mean(&history.alone) / mean(&alone), 1.0, 0.04);
}

#[test]
fn cancelled_requests_are_known_to_outlast_the_deadline() {
    let (mut requests, alone) = log_of(
        Server {
            deadline: 4.5,
            ..server(2, 0.0)
        },
        4000,
    );
    for request in &mut requests {
        if request.outcome == Some(Status::Cancelled) {
            request.measures = Measures::default();
        }
    }
    let history = history(requests, "slots = 2\nmax_wait = 0\ndeadline = 4.5");
    let late = |times: &[f32]| times.iter().filter(|time| **time > 4.5).count() as f64 / 4000.0;
    assert!(late(&alone) > 0.05);
    assert_near(late(&history.alone), late(&alone), 0.01);
}

#[test]
fn a_deadline_that_cuts_off_the_slow_requests_does_not_flatter_the_server() {
    let mean_of_one = LogNormal::new(-0.3 * 0.3 / 2.0, 0.3).unwrap();
    let server = Server {
        slowdown: 0.5,
        deadline: 4.5,
        ..server(2, 0.0)
    };
    let (requests, _) = scattered_log_of(server, 6000, |rng| {
        mean_of_one.inverse_cdf(rng.random_range(1e-9..1.0)) as f32
    });
    let cancelled = |request: &&LoggedRequest| request.outcome == Some(Status::Cancelled);
    assert!(requests.iter().filter(cancelled).count() > 1000);
    let history = history(requests, "slots = 2\nmax_wait = 0\ndeadline = 4.5");
    assert_near(history.slowdown.value, 0.5, 0.07);
    assert_near(history.speed.unwrap().prefill, 800.0, 40.0);
    assert_near(history.speed.unwrap().decode, 40.0, 2.0);
}
