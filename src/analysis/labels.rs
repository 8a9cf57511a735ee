//! Agreement label by label: precision, recall and kappa.

use indexmap::{IndexMap, IndexSet};

use super::Comparison;
use super::confusion::OTHER;
use crate::records::INVALID;
use crate::records::report::{Detection, Estimate};
use crate::scoring::observed;
use crate::stats::{Bounded, LabelPair, Observation, Scale, Support, kappa};

/// What is expected of a case.
#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Label(usize),
    /// The reference's answer was not had.
    Unknown,
    /// The case has no truth.
    Nothing,
}

impl Comparison<'_> {
    /// Each label's precision and recall against the reference's decisions.
    pub fn detections(&self, labels: &[String]) -> IndexMap<String, Detection> {
        if !self.is_judged_by_labels() {
            return IndexMap::new();
        }
        let numbers = Numbers::new(labels);
        let decisions = self
            .reference
            .iter()
            .map(|outcome| self.scores.decision(outcome));
        let expected =
            decisions.map(|it| it.map_or(Expected::Unknown, |it| Expected::Label(numbers.of(it))));
        let pinned = |stratum| Some(numbers.of(self.estimator.reference_decision(stratum)?));
        self.detect_each(&numbers, &expected.collect::<Vec<_>>(), pinned)
    }

    /// The same against the truth, where that is a label.
    pub(super) fn detections_of_truth(&self, labels: &[String]) -> IndexMap<String, Detection> {
        let truths = &self.scores.truths;
        if !self.is_judged_by_labels() || truths.iter().all(Option::is_none) {
            return IndexMap::new();
        }
        let numbers = Numbers::new(labels);
        let expected = truths.iter().map(|truth| match truth {
            Some(truth) => Expected::Label(numbers.of(self.scores.text(*truth))),
            None => Expected::Nothing,
        });
        self.detect_each(&numbers, &expected.collect::<Vec<_>>(), |_| None)
    }

    /// Free text has no labels, and a grader may accept another text than the one expected.
    fn is_judged_by_labels(&self) -> bool {
        const MOST_UNDECLARED: usize = 100;
        let decisions = self.reference.iter().flatten().map(|it| &it.decision);
        let is_declared = self.scores.task.base.answer_rules.labels.is_some();
        if !is_declared && decisions.collect::<IndexSet<_>>().len() > MOST_UNDECLARED {
            return false;
        }
        self.both_answered().all(|(case, before, after)| {
            let is_same = |expected| after.is_valid() && after.decision == expected;
            let is_right = self.scores.truths[case].map(is_same);
            after
                .agrees
                .is_none_or(|agrees| agrees == is_same(before.decision))
                && after
                    .correct
                    .is_none_or(|correct| Some(correct) == is_right)
        })
    }

    fn detect_each(
        &self,
        numbers: &Numbers<'_>,
        expected: &[Expected],
        pinned: impl Fn(usize) -> Option<usize>,
    ) -> IndexMap<String, Detection> {
        let given = (self.candidate.iter())
            .map(|outcome| Some(numbers.of(self.scores.decision(outcome)?)))
            .collect::<Vec<_>>();
        let mut detections = IndexMap::new();
        for (label, name) in numbers.0.iter().enumerate() {
            if [INVALID, OTHER].contains(name) {
                continue;
            }
            let precision = |case: usize| match (given[case], expected[case]) {
                (_, Expected::Nothing) => Observation::Outside,
                (None, _) => Observation::Unplaced,
                (Some(given), _) if given != label => Observation::Outside,
                (_, Expected::Unknown) => Observation::Missing,
                (_, Expected::Label(expected)) => observed(Some(expected == label)),
            };
            let precision_support = |stratum| match pinned(stratum) {
                Some(pinned) => Support::Within((pinned == label).into(), (pinned == label).into()),
                None => Scale::Rate.anything(),
            };
            let recall = |case: usize| match expected[case] {
                Expected::Unknown => Observation::Unplaced,
                Expected::Label(expected) if expected == label => {
                    observed(given[case].map(|given| given == label))
                }
                _ => Observation::Outside,
            };
            let recall_support = |stratum| match pinned(stratum) {
                Some(pinned) if pinned != label => Support::Never,
                _ => Scale::Rate.anything(),
            };
            let estimator = &self.estimator;
            let precision = estimator.measure(Scale::Rate, precision, precision_support);
            let recall = estimator.measure(Scale::Rate, recall, recall_support);
            let detection = Detection {
                precision: estimator.estimate(&precision),
                recall: estimator.estimate(&recall),
            };
            detections.insert((*name).to_owned(), detection);
        }
        detections
    }

    pub fn kappa(&self, agreement: &Estimate) -> Option<Bounded> {
        if !self.is_judged_by_labels() {
            return None;
        }
        let mut numbers = IndexSet::new();
        let mut cases = Vec::new();
        for (case, before, after) in self.both_answered() {
            // Two invalid answers do not agree, so the candidate's are a label of their own.
            let given = after.is_valid().then_some(after.decision);
            cases.push(LabelPair {
                unit: self.estimator.unit(case),
                reference: numbers.insert_full(Some(before.decision)).0,
                candidate: numbers.insert_full(given).0,
            });
        }
        cases.retain(|case| case.unit.weight > 0.0);
        let bounds = (agreement.low, agreement.high);
        kappa(&cases, bounds, self.estimator.level_per_end())
    }
}

/// Numbers for the labels, since each is compared with every case.
struct Numbers<'a>(IndexSet<&'a str>);

impl<'a> Numbers<'a> {
    fn new(labels: &'a [String]) -> Self {
        Self(labels.iter().map(String::as_str).collect())
    }

    fn of(&self, label: &str) -> usize {
        self.0.get_index_of(label).unwrap_or(usize::MAX)
    }
}
