//! Cohen's kappa: agreement beyond what the two sides' label shares would give by chance.

use statrs::distribution::{ContinuousCDF, Normal};

use super::design::sum_of_squares;
use super::{Bounded, Unit};

/// A case and its two labels, which are numbered from zero.
#[derive(Debug, Clone, Copy)]
pub struct LabelPair {
    pub unit: Unit,
    pub reference: usize,
    pub candidate: usize,
}

/// Kappa, with approximate bounds that follow from those of the agreement. None where both sides
/// only ever gave one and the same label.
///
/// The agreement expected by chance is uncertain in two ways: it moves with every answer that the
/// agreement's bounds change, and it has a sampling error of its own.
pub fn kappa(cases: &[LabelPair], agreement_bounds: (f64, f64), level: f64) -> Option<Bounded> {
    let total: f64 = cases.iter().map(|case| case.unit.weight).sum();
    let labels = cases.iter().map(|case| case.reference.max(case.candidate));
    let mut in_reference = vec![0.0; labels.max()? + 1];
    let mut in_candidate = in_reference.clone();
    for case in cases {
        in_reference[case.reference] += case.unit.weight / total;
        in_candidate[case.candidate] += case.unit.weight / total;
    }
    let commonest = in_reference.iter().copied().fold(0.0, f64::max);

    let (mut agreement, mut chance) = (0.0, 0.0);
    let (mut to_break, mut to_fix) = (Vec::new(), Vec::new());
    for case in cases {
        let share = case.unit.weight / total;
        let (right, given) = (in_reference[case.reference], in_reference[case.candidate]);
        chance += share * given;
        if case.reference == case.candidate {
            agreement += share;
            to_break.push((share, commonest - given));
        } else {
            to_fix.push((share, given - right));
        }
    }
    if chance > 1.0 - 1e-9 {
        return None;
    }

    let influences = cases.iter().map(|case| {
        let pull = in_reference[case.candidate] + in_candidate[case.reference] - 2.0 * chance;
        (case.unit.cluster, pull * case.unit.weight / total)
    });
    let own_error = Normal::standard().inverse_cdf(level) * sum_of_squares(influences).sqrt();
    let (least, most) = agreement_bounds;
    let most_chance = chance + greatest_effect(to_break, agreement - least).hypot(own_error);
    let least_chance = chance - greatest_effect(to_fix, most - agreement).hypot(own_error);

    let at = |agreement: f64, chance: f64| {
        (1.0 - (1.0 - agreement) / (1.0 - chance).max(1e-12)).clamp(-1.0, 1.0)
    };
    let value = at(agreement, chance);
    Some(Bounded {
        value,
        low: at(least, most_chance).min(value),
        high: at(most, least_chance).max(value),
    })
}

/// The greatest total effect of moving `amount`, from sources given as (share, effect per unit).
fn greatest_effect(mut sources: Vec<(f64, f64)>, amount: f64) -> f64 {
    sources.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (mut left, mut total) = (amount.max(0.0), 0.0);
    for (share, effect) in sources {
        let moved = share.min(left);
        total += moved * effect;
        left -= moved;
    }
    total.max(0.0)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::distr::{Distribution, weighted::WeightedIndex};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::stats::clopper_pearson;

    /// A case in one of the four cells of a two-by-two table, row by row.
    fn case((cell, weight): (usize, f64)) -> LabelPair {
        let unit = Unit {
            stratum: 0,
            weight,
            cluster: None,
        };
        LabelPair {
            unit,
            reference: cell / 2,
            candidate: cell % 2,
        }
    }

    fn kappa_of(weights: [f64; 4]) -> Option<f64> {
        let cases: Vec<_> = weights.into_iter().enumerate().map(case).collect();
        kappa(&cases, (0.0, 1.0), 0.975).map(|found| found.value)
    }

    #[test]
    fn kappa_is_agreement_beyond_chance() {
        // Agreement is 0.7; by chance it would be 0.5 · 0.6 + 0.5 · 0.4.
        assert!((kappa_of([20.0, 5.0, 10.0, 15.0]).unwrap() - 0.4).abs() < 1e-12);
        assert_eq!(kappa_of([9.0, 0.0, 0.0, 0.0]), None);
        assert_eq!(kappa(&[], (0.0, 1.0), 0.975), None);
    }

    #[test]
    fn the_bounds_cover_the_truth_even_when_one_label_is_rare() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let truths = [
            [0.9, 0.0, 0.05, 0.05],
            [0.85, 0.1, 0.0, 0.05],
            [0.95, 0.01, 0.01, 0.03],
            [0.64, 0.16, 0.16, 0.04],
            [0.4, 0.1, 0.2, 0.3],
        ];
        for truth in truths {
            let true_kappa = kappa_of(truth).unwrap();
            let cell = WeightedIndex::new(truth).unwrap();
            let missed = (0..400).filter(|_| {
                let cases = (0..200).map(|_| case((cell.sample(&mut random), 1.0)));
                let cases: Vec<_> = cases.collect();
                let same = cases.iter().filter(|case| case.reference == case.candidate);
                let bounds = clopper_pearson(same.count() as f64, 200.0, 0.975);
                let found = kappa(&cases, bounds, 0.975).unwrap();
                !(found.low..=found.high).contains(&true_kappa)
            });
            assert!(missed.count() <= 20, "{truth:?}");
        }
    }
}
