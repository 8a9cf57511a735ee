use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{assert_close, drawn};
use crate::stats::*;

const STRATA: usize = 3;

fn any_case() -> impl Strategy<Value = (Unit, Observation)> {
    let unit = (0..STRATA, 1.0..500.0, proptest::option::of(0..12usize));
    let unit = unit.prop_map(|(stratum, weight, cluster)| Unit {
        stratum,
        weight,
        cluster,
    });
    let observation = prop_oneof![
        1 => Just(Observation::Outside),
        1 => Just(Observation::Missing),
        8 => (-1..=1i8).prop_map(Observation::Value),
    ];
    (unit, observation)
}

fn fit_changes(cases: &[(Unit, Observation)]) -> Fit {
    let (units, observations): (Vec<_>, Vec<_>) = cases.iter().copied().unzip();
    let facts = StratumFacts {
        rows: 1000.0,
        max_weight: 0.0,
    };
    let support = [Scale::Change.anything(); STRATA];
    Design::new(&units, &[facts; STRATA]).fit(Scale::Change, &observations, &support)
}

fn fit_rate(strata: &[(f64, usize, usize)], support: &[Support]) -> Fit {
    let (design, observations) = drawn(strata);
    design.fit(Scale::Rate, &observations, support)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::with_cases(200)
    })]

    #[test]
    fn intervals_hold_the_estimate_and_grow_with_the_level(
        cases in proptest::collection::vec(any_case(), 0..120),
    ) {
        let fit = fit_changes(&cases);
        let (narrow, wide) = (fit.bounds(0.95), fit.bounds(0.995));
        let value = fit.value().unwrap_or(narrow.0);
        let ends = [-1.0, wide.0, narrow.0, value, narrow.1, wide.1, 1.0];
        prop_assert!(ends.is_sorted_by(|a, b| *a <= b + 1e-12), "{ends:?}");
    }

    #[test]
    fn the_test_and_the_interval_agree_about_zero(
        cases in proptest::collection::vec(any_case(), 1..60),
        extra_gains in 0..60usize,
    ) {
        let mut cases = cases;
        let gain = Unit { stratum: 0, weight: 250.0, cluster: None };
        cases.extend(vec![(gain, Observation::Value(1)); extra_gains]);
        let fit = fit_changes(&cases);
        let (low, high) = fit.bounds(0.975);
        prop_assert_eq!(fit.weighted_p() < 0.05, low > 0.0 || high < 0.0);
    }

    #[test]
    fn one_stratum_of_equal_weights_is_clopper_pearson(cases in 1..400usize, share in 0.0..=1f64) {
        let hits = (cases as f64 * share).round();
        let fit = fit_rate(&[(1e4, cases, hits as usize)], &[Scale::Rate.anything()]);
        let (got, expected) = (fit.bounds(0.95), clopper_pearson(hits, cases as f64, 0.95));
        assert_close(got.0, expected.0, "low");
        assert_close(got.1, expected.1, "high");
    }
}

#[test]
fn an_empty_domain_could_be_anything() {
    let fit = fit_changes(&[]);
    assert_eq!((fit.value(), fit.standard_error()), (None, None));
    assert_eq!((fit.bounds(0.95), fit.weighted_p()), ((-1.0, 1.0), 1.0));
}

#[test]
fn a_support_that_the_cases_contradict_is_ignored() {
    let strata = [(5000.0, 50, 3), (100.0, 50, 10)];
    let anything = Scale::Rate.anything();
    let expected = fit_rate(&strata, &[anything; 2]).bounds(0.95);
    for wrong in [Support::Never, Support::Within(0, 0)] {
        assert_eq!(fit_rate(&strata, &[wrong, anything]).bounds(0.95), expected);
    }
}

#[test]
fn a_heavy_stratum_without_events_carries_the_uncertainty() {
    let strata = [(50_000.0, 100, 0), (500.0, 100, 50)];
    let shares = fit_rate(&strata, &[Scale::Rate.anything(); 2]).uncertainty_by_stratum();
    assert!(shares[0] > 0.95, "{shares:?}");
    assert_close(shares.iter().sum(), 1.0, "sum");
}

#[test]
fn the_standard_error_is_the_textbook_one() {
    let fit = fit_rate(
        &[(900.0, 50, 10), (100.0, 20, 10)],
        &[Scale::Rate.anything(); 2],
    );
    let variance: f64 = 0.81 * 0.2 * 0.8 / 49.0 + 0.01 * 0.5 * 0.5 / 19.0;
    assert_close(fit.standard_error().unwrap(), variance.sqrt(), "error");
    let single = fit_rate(&[(900.0, 1, 1)], &[Scale::Rate.anything()]);
    assert_eq!(single.standard_error(), None);
}

#[test]
fn a_subset_is_the_smaller_draw() {
    let anything = [Scale::Rate.anything(); 2];
    let (design, observations) = drawn(&[(9000.0, 400, 3), (300.0, 40, 7)]);
    let quarter = design.subset(&Vec::from_iter(
        (0..440).map(|unit| unit % 400 < 100 && unit < 420),
    ));
    let got = quarter.fit(Scale::Rate, &observations, &anything);
    let expected = fit_rate(&[(9000.0, 100, 3), (300.0, 20, 7)], &anything);
    assert_close(got.value().unwrap(), expected.value().unwrap(), "value");
    assert_close(got.high(0.95), expected.high(0.95), "high");
}

#[test]
fn cases_that_may_be_outside_the_domain_cannot_dilute_a_rate() {
    let (design, mut observations) = drawn(&[(100.0, 100, 50), (9000.0, 100, 0)]);
    observations[100..].fill(Observation::Unplaced);
    let support = [Scale::Rate.anything(), Support::Within(0, 0)];
    let fit = design.fit(Scale::Rate, &observations, &support);
    assert!(fit.high(0.95) > 0.5);
}

#[test]
fn a_sample_without_strata_has_about_the_binomial_bounds() {
    let (design, observations) = drawn(&[(9000.0, 400, 3), (300.0, 40, 7), (5.0, 5, 0)]);
    let chosen = Vec::from_iter((0..445).map(|unit| unit < 90 || (400..410).contains(&unit)));
    let fit =
        design
            .unstratified(&chosen)
            .fit(Scale::Rate, &observations, &[Scale::Rate.anything(); 3]);
    assert_close(fit.value().unwrap(), 0.1, "value");
    // Clopper-Pearson's bounds for 10 of 100 are 5.5% and 16.4%.
    let (low, high) = fit.bounds(0.95);
    assert!(
        (0.045..0.06).contains(&low) && (0.16..0.18).contains(&high),
        "{low} {high}"
    );
}
