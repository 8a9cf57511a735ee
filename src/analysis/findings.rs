//! Where a candidate's faults gather, and whether they share a fault of form.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::Comparison;
use super::features::{FEWEST_CASES, Feature, Kind};
use crate::records::report::{Cause, Finding, Quality};
use crate::scoring::{Texts, observed};
use crate::stats::{Observation, Scan};

const MOST_SEARCHED: usize = 5000;
const MOST_FINDINGS: usize = 4;
/// Two kinds are the same cases where they share this much of them.
const SAME_CASES: f64 = 0.9;

#[derive(Default)]
pub struct Search {
    pub findings: Vec<Finding>,
    /// The words of every kind of case that was flagged, also where a finding covers it.
    pub flagged: HashSet<String>,
}

impl Comparison<'_> {
    /// A new error where there is a truth, and else a disagreement. None where that is not known.
    fn is_fault(&self, measure: Quality, case: usize) -> Option<bool> {
        let (before, after) = (self.reference[case].as_ref().ok()?, self.answer(case)?);
        match measure {
            Quality::Agreement => Some(!after.agrees?),
            Quality::Accuracy => Some(before.correct? & !after.correct?),
        }
    }

    pub fn search(&self, texts: &Texts<'_>) -> Search {
        let measure = self.quality_measure();
        // The test needs independent cases, so each thread gives one.
        let mut threads = HashSet::new();
        let known = self
            .estimator
            .cases()
            .filter(|case| self.is_fault(measure, *case).is_some());
        let known = Vec::from_iter(known.filter(|case| {
            self.case(*case)
                .cluster
                .as_ref()
                .is_none_or(|it| threads.insert(it))
        }));
        let step = known.len().div_ceil(MOST_SEARCHED).max(1);
        let cases = Vec::from_iter(known.into_iter().step_by(step));
        let faults = Vec::from_iter(
            cases
                .iter()
                .map(|case| self.is_fault(measure, *case) == Some(true)),
        );
        if !(FEWEST_CASES..cases.len()).contains(&faults.iter().filter(|it| **it).count()) {
            return Search::default();
        }
        let mut scan = Scan::new(
            cases
                .iter()
                .map(|case| self.estimator.stratum_of[*case])
                .zip(faults),
        );
        let features = self.features(&cases, texts);
        let sets = Vec::from_iter(features.iter().map(|it| &it.cases));
        let bar = scan.bar(&sets, self.config.seed);
        let mut open = Vec::from_iter(
            features
                .iter()
                .zip(scan.scores(&sets))
                .filter(|it| it.1 > bar)
                .map(|it| it.0),
        );
        let mut search = Search {
            findings: Vec::new(),
            flagged: open.iter().map(|it| it.words.clone()).collect(),
        };
        // Each further finding must stand out among the cases that the earlier ones leave.
        while search.findings.len() < MOST_FINDINGS {
            let scores = scan.scores(&Vec::from_iter(open.iter().map(|it| &it.cases)));
            let Some((best, _)) = open
                .iter()
                .zip(scores)
                .filter(|it| it.1 > bar)
                .max_by(|one, other| one.1.total_cmp(&other.1))
            else {
                break;
            };
            let is_alike = |it: &&&Feature| {
                it.cases.shared_with(&best.cases) as f64
                    >= SAME_CASES * it.cases.count().max(best.cases.count()) as f64
            };
            let simplest = open
                .iter()
                .find(|it| it.kind < best.kind && is_alike(it))
                .copied()
                .unwrap_or(*best);
            search
                .findings
                .push(self.finding(simplest, &cases, step > 1));
            scan.remove(&simplest.cases);
            open.retain(|it| it.subject != simplest.subject || it.kind == Kind::Slice);
        }
        search
    }

    fn finding(&self, feature: &Feature, searched: &[usize], is_a_part: bool) -> Finding {
        let (measure, mut inside) = (self.quality_measure(), vec![None; self.candidate.len()]);
        searched
            .iter()
            .enumerate()
            .for_each(|(place, case)| inside[*case] = Some(feature.cases.contains(place)));
        let part = is_a_part.then(|| {
            self.estimator
                .subset(&Vec::from_iter(inside.iter().map(Option::is_some)))
        });
        let rate = |side: bool| {
            let observe = |case: usize| {
                if inside[case] == Some(side) {
                    observed(self.is_fault(measure, case))
                } else {
                    Observation::Outside
                }
            };
            part.as_ref().unwrap_or(&self.estimator).rate(observe)
        };
        Finding {
            when: feature.when.clone(),
            words: feature.words.clone(),
            by_truth: measure == Quality::Accuracy,
            rate: rate(true),
            rest: rate(false),
            cases: feature
                .cases
                .members()
                .map(|place| searched[place])
                .collect(),
        }
    }

    /// The faults of form behind a tenth of the faults or more, commonest first.
    pub fn causes(&self) -> Vec<Cause> {
        let (mut counts, mut faults) = (IndexMap::<_, u64>::new(), 0);
        for (.., answer) in self
            .both_answered()
            .filter(|it| it.2.agrees == Some(false) && it.2.correct != Some(true))
        {
            faults += 1;
            answer
                .form
                .into_iter()
                .for_each(|kind| *counts.entry(kind).or_default() += 1);
        }
        counts.sort_by(|_, one, _, other| other.cmp(one));
        let common = counts
            .into_iter()
            .filter(|it| it.1 >= 3 && 10 * it.1 >= faults);
        common
            .map(|(kind, cases)| Cause {
                kind,
                cases,
                faults,
            })
            .collect()
    }
}
