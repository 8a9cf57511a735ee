//! The cases that two runs share, as a weighted sample of their own.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::analysis::Estimator;
use crate::project::{CaseLine, CaseOutcome, FinishedRun};
use crate::records::Case;
use crate::scoring::{difference, observed};
use crate::stats::Observation;
use crate::util::text::text_cell;

pub(super) struct Pairs<'a> {
    pub pairs: Vec<Pair<'a>>,
    pub unpaired: u64,
    pub other_reference: u64,
    pub by_truth: bool,
}

/// Each array holds the earlier run's value, then the later one's.
pub(super) struct Pair<'a> {
    pub case: &'a Case,
    pub weight: f64,
    pub decisions: [&'a str; 2],
    /// Correct, or agreeing. None where the answer is missing.
    good: [Option<bool>; 2],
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
        let scale = |case: &Case| drawn[case.stratum.as_str()] / kept[case.stratum.as_str()];

        let pair = |&(case, lines): &(&'a Case, [&'a CaseLine; 2])| Pair {
            case,
            weight: case.weight * scale(case),
            decisions: lines.map(|line| line.decision.as_str()),
            good: lines.map(|line| if by_truth { line.correct } else { line.agrees }),
            counts: !by_truth
                || lines.iter().any(|line| {
                    line.correct.is_some()
                        || matches!(line.outcome, CaseOutcome::Failed | CaseOutcome::Ungraded)
                }),
        };
        let pairs: Vec<Pair<'a>> = shared.iter().map(pair).collect();

        let has_other_reference = |(_, lines): &&(&Case, [&CaseLine; 2])| {
            let [before, after] = lines.map(|line| &line.reference_decision);
            before != after && !before.is_empty() && !after.is_empty()
        };
        Self {
            other_reference: shared.iter().filter(has_other_reference).count() as u64,
            unpaired: (old.len() + new.len() - 2 * pairs.len()) as u64,
            by_truth,
            pairs,
        }
    }

    pub fn estimator(&self, level: f64) -> Estimator<'a> {
        Estimator::over(
            self.pairs.iter().map(|pair| (pair.case, pair.weight)),
            level,
        )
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

/// Each stratum's number of cases.
fn sizes<'a>(cases: impl Iterator<Item = &'a Case>) -> HashMap<&'a str, f64> {
    let mut sizes = HashMap::new();
    for case in cases {
        *sizes.entry(case.stratum.as_str()).or_default() += 1.0;
    }
    sizes
}

impl Pair<'_> {
    /// Whether the answer was good in the earlier run (0) or the later one (1). It is missing
    /// from both where one lacks it, so that both rates and the change rest on the same cases.
    pub fn is_good(&self, run: usize) -> Observation {
        match self.counts {
            true => observed(self.good[run].filter(|_| self.good[1 - run].is_some())),
            false => Observation::Outside,
        }
    }

    pub fn gain(&self) -> Observation {
        difference(self.is_good(1), self.is_good(0))
    }
}
