//! Values from an independent implementation on scipy.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde::Deserialize;

use super::assert_close;
use crate::stats::curve::beta_cdf;
use crate::stats::*;

#[derive(Deserialize)]
struct File {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    kind: String,
    cases: Vec<Cases>,
    #[serde(default)]
    strata: BTreeMap<String, Declared>,
    exact_binomial: Option<(f64, f64)>,
    expect: BTreeMap<String, f64>,
}

/// Copies, stratum, weight, value, whether in the domain, cluster.
#[derive(Deserialize)]
struct Cases(
    usize,
    String,
    f64,
    Option<i8>,
    #[serde(default)] Option<bool>,
    #[serde(default)] Option<String>,
);

#[derive(Clone, Copy, Default, Deserialize)]
struct Declared {
    rows: Option<f64>,
    low: Option<i8>,
    high: Option<i8>,
    max_weight: Option<f64>,
}

fn figures(entry: &Entry) -> BTreeMap<&'static str, f64> {
    let scale = match entry.kind.as_str() {
        "rate" => Scale::Rate,
        _ => Scale::Change,
    };
    let (mut names, mut clusters) = (IndexSet::new(), IndexSet::new());
    let (mut units, mut observations) = (Vec::new(), Vec::new());
    for Cases(copies, stratum, weight, value, inside, cluster) in &entry.cases {
        let unit = Unit {
            stratum: names.insert_full(stratum).0,
            weight: *weight,
            cluster: cluster.as_ref().map(|name| clusters.insert_full(name).0),
        };
        let observation = match inside {
            Some(false) => Observation::Outside,
            _ => value.map_or(Observation::Missing, Observation::Value),
        };
        units.extend(vec![unit; *copies]);
        observations.extend(vec![observation; *copies]);
    }
    let (mut facts, mut support) = (Vec::new(), Vec::new());
    for (index, name) in names.into_iter().enumerate() {
        let declared = entry.strata.get(name).copied().unwrap_or_default();
        let own = units.iter().filter(|unit| unit.stratum == index);
        facts.push(StratumFacts {
            rows: declared.rows.unwrap_or(own.map(|unit| unit.weight).sum()),
            max_weight: declared.max_weight.unwrap_or(0.0),
        });
        let low = declared.low.unwrap_or(scale.least());
        support.push(Support::Within(low, declared.high.unwrap_or(1)));
    }

    let fit = Design::new(&units, &facts).fit(scale, &observations, &support);
    let count = |value| {
        let wanted = Observation::Value(value);
        observations.iter().filter(|&&seen| seen == wanted).count() as u64
    };
    BTreeMap::from([
        ("value", fit.value().unwrap()),
        ("low", fit.bounds(0.975).0),
        ("high", fit.bounds(0.975).1),
        ("gate_low", fit.bounds(0.95).0),
        ("gate_high", fit.bounds(0.95).1),
        ("gained", count(1) as f64),
        ("lost", count(-1) as f64),
        ("p", mcnemar_p(count(1), count(-1))),
        ("weighted_p", fit.weighted_p()),
    ])
}

#[test]
fn every_interval_matches_the_independent_values() {
    let file: File =
        serde_json::from_str(include_str!("../../../fixtures/stats/intervals.json")).unwrap();
    assert!(file.entries.len() >= 13);
    for entry in &file.entries {
        let got = figures(entry);
        for (key, &expected) in &entry.expect {
            let what = format!("{}: {key}", entry.name);
            assert_close(got[key.as_str()], expected, &what);
            if key.ends_with('p') {
                assert_close(got[key.as_str()] / expected * 0.1, 0.1, &what);
            }
        }
        if let Some((hits, cases)) = entry.exact_binomial {
            let (low, high) = clopper_pearson(hits, cases, 0.975);
            assert_close(low, entry.expect["low"], &entry.name);
            assert_close(high, entry.expect["high"], &entry.name);
        }
    }
}

#[test]
fn twenty_seven_fixed_and_none_broken() {
    assert_close(mcnemar_p(27, 0) * 2f64.powi(26), 1.0, "2 / 2^27");
}

#[test]
fn holm_keeps_the_order_and_never_decreases() {
    let adjusted = holm(&[0.04, 0.005, 0.03, 0.9]);
    for (got, expected) in adjusted.into_iter().zip([0.09, 0.02, 0.09, 0.9]) {
        assert_close(got, expected, "holm");
    }
    assert_eq!(holm(&[0.6, 0.7]), [1.0, 1.0]);
}

#[test]
fn no_event_in_a_hundred_million_has_the_closed_form_bound() {
    let expected = -(0.05f64.ln() / 1e8).exp_m1();
    let (low, high) = clopper_pearson(0.0, 1e8, 0.95);
    assert_eq!(low, 0.0);
    assert!((high / expected - 1.0).abs() < 1e-4, "{high}");
    assert_eq!(clopper_pearson(0.0, 0.0, 0.95), (0.0, 1.0));
}

#[test]
fn a_symmetric_beta_with_huge_shapes_is_half_below_its_centre() {
    assert_close(beta_cdf(5e7, 5e7, 0.5), 0.5, "centre");
}
