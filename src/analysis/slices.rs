//! Agreement by the task's `slices`, and over time.

use indexmap::IndexMap;

use super::features::slice_words;
use super::findings::Search;
use super::{Comparison, OTHER};
use crate::records::report::{Drift, Estimate, SliceValue};
use crate::scoring::Symbol;
use crate::stats::{Observation, Scale};

/// Values beyond the most frequent are pooled.
const MOST_VALUES: usize = 30;
/// The shares of the traffic after which the log is cut in two, to look for drift.
const CUTS: [f64; 3] = [0.25, 0.5, 0.75];

/// Each value's cases.
type Members = IndexMap<String, Vec<usize>>;

impl Comparison<'_> {
    /// Worst first.
    pub fn slices(&self, search: &Search) -> IndexMap<String, Vec<SliceValue>> {
        let values = self.scores.candidates[self.arm]
            .slices
            .iter()
            .map(|values| self.members(values));
        let slices: IndexMap<_, _> = self
            .scores
            .task
            .slices
            .keys()
            .cloned()
            .zip(values)
            .collect();
        let total = self.weight_of(0..self.candidate.len());
        let report = |name: &str, (value, cases): (String, Vec<usize>)| {
            let mut inside = vec![false; self.candidate.len()];
            cases.iter().for_each(|case| inside[*case] = true);
            SliceValue {
                share: self.weight_of(cases.into_iter()) / total,
                worse: search.flagged.contains(&slice_words(name, &value)),
                agreement: self.estimate_where(
                    Scale::Rate,
                    &|case| self.agrees(case),
                    &|case| inside[case],
                    1,
                ),
                value,
            }
        };
        let worst_first = |(name, members): (String, Members)| {
            let mut values: Vec<SliceValue> =
                members.into_iter().map(|it| report(&name, it)).collect();
            let rank = |slice: &SliceValue| slice.agreement.value.unwrap_or(f64::INFINITY);
            values.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
            (name, values)
        };
        slices.into_iter().map(worst_first).collect()
    }

    fn members(&self, values: &[Symbol]) -> Members {
        let mut members = Members::new();
        for case in self.estimator.cases() {
            let value = self.scores.text(values[case]).to_owned();
            members.entry(value).or_default().push(case);
        }
        members.sort_by(|a, of_a, b, of_b| of_b.len().cmp(&of_a.len()).then(a.cmp(b)));
        if members.len() > MOST_VALUES {
            let rare = members.split_off(MOST_VALUES - 1).into_values().flatten();
            members.entry(OTHER.to_owned()).or_default().extend(rare);
        }
        members
    }

    /// Agreement on either side of the cut at which it differs most.
    pub fn drift(&self) -> Option<Drift> {
        let gap =
            |it: &Drift| (it.after.value.unwrap_or(0.0) - it.before.value.unwrap_or(0.0)).abs();
        let cuts = self
            .over_time(Scale::Rate, &|case| self.agrees(case))
            .into_iter();
        cuts.max_by(|a, b| a.drifts.cmp(&b.drifts).then(gap(a).total_cmp(&gap(b))))
    }

    /// A measure before and after each cut in the log.
    pub fn over_time(&self, scale: Scale, observe: &dyn Fn(usize) -> Observation) -> Vec<Drift> {
        let time = |case: usize| self.scores.cases[case].time;
        let timed = self.estimator.cases();
        let mut timed: Vec<(f64, usize)> =
            timed.filter_map(|case| Some((time(case)?, case))).collect();
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total = self.weight_of(timed.iter().map(|(_, case)| *case));

        let cut = |share: f64| {
            let mut passed = 0.0;
            let &(at, _) = timed.iter().find(|(_, case)| {
                passed += self.estimator.unit(*case).weight;
                passed > share * total
            })?;
            let side = |later: bool| {
                let inside = |case| time(case).is_some_and(|time| (time >= at) == later);
                self.estimate_where(scale, observe, &inside, CUTS.len())
            };
            let (before, after) = (side(false), side(true));
            before.value.and(after.value)?;
            Some(Drift {
                at: jiff::Timestamp::from_second(at as i64).ok()?,
                drifts: is_clearly_below(&before, &after) || is_clearly_below(&after, &before),
                before,
                after,
            })
        };
        CUTS.into_iter().filter_map(cut).collect()
    }

    fn weight_of(&self, cases: impl Iterator<Item = usize>) -> f64 {
        cases.map(|case| self.estimator.unit(case).weight).sum()
    }

    /// With an interval that holds together with those of the other `comparisons`.
    fn estimate_where(
        &self,
        scale: Scale,
        observe: &dyn Fn(usize) -> Observation,
        inside: &dyn Fn(usize) -> bool,
        comparisons: usize,
    ) -> Estimate {
        let observe = |case| match inside(case) {
            true => observe(case),
            false => Observation::Outside,
        };
        let measured = self.estimator.measure(scale, observe, |_| scale.anything());
        let level = 1.0 - (1.0 - self.estimator.level_per_end()) / comparisons as f64;
        measured.with_bounds(measured.fit.bounds(level))
    }
}

fn is_clearly_below(lower: &Estimate, higher: &Estimate) -> bool {
    let both = lower.bounded().zip(higher.bounded());
    both.is_some_and(|(lower, higher)| lower.is_clearly_below(higher))
}
