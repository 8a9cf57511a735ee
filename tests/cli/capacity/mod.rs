//! `understudy capacity`, and capacity and cost in a run's verdict.

mod arrivals;
mod demo;
mod pipelines;
mod timing;
mod verdict;
mod what_ifs;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::Project;

/// 2027-01-15T08:00:00Z.
const START: f64 = 1_800_000_000.0;

/// One slot and no waiting. More keys of `[capacity]` may follow.
const ONE_SLOT: &str = r#"
[log]
paths = ["log.jsonl"]
time = "row.ts"

[capacity]
slots = 1
max_wait = 0
service = "row.seconds"
"#;

/// Evenly spaced requests of one length.
fn steady(count: u32, gap: f64, seconds: f64) -> impl Iterator<Item = Value> {
    (0..count).map(move |n| json!({"id": n, "ts": START + gap * f64::from(n), "seconds": seconds}))
}

/// Poisson arrivals that take a second each, on average.
fn poisson(count: u32, rate: f64) -> impl Iterator<Item = Value> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut exponential = move || -(1.0 - rng.random::<f64>()).ln();
    let mut now = START;
    (0..count).map(move |_| {
        now += exponential() / rate;
        json!({"ts": now, "seconds": exponential()})
    })
}

fn with(mut row: Value, more: Value) -> Value {
    let more = more.as_object().unwrap().clone();
    row.as_object_mut().unwrap().extend(more);
    row
}

#[track_caller]
fn forecast(project: &Project, flags: &[&str]) -> Value {
    project.run(&[&["capacity"], flags].concat()).exits(0);
    project.output_json("capacity.json")
}
