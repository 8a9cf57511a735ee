mod planning;
mod properties;
mod reference;

use crate::stats::{Design, Observation, StratumFacts, Unit};

/// Strata of equal weights, each given as rows, cases and hits.
pub fn drawn(strata: &[(f64, usize, usize)]) -> (Design, Vec<Observation>) {
    let (mut units, mut observations, mut facts) = (Vec::new(), Vec::new(), Vec::new());
    for (stratum, &(rows, cases, hits)) in strata.iter().enumerate() {
        let weight = rows / cases as f64;
        for case in 0..cases {
            units.push(Unit {
                stratum,
                weight,
                cluster: None,
            });
            observations.push(Observation::Value(i8::from(case < hits)));
        }
        facts.push(StratumFacts {
            rows,
            max_weight: weight,
        });
    }
    (Design::new(&units, &facts), observations)
}

#[track_caller]
pub fn assert_close(got: f64, expected: f64, what: &str) {
    let tolerance = (1e-7 * expected.abs()).max(1e-10);
    assert!(
        (got - expected).abs() <= tolerance,
        "{what}: got {got}, expected {expected}"
    );
}
