//! How well a confidence ranks right answers above wrong ones.

use super::design::sum_of_squares;
use super::{Bounded, Unit, clopper_pearson};

/// An answered case with its confidence.
#[derive(Debug, Clone, Copy)]
pub struct ConfidenceCase {
    pub unit: Unit,
    pub confidence: f64,
    pub right: bool,
}

/// The chance that a right answer in production has a higher confidence than a wrong one, ties
/// counting half. None unless there are answers of both kinds.
///
/// Its variance is at most that of a proportion among the smaller group, hence the bounds.
pub fn auroc(answers: &[ConfidenceCase], one_sided_level: f64) -> Option<Bounded> {
    let size = effective_size(answers, true)?.min(effective_size(answers, false)?);
    let mut ascending = answers.to_vec();
    ascending.sort_by(|a, b| a.confidence.total_cmp(&b.confidence));

    let (mut all_right, mut wrong_below, mut wins) = (0.0, 0.0, 0.0);
    for tied in ascending.chunk_by(|a, b| a.confidence == b.confidence) {
        let weight = |right: bool| -> f64 {
            let kind = tied.iter().filter(|answer| answer.right == right);
            kind.map(|answer| answer.unit.weight).sum()
        };
        let (right, wrong) = (weight(true), weight(false));
        wins += right * (wrong_below + wrong / 2.0);
        all_right += right;
        wrong_below += wrong;
    }
    let value = (wins / (all_right * wrong_below)).clamp(0.0, 1.0);
    let (low, high) = clopper_pearson(value * size, size, one_sided_level);
    Some(Bounded { value, low, high })
}

/// Kish's effective number of clusters among the right or the wrong answers.
fn effective_size(answers: &[ConfidenceCase], right: bool) -> Option<f64> {
    let group = || answers.iter().filter(|answer| answer.right == right);
    let total: f64 = group().map(|answer| answer.unit.weight).sum();
    let squares = sum_of_squares(group().map(|answer| (answer.unit.cluster, answer.unit.weight)));
    (total > 0.0).then(|| total * total / squares)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scored(weight: f64, confidence: f64, right: bool) -> ConfidenceCase {
        let unit = Unit {
            stratum: 0,
            weight,
            cluster: None,
        };
        ConfidenceCase {
            unit,
            confidence,
            right,
        }
    }

    #[test]
    fn pairs_count_by_their_weights_and_ties_count_half() {
        let answers = [
            scored(3.0, 0.9, true),
            scored(1.0, 0.6, true),
            scored(2.0, 0.6, false),
            scored(4.0, 0.8, false),
        ];
        let expected = (3.0 * 2.0 + 3.0 * 4.0 + 1.0 * 2.0 / 2.0) / (4.0 * 6.0);
        assert_eq!(auroc(&answers, 0.975).unwrap().value, expected);
        assert_eq!(auroc(&answers[..2], 0.975), None);
    }

    #[test]
    fn the_smaller_group_sets_the_width_and_a_cluster_counts_once() {
        let mut answers = vec![scored(1.0, 0.9, true); 500];
        answers.extend([scored(1.0, 0.1, false); 5]);
        let low = auroc(&answers, 0.975).unwrap().low;
        assert!((low - 0.025f64.powf(1.0 / 5.0)).abs() < 1e-9);

        for answer in &mut answers[500..] {
            answer.unit.cluster = Some(0);
        }
        assert!((auroc(&answers, 0.975).unwrap().low - 0.025).abs() < 1e-9);
    }
}
