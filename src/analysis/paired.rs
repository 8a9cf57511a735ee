//! The same cases before and after: decision shares, accuracy, and their McNemar tests.

use indexmap::IndexMap;

use super::Pairing;
use super::confusion::OTHER;
use super::estimator::{Measured, observed};
use crate::records::report::{Accuracy, Share, ShiftTest};
use crate::scoring::Outcome;
use crate::stats::{Observation, Reach, Scale, holm};

/// A change's observation from the candidate's and the reference's.
pub fn difference(candidate: Observation, reference: Observation) -> Observation {
    match (candidate, reference) {
        (Observation::Outside, _) | (_, Observation::Outside) => Observation::Outside,
        (Observation::Value(after), Observation::Value(before)) => {
            Observation::Value(after - before)
        }
        _ => Observation::Missing,
    }
}

/// The changes possible where the reference's indicator is known by construction.
pub(super) fn change_reach(before: Option<bool>) -> Reach {
    match before {
        Some(true) => Reach::Within(-1, 0),
        Some(false) => Reach::Within(0, 1),
        None => Scale::Change.anything(),
    }
}

impl Pairing<'_> {
    pub(super) fn shares(&self, labels: &[String]) -> IndexMap<String, Share> {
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
        let estimator = self.estimator;
        let decides = |outcome: &Outcome| {
            observed(outcome.as_ref().ok().map(|answer| answer.decision == label))
        };
        let changes: Vec<Observation> = (self.candidate.iter().zip(self.reference))
            .map(|(candidate, reference)| difference(decides(candidate), decides(reference)))
            .collect();
        let reach = |stratum| {
            change_reach(
                estimator
                    .reference_decision(stratum)
                    .map(|pinned| pinned == label),
            )
        };
        let change = estimator.measure(Scale::Change, |case| changes[case], reach);
        let requests = |value| {
            let moved = changes
                .iter()
                .zip(&self.outcomes.cases)
                .filter(|(seen, _)| **seen == Observation::Value(value));
            moved.fold(0.0, |total, (_, case)| total + case.weight)
        };
        Share {
            reference: estimator.reference_share(self.reference, label),
            candidate: estimator.rate(|case| decides(&self.candidate[case])),
            change: estimator.estimate(&change),
            requests_gained: requests(1),
            requests_lost: requests(-1),
            mcnemar: shift_test(&change),
        }
    }

    /// Over the cases whose truth is known.
    pub(super) fn accuracy(&self, labels: &[String]) -> Option<Accuracy> {
        let estimator = self.estimator;
        let correct = |answers: &[Outcome], case: usize| match self.outcomes.can_be_correct(case) {
            true => observed(
                answers[case]
                    .as_ref()
                    .ok()
                    .and_then(|answer| answer.correct),
            ),
            false => Observation::Outside,
        };
        (0..self.candidate.len()).find(|case| self.outcomes.can_be_correct(*case))?;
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

/// As the only test of its family.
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
