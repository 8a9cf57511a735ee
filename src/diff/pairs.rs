//! The cases that two runs share, as a weighted sample of their own.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use crate::records::Case;
use crate::records::report::Estimate;
use crate::stats::{Design, Observation, Scale, StratumFacts, Unit};
use crate::store::{CaseLine, FinishedRun};
use crate::text::text_cell;

pub(super) struct Pairs<'a> {
    pub pairs: Vec<Pair<'a>>,
    pub unpaired: u64,
    pub by_truth: bool,
    design: Design,
    strata: usize,
}

/// Each array holds the earlier run's value, then the later one's.
pub(super) struct Pair<'a> {
    pub case: &'a Case,
    pub weight: f64,
    pub decisions: [&'a str; 2],
    /// Correct, or agreeing. None where the answer is missing.
    pub good: [Option<bool>; 2],
    /// False for a case without a known truth, where others have one.
    counts: bool,
}

impl<'a> Pairs<'a> {
    /// The later run's strata are kept, and its weights scaled up for the cases that do not pair.
    pub fn of(task: &str, runs: [&'a FinishedRun; 2], arms: [&str; 2]) -> Self {
        let [old, new] = [0, 1].map(|run| answered(runs[run], task, arms[run]));
        // An id that is only a row's number may be another row in another log.
        let shared = new.iter().filter_map(|(id, (case, line))| {
            let (_, earlier) = old.get(id).filter(|(earlier, _)| earlier.row == case.row)?;
            Some((*case, [*earlier, *line]))
        });
        let shared: Vec<(&Case, [&CaseLine; 2])> = shared.collect();
        let by_truth = shared
            .iter()
            .any(|(_, lines)| lines.iter().all(|line| line.correct.is_some()));
        let drawn = sizes(runs[1].cases.iter().filter(|case| case.task == task));
        let kept = sizes(shared.iter().map(|(case, _)| *case));
        let scale = |case: &Case| drawn[case.stratum.as_str()].0 / kept[case.stratum.as_str()].0;

        let pair = |&(case, lines): &(&'a Case, [&'a CaseLine; 2])| Pair {
            case,
            weight: case.weight * scale(case),
            decisions: lines.map(|line| line.decision.as_str()),
            good: lines.map(|line| if by_truth { line.correct } else { line.agrees }),
            counts: !by_truth
                || lines
                    .iter()
                    .any(|line| line.correct.is_some() || line.decision.is_empty()),
        };
        let pairs: Vec<Pair<'a>> = shared.iter().map(pair).collect();
        let mut clusters = IndexSet::new();
        let mut unit = |pair: &Pair<'a>| Unit {
            stratum: kept
                .get_index_of(pair.case.stratum.as_str())
                .unwrap_or_default(),
            weight: pair.weight,
            cluster: pair
                .case
                .cluster
                .as_deref()
                .map(|cluster| clusters.insert_full(cluster).0),
        };
        let units: Vec<Unit> = pairs.iter().map(&mut unit).collect();
        let facts = |(_, first): &(f64, &Case)| StratumFacts {
            rows: first.stratum_rows,
            max_weight: first.max_weight * scale(first),
        };
        Self {
            unpaired: (old.len() + new.len() - 2 * pairs.len()) as u64,
            by_truth,
            design: Design::new(&units, &kept.values().map(facts).collect::<Vec<_>>()),
            strata: kept.len(),
            pairs,
        }
    }

    /// The estimate, and its p-value against zero.
    pub fn estimate(
        &self,
        scale: Scale,
        level: f64,
        value: impl Fn(&Pair<'_>) -> Option<i8>,
    ) -> (Estimate, f64) {
        let observe = |pair: &Pair<'_>| match pair.counts {
            true => value(pair).map_or(Observation::Missing, Observation::Value),
            false => Observation::Outside,
        };
        let observations: Vec<Observation> = self.pairs.iter().map(observe).collect();
        let fit = self
            .design
            .fit(scale, &observations, &vec![scale.anything(); self.strata]);
        let values = || self.pairs.iter().filter(|pair| pair.counts).map(&value);
        let (low, high) = fit.bounds((1.0 + level) / 2.0);
        let estimate = Estimate {
            value: fit.value(),
            low,
            high,
            hits: values().flatten().map(i64::from).sum(),
            cases: values().flatten().count() as u64,
            missing: values().filter(Option::is_none).count() as u64,
            standard_error: fit.standard_error(),
        };
        (estimate, fit.weighted_p())
    }
}

/// A task's cases by id, each with the candidate's line.
fn answered<'a>(
    run: &'a FinishedRun,
    task: &str,
    arm: &str,
) -> IndexMap<&'a str, (&'a Case, &'a CaseLine)> {
    let (task_cell, arm_cell) = (text_cell(task), text_cell(arm));
    let own = run
        .lines
        .iter()
        .filter(|line| line.role == "candidate" && line.task == task_cell && line.arm == arm_cell);
    let lines: HashMap<&String, &CaseLine> = own.map(|line| (&line.id, line)).collect();
    let cases = run.cases.iter().filter(|case| case.task == task);
    cases
        .filter_map(|case| Some((case.id.as_str(), (case, *lines.get(&text_cell(&case.id))?))))
        .collect()
}

/// Each stratum's number of cases, and its first.
fn sizes<'a>(cases: impl Iterator<Item = &'a Case>) -> IndexMap<&'a str, (f64, &'a Case)> {
    let mut sizes = IndexMap::new();
    for case in cases {
        sizes.entry(case.stratum.as_str()).or_insert((0.0, case)).0 += 1.0;
    }
    sizes
}
