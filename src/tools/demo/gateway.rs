//! The seeded generator of a synthetic gateway log: the study's 20 hours of overload.
//!
//! The study gives the totals, the shares and the speeds. The hourly counts and the sizes of the
//! requests are chosen to come close to them.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use statrs::distribution::{ContinuousCDF, Normal};

use super::study::STRATA;

const SEED: u64 = 2026;
/// 2026-09-03T04:00:00Z.
const START: i64 = 1_788_408_000;
/// 9,081 in all.
const REQUESTS_BY_HOUR: [usize; 20] = [
    96, 118, 171, 254, 338, 402, 447, 489, 561, 530, 452, 418, 436, 503, 612, 794, 1102, 688, 421,
    249,
];
const SLOTS: usize = 2;
const DEADLINE: f64 = 8.0;
const PREFILL: f64 = 749.0;
const DECODE: f64 = 42.6;

pub fn generate() -> Vec<Value> {
    let mut random = ChaCha8Rng::seed_from_u64(SEED);
    let mut arrivals = Vec::new();
    for (hour, requests) in (0..).zip(REQUESTS_BY_HOUR) {
        let milliseconds = 3_600_000 * hour..3_600_000 * (hour + 1);
        arrivals.extend((0..requests).map(|_| random.random_range::<i64, _>(milliseconds.clone())));
    }
    arrivals.sort_unstable();
    let mut free_at = [0.0; SLOTS];
    let row = |millisecond: i64| request(millisecond, &mut free_at, &mut random);
    arrivals.into_iter().map(row).collect()
}

fn request(millisecond: i64, free_at: &mut [f64], random: &mut ChaCha8Rng) -> Value {
    let time = jiff::Timestamp::from_millisecond(1000 * START + millisecond).unwrap_or_default();
    let mut row = json!({"synthetic": true, "ts": time.to_string(), "task": task(random)});
    let prompt_tokens = log_normal(random, 2050.0, 0.48).round();
    let completion_tokens = log_normal(random, 66.0, 0.25).round().min(96.0);
    let needed =
        (prompt_tokens / PREFILL + completion_tokens / DECODE) * log_normal(random, 1.0, 0.17);
    let seconds = (1000.0 * needed.min(DEADLINE)).round() / 1000.0;

    let now = millisecond as f64 / 1000.0;
    let Some(slot) = free_at.iter_mut().find(|free_at| **free_at <= now) else {
        row["status"] = json!("rejected");
        return row;
    };
    *slot = now + seconds;
    row["seconds"] = json!(seconds);
    row["status"] = json!(if needed > DEADLINE {
        "cancelled"
    } else {
        "served"
    });
    if needed <= DEADLINE {
        row["usage"] = json!({"prompt_tokens": prompt_tokens as u64, "completion_tokens": completion_tokens as u64});
    }
    row
}

/// In the proportions of the case study's traffic.
fn task(random: &mut ChaCha8Rng) -> &'static str {
    let requests = STRATA
        .iter()
        .map(|stratum| (stratum.task, stratum.rows as f64 / stratum.log_rate));
    let mut left = random.random::<f64>() * requests.clone().map(|(_, count)| count).sum::<f64>();
    for (task, count) in requests {
        left -= count;
        if left < 0.0 {
            return task;
        }
    }
    STRATA[0].task
}

fn log_normal(random: &mut ChaCha8Rng, median: f64, spread: f64) -> f64 {
    median * (spread * Normal::standard().inverse_cdf(random.random_range(1e-6..1.0))).exp()
}
