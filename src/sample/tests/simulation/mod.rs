//! Does a gate keep its promise? Synthetic logs with a known truth go through the sampler and the
//! estimators, and the wrong verdicts are counted.
//!
//! The table in `docs/statistics.md` comes from
//! `cargo test --release --lib simulation -- --ignored --nocapture`.

mod designs;
mod population;

use std::thread;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::stats::{Observation, Scale, Threshold, clopper_pearson};
use designs::Scenario;
use population::{Population, Sample};

const LEVEL: f64 = 0.95;
/// Power is measured on a candidate with this share of the faults that the limit allows.
const GOOD_CANDIDATE: f64 = 0.25;

/// For one method: the share of draws that gave GO, and the mean width of its 95% interval.
#[derive(Debug, Clone, Copy, Default)]
struct Score {
    go: f64,
    width: f64,
}

#[derive(Debug, Default)]
struct Scores {
    ours: Score,
    textbook: Score,
    unweighted: Score,
}

impl Score {
    fn add(&mut self, go: bool, width: f64, draws: u32) {
        self.go += f64::from(go) / f64::from(draws);
        self.width += width / f64::from(draws);
    }
}

/// The limit that the scenario's own population only just breaks.
fn limit(scenario: &Scenario) -> f64 {
    scenario.population.truth() - 1e-6
}

fn simulate(scenario: &Scenario, population: &Population, draws: u32) -> Scores {
    let limit = limit(scenario);
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let keys = population.keys();
    let z = |level| Normal::standard().inverse_cdf(level);
    let mut scores = Scores::default();
    for _ in 0..draws {
        let sample = population.draw(&keys, &mut random);
        let fit = sample.fit();
        let go = fit.decide(Threshold::AtMost(limit), LEVEL).holds == Some(true);
        let (low, high) = fit.bounds(0.975);
        scores.ours.add(go, high - low, draws);

        let error = fit.standard_error().unwrap_or(0.0);
        let go = fit
            .value()
            .is_some_and(|value| value + z(LEVEL) * error <= limit);
        scores.textbook.add(go, 2.0 * z(0.975) * error, draws);
        let go = unweighted_bound(&sample, z(LEVEL)) <= limit;
        scores.unweighted.add(go, 0.0, draws);
    }
    scores
}

/// The bound of a tool that takes the answered cases for a simple random sample.
fn unweighted_bound(sample: &Sample, z: f64) -> f64 {
    let count = |value| {
        let wanted = Observation::Value(value);
        sample
            .observations
            .iter()
            .filter(|seen| **seen == wanted)
            .count() as f64
    };
    let cases = count(-1) + count(0) + count(1);
    if sample.scale == Scale::Rate {
        return clopper_pearson(count(1), cases, LEVEL).1;
    }
    let mean = (count(1) - count(-1)) / cases;
    let variance = (count(1) + count(-1)) / cases - mean * mean;
    mean + z * (variance / cases).sqrt()
}

/// Runs every scenario at its limit and with a good candidate, and checks the promise.
fn check_every_design(draws: u32, draws_for_power: u32) -> Vec<(Scenario, Scores, Scores)> {
    let results: Vec<_> = thread::scope(|scope| {
        let run = |scenario: Scenario| {
            scope.spawn(move || {
                let at_limit = simulate(&scenario, &scenario.population, draws);
                let better = scenario.population.with_faults_times(GOOD_CANDIDATE);
                let good = simulate(&scenario, &better, draws_for_power);
                (scenario, at_limit, good)
            })
        };
        let threads: Vec<_> = designs::all().into_iter().map(run).collect();
        threads.into_iter().map(|it| it.join().unwrap()).collect()
    });

    let simulation_error = (LEVEL * (1.0 - LEVEL) / f64::from(draws)).sqrt();
    let tolerated = 1.0 - LEVEL + 2.5 * simulation_error;
    for (scenario, at_limit, good) in &results {
        let name = scenario.name;
        assert!(at_limit.ours.go <= tolerated, "{name}: {at_limit:?}");
        // A method that never says GO would keep the promise too.
        assert!(good.ours.go > 0.25, "{name}: {good:?}");
    }
    let textbook_fails = |(_, scores, _): &(_, Scores, _)| scores.textbook.go > tolerated;
    assert!(
        results.iter().any(textbook_fails),
        "the designs are too easy"
    );
    results
}

#[test]
fn a_wrong_go_is_rare_in_every_design() {
    check_every_design(200, 30);
}

#[test]
#[ignore = "takes a minute in a release build"]
fn the_table_in_the_docs() {
    println!(
        "| design | limit | wrong GO | textbook | unweighted | power | width | textbook width |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for (scenario, at_limit, good) in check_every_design(10_000, 2_000) {
        let figures = [
            limit(&scenario),
            at_limit.ours.go,
            at_limit.textbook.go,
            at_limit.unweighted.go,
            good.ours.go,
            at_limit.ours.width,
            at_limit.textbook.width,
        ];
        let cells = figures.map(|figure| format!("{:.1}", 100.0 * figure));
        println!("| {} | {} |", scenario.name, cells.join(" | "));
    }
}
