use statrs::distribution::{Binomial, DiscreteCDF};

use super::drawn;
use crate::stats::*;

fn sample_size(strata: &[(f64, usize, usize)], limit: f64) -> SampleSize {
    let (design, observations) = drawn(strata);
    let support = vec![Scale::Rate.anything(); strata.len()];
    design.sample_size(Scale::Rate, &observations, &support, limit, 0.95)
}

fn planned(strata: &[(f64, usize, usize)], limit: f64) -> Vec<usize> {
    match sample_size(strata, limit) {
        SampleSize::Draw { cases, .. } => cases,
        other => panic!("{other:?}"),
    }
}

#[test]
fn with_no_event_each_stratum_needs_about_three_over_the_limit_times_its_share() {
    let cases = planned(&[(80_000.0, 50, 0), (20_000.0, 50, 0)], 0.01);
    assert!((238..=275).contains(&cases[0]), "{cases:?}");
    assert!((58..=70).contains(&cases[1]), "{cases:?}");
}

#[test]
fn the_planned_size_has_the_power_of_the_exact_binomial_test() {
    for (hits, limit) in [(3, 0.05), (8, 0.05)] {
        let cases = planned(&[(1e6, 100, hits)], limit)[0] as u64;
        let at_limit = Binomial::new(limit, cases).unwrap();
        let assumed = Binomial::new(hits as f64 / 100.0, cases).unwrap();
        let power = if hits < 5 {
            assumed.cdf((0..cases).rfind(|&k| at_limit.cdf(k) <= 0.05).unwrap())
        } else {
            assumed.sf((0..cases).find(|&k| at_limit.sf(k) <= 0.05).unwrap())
        };
        assert!((0.77..0.92).contains(&power), "{cases} cases: {power}");
    }
}

#[test]
fn a_plan_never_drops_a_drawn_case_or_exceeds_the_log() {
    let cases = planned(&[(90_000.0, 100, 2), (300.0, 200, 20), (8.0, 3, 1)], 0.04);
    assert!(cases[0] > 100);
    assert_eq!(cases[1..], [200, 8]);
}

#[test]
fn more_cases_from_the_same_few_clusters_settle_nothing() {
    let plan = |clusters: usize| {
        let unit = |case| Unit {
            stratum: 0,
            weight: 100.0,
            cluster: Some(case % clusters),
        };
        let facts = StratumFacts {
            rows: 30_000.0,
            max_weight: 100.0,
        };
        let design = Design::new(&Vec::from_iter((0..300).map(unit)), &[facts]);
        design.sample_size(
            Scale::Rate,
            &[Observation::Value(0); 300],
            &[Scale::Rate.anything()],
            0.01,
            0.95,
        )
    };
    // By the rule of three, a limit of 1% takes 300 clusters.
    assert_eq!(plan(30), SampleSize::LogTooSmall { power: 0.0 });
    assert!(matches!(plan(270), SampleSize::Draw { .. }));
}

#[test]
fn some_limits_cannot_be_settled() {
    let small = sample_size(&[(150.0, 100, 0)], 0.01);
    assert_eq!(small, SampleSize::LogTooSmall { power: 0.0 });
    assert_eq!(sample_size(&[(1e6, 100, 5)], 0.05), SampleSize::AtTheLimit);
    assert_eq!(sample_size(&[], 0.05), SampleSize::NoEvidence);
}
