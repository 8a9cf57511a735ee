//! Agreement path by path, in JSON answers and in tool calls.

use indexmap::IndexMap;

use super::Comparison;
use crate::records::report::PathReport;
use crate::scoring::{Symbol, observed};
use crate::stats::Observation;

/// Answers whose keys are data can have any number of paths.
const MOST_PATHS: usize = 200;

#[derive(Default)]
struct Tally {
    /// Each case that has the path, in order, and whether its values are alike.
    cases: Vec<(usize, Option<bool>)>,
    differing_requests: f64,
    fixed_and_broke: Option<(u64, u64)>,
}

impl Comparison<'_> {
    /// Those that differ in the most requests come first.
    pub fn paths(&self) -> IndexMap<String, PathReport> {
        let mut tallies: IndexMap<Symbol, Tally> = IndexMap::new();
        for (case, before, after) in self.both_answered() {
            for &(path, is_alike) in &after.paths {
                let tally = tallies.entry(path).or_default();
                tally.cases.push((case, is_alike));
                if is_alike == Some(false) {
                    tally.differing_requests += self.estimator.unit(case).weight;
                }
            }
            // A path that one side lacks is one that the truth lacks too, so that side is right.
            let mut marks: IndexMap<Symbol, [Option<bool>; 2]> = IndexMap::new();
            for (side, score) in [before, after].into_iter().enumerate() {
                for &(path, is_right) in &score.truth_paths {
                    marks.entry(path).or_insert([Some(true); 2])[side] = is_right;
                }
            }
            for (path, marks) in marks {
                let (fixed, broke) = tallies
                    .entry(path)
                    .or_default()
                    .fixed_and_broke
                    .get_or_insert_default();
                *fixed += u64::from(marks == [Some(false), Some(true)]);
                *broke += u64::from(marks == [Some(true), Some(false)]);
            }
        }
        tallies.sort_by(|_, one, _, other| {
            let order = other.differing_requests.total_cmp(&one.differing_requests);
            order.then(other.cases.len().cmp(&one.cases.len()))
        });
        let report = |(path, tally): (Symbol, Tally)| {
            let observe = |case: usize| match tally.cases.binary_search_by_key(&case, |it| it.0) {
                Ok(place) => observed(tally.cases[place].1),
                Err(_) if self.candidate[case].is_err() || self.reference[case].is_err() => {
                    Observation::Unplaced
                }
                Err(_) => Observation::Outside,
            };
            let (fixed, broke) = tally.fixed_and_broke.unzip();
            let agreement = self.estimator.rate(observe);
            (
                self.scores.text(path).to_owned(),
                PathReport {
                    agreement,
                    fixed,
                    broke,
                },
            )
        };
        tallies.into_iter().take(MOST_PATHS).map(report).collect()
    }
}
