//! The same cases before and after: decision shares, accuracy, and their McNemar tests.

use indexmap::IndexMap;

use super::{Comparison, Measured, OTHER};
use crate::records::report::{Accuracy, Quality, Share, ShiftTest};
use crate::scoring::{Outcome, difference, observed};
use crate::stats::{Observation, Scale, Support, holm};

/// The changes possible where the reference's indicator is known by construction.
pub fn change_support(before: Option<bool>) -> Support {
    match before {
        Some(true) => Support::Within(-1, 0),
        Some(false) => Support::Within(0, 1),
        None => Scale::Change.anything(),
    }
}

impl Comparison<'_> {
    pub fn shares(&self, labels: &[String]) -> IndexMap<String, Share> {
        let labels = labels.iter().filter(|label| *label != OTHER);
        let shares = labels.map(|label| (label.clone(), self.share(label)));
        let mut shares: IndexMap<String, Share> = shares.collect();
        let p_values: Vec<f64> = shares.values().map(|it| it.mcnemar.weighted_p).collect();
        for (share, adjusted) in shares.values_mut().zip(holm(&p_values)) {
            share.mcnemar.holm_p = adjusted;
        }
        shares
    }

    fn share(&self, label: &str) -> Share {
        let estimator = &self.estimator;
        let decides =
            |outcome: &Outcome| observed(self.scores.decision(outcome).map(|it| it == label));
        let changes: Vec<Observation> = (self.candidate.iter().zip(self.reference))
            .map(|(candidate, reference)| difference(decides(candidate), decides(reference)))
            .collect();
        let support = |stratum| {
            change_support(
                estimator
                    .reference_decision(stratum)
                    .map(|pinned| pinned == label),
            )
        };
        let change = estimator.measure(Scale::Change, |case| changes[case], support);
        let requests = |value| {
            let moved = changes
                .iter()
                .zip(&self.scores.cases)
                .filter(|(seen, _)| **seen == Observation::Value(value));
            moved.fold(0.0, |total, (_, case)| total + case.weight)
        };
        Share {
            reference: estimator.reference_share(self.scores, self.reference_name, label),
            candidate: estimator.rate(|case| decides(&self.candidate[case])),
            change: estimator.estimate(&change),
            requests_gained: requests(1),
            requests_lost: requests(-1),
            mcnemar: shift_test(&change),
        }
    }

    /// Covers the cases whose truth is known, and is none without any.
    pub fn accuracy(&self, labels: &[String]) -> Option<Accuracy> {
        let estimator = &self.estimator;
        let correct = |answers: &[Outcome], case: usize| {
            self.is_good(Quality::Accuracy, case, answers[case].as_ref().ok())
        };
        (0..self.candidate.len()).find(|case| self.scores.can_be_correct(*case))?;
        let observe =
            |case| difference(correct(self.candidate, case), correct(self.reference, case));
        let change = estimator.change(observe);
        Some(Accuracy {
            reference: estimator.rate(|case| correct(self.reference, case)),
            candidate: estimator.rate(|case| correct(self.candidate, case)),
            change: estimator.estimate(&change),
            labels: self.detections_of_truth(labels),
            mcnemar: change.test(),
        })
    }
}

/// Holm's correction is added once all labels have been tested.
fn shift_test(change: &Measured) -> ShiftTest {
    let test = change.test();
    ShiftTest {
        gained: test.fixed,
        lost: test.broke,
        p: test.p,
        weighted_p: test.weighted_p,
        holm_p: test.weighted_p,
    }
}
