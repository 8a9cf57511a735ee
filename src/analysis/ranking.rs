//! Several candidates in order. Picking the best of them is a search, so the pick must pass at a
//! stricter level than each verdict did.

use std::cmp::Ordering;

use indexmap::IndexMap;

use super::Trial;
use super::paired::difference;
use crate::config::Config;
use crate::records::EarlyStop;
use crate::records::report::{
    CandidateReport, GateResult, Lead, Place, Ranking, Report, TaskRanking, TaskReport, Verdict,
};
use crate::records::tuning::MeanUsage;
use crate::scoring::{Outcome, TaskOutcomes};
use crate::stats::holm;
use crate::util::error::Result;

/// What a candidate is ranked by, in order. Less is better, and an unknown figure is the worst.
struct Standing<'a> {
    arm: &'a str,
    verdict: Verdict,
    /// The share that is wrong, the share that is invalid, the median latency and the cost.
    faults: [f64; 4],
    usage: MeanUsage,
}

/// None for a single candidate. The report's verdicts must be final.
pub fn rank(
    config: &Config,
    report: &Report,
    outcomes: &[TaskOutcomes<'_>],
    early_stop: Option<&EarlyStop>,
) -> Result<Option<Ranking>> {
    if report.candidates.len() < 2 {
        return Ok(None);
    }
    // Leaving some out of this report does not undo having tried them.
    let tried = report.candidates.len() + report.skipped_candidates.len();
    let corrected_level = 1.0 - (1.0 - report.level) / tried as f64;
    let trials: Vec<Trial<'_>> = outcomes
        .iter()
        .map(|task| Trial::new(config, task))
        .collect();
    let mut tasks = IndexMap::new();
    let mut overall: IndexMap<&str, Standing<'_>> = IndexMap::new();
    for trial in &trials {
        let name = &trial.outcomes.task.name;
        let task = &report.tasks[name];
        let mut standings = standings(trial, task);
        for standing in &standings {
            let total = overall.entry(standing.arm).or_insert(Standing {
                verdict: report.candidates[standing.arm],
                faults: [0.0; 4],
                ..*standing
            });
            for (total, fault) in total.faults.iter_mut().zip(standing.faults) {
                *total += task.population * fault;
            }
        }
        standings.sort_by(Standing::compare);
        tasks.insert(name.clone(), rank_task(trial, &standings));
    }
    overall.sort_by(|_, one, _, other| one.compare(other));
    let mut eligible = Vec::new();
    for standing in overall
        .values()
        .filter(|standing| standing.verdict == Verdict::Go)
    {
        if passes_at(corrected_level, standing.arm, &trials, early_stop)? {
            eligible.push(standing.arm.to_owned());
        }
    }
    Ok(Some(Ranking {
        corrected_level,
        recommended: eligible.first().cloned(),
        eligible,
        tasks,
    }))
}

fn standings<'a>(trial: &Trial<'_>, task: &'a TaskReport) -> Vec<Standing<'a>> {
    let standing = |(arm, figures): (&'a String, &CandidateReport)| {
        let answers = &trial.outcomes.candidates[arm.as_str()];
        let usage = trial.mean_usage(answers);
        let wrong = trial.quality_of(answers).value.map(|good| 1.0 - good);
        // Sums in another order differ in their last digits, which must not break a tie.
        let rounded = |fault: f64| (fault * 1e12).round() / 1e12;
        let faults = [wrong, figures.invalid.value, figures.usage.p50, usage.cost];
        Standing {
            arm,
            verdict: figures.verdict,
            faults: faults.map(|fault| fault.map_or(f64::INFINITY, rounded)),
            usage,
        }
    };
    task.candidates.iter().map(standing).collect()
}

impl Standing<'_> {
    fn compare(&self, other: &Self) -> Ordering {
        let faults = self.faults.iter().zip(&other.faults);
        faults.fold(self.verdict.cmp(&other.verdict), |order, (own, theirs)| {
            order.then(own.total_cmp(theirs))
        })
    }
}

fn rank_task(trial: &Trial<'_>, order: &[Standing<'_>]) -> TaskRanking {
    let pairs: Vec<(usize, usize)> = (0..order.len())
        .flat_map(|upper| (upper + 1..order.len()).map(move |lower| (upper, lower)))
        .collect();
    let leads: Vec<Lead> = pairs
        .iter()
        .map(|&(upper, lower)| lead(trial, order[upper].arm, order[lower].arm))
        .collect();
    let adjusted = holm(&leads.iter().map(|lead| lead.weighted_p).collect::<Vec<_>>());
    let mut between_neighbours = (pairs.iter().zip(leads).zip(adjusted))
        .filter(|(((upper, lower), _), _)| upper + 1 == *lower)
        .map(|((_, lead), adjusted_p)| Lead { adjusted_p, ..lead });
    let place = |standing: &Standing<'_>| Place {
        arm: standing.arm.to_owned(),
        usage: standing.usage,
        lead: between_neighbours.next(),
    };
    TaskRanking {
        quality: trial.quality,
        places: order.iter().map(place).collect(),
    }
}

fn lead(trial: &Trial<'_>, upper: &str, lower: &str) -> Lead {
    let is_good =
        |arm: &str, case: usize| trial.is_good(case, &trial.outcomes.candidates[arm][case]);
    let change = trial
        .estimator
        .change(|case| difference(is_good(upper, case), is_good(lower, case)));
    let test = change.test();
    Lead {
        over: lower.to_owned(),
        change: trial.estimator.estimate(&change),
        gained: test.fixed,
        lost: test.broke,
        p: test.p,
        weighted_p: test.weighted_p,
        adjusted_p: test.weighted_p,
    }
}

fn passes_at(
    level: f64,
    arm: &str,
    trials: &[Trial<'_>],
    early_stop: Option<&EarlyStop>,
) -> Result<bool> {
    for trial in trials {
        let mut strict = trial.at_level(level);
        if let Some(stop) = early_stop {
            let look = stop.looks.get(arm).copied().flatten();
            strict.estimator = strict.estimator.at_look(stop.stop_for, look);
        }
        let answers: &[Outcome] = &trial.outcomes.candidates[arm];
        for gate in &trial.outcomes.task.gates {
            let result = strict.gate(gate, arm, answers)?.result;
            if result.is_some_and(|result| result != GateResult::Pass) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
