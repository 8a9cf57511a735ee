//! The sampling designs that the promise is checked on.

use super::population::{Kind, Population};

const ALL: usize = usize::MAX;

#[derive(Debug)]
pub struct Scenario {
    pub name: &'static str,
    pub population: Population,
}

pub fn all() -> Vec<Scenario> {
    let all = [
        ("the case study", case_study()),
        ("rare faults in a heavy stratum", rare_faults()),
        ("tiny strata", tiny_strata()),
        ("50 strata", fifty_strata()),
        ("uneven logging", uneven_logging()),
        ("clusters", clusters()),
        ("missing answers", missing_answers()),
        ("a subset across strata", subset()),
        ("a paired change", paired_change()),
    ];
    all.map(|(name, population)| Scenario { name, population })
        .into()
}

/// One kind of request per stratum, given as rows, chance of being logged, take and fault rate.
fn stratified(strata: &[(f64, f64, usize, f64)]) -> Population {
    let kind = |(stratum, &(rows, logged, _, fault))| Kind {
        stratum,
        rows,
        logged,
        inside: 1.0,
        fault,
        fix: 0.0,
    };
    Population {
        kinds: strata.iter().enumerate().map(kind).collect(),
        takes: strata.iter().map(|stratum| stratum.2).collect(),
        threads: None,
        missing: (0.0, 0.0),
    }
}

fn case_study() -> Population {
    stratified(&[
        (5875.0, 0.1, 250, 0.045),
        (9140.0, 1.0, 200, 0.08),
        (65.0, 1.0, ALL, 0.23),
        (42.0, 1.0, ALL, 0.19),
    ])
}

fn rare_faults() -> Population {
    stratified(&[(1000.0, 0.02, 200, 0.016), (400.0, 1.0, 200, 0.004)])
}

/// Strata of which one to three cases are drawn, and one that a log may lack altogether.
fn tiny_strata() -> Population {
    stratified(&[
        (900.0, 1.0, 150, 0.1),
        (40.0, 1.0, 1, 0.4),
        (40.0, 1.0, 2, 0.4),
        (40.0, 1.0, 3, 0.4),
        (2.0, 1.0, ALL, 0.9),
    ])
}

/// Sizes fall off as label frequencies do, and ten cases are drawn of each.
fn fifty_strata() -> Population {
    let stratum = |rank: u32| {
        let fault = if rank.is_multiple_of(5) { 0.3 } else { 0.08 };
        (400.0 / f64::from(rank), 1.0, 10, fault)
    };
    stratified(&(1..=50).map(stratum).collect::<Vec<_>>())
}

/// Within one stratum, 2% of the rows are ten times heavier and hold most of the faults.
fn uneven_logging() -> Population {
    let mut population = stratified(&[(1470.0, 1.0, 400, 0.03), (30.0, 0.1, 0, 0.4)]);
    population.kinds[1].stratum = 0;
    population.takes.truncate(1);
    population
}

/// Sixty threads of ten posts, which span the strata and mostly fail together.
fn clusters() -> Population {
    Population {
        threads: Some((10, 0.8)),
        ..stratified(&[(450.0, 1.0, 300, 0.1), (150.0, 1.0, ALL, 0.2)])
    }
}

/// Half of the faulty answers never arrive.
fn missing_answers() -> Population {
    Population {
        missing: (0.5, 0.002),
        ..stratified(&[(1000.0, 0.1, 250, 0.06), (500.0, 1.0, 100, 0.1)])
    }
}

/// The gate's domain is a fifth of the heavy stratum and half of the light one.
fn subset() -> Population {
    let mut population = stratified(&[(1000.0, 0.1, 250, 0.12), (500.0, 1.0, 100, 0.05)]);
    population.kinds[0].inside = 0.2;
    population.kinds[1].inside = 0.5;
    population
}

/// Faults come in the heavy stratum, and fixes in the light one.
fn paired_change() -> Population {
    let mut population = stratified(&[(1000.0, 0.1, 150, 0.04), (1000.0, 1.0, 200, 0.01)]);
    population.kinds[1].fix = 0.15;
    population
}
