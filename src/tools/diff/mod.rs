//! Two runs side by side: what was fixed, what broke, and whether that is more than chance.

mod pairs;
mod unpaired;

use indexmap::IndexSet;

use crate::project::FinishedRun;
use crate::records::Format;
use crate::records::difference::{Comparison, Difference, GateChange, Moved};
use crate::report::{CandidateReport, TaskReport};
use crate::stats::Observation;
use crate::util::error::{Error, Result};
use pairs::{Pair, Pairs};

pub fn between(before: &FinishedRun, after: &FinishedRun) -> Result<Difference> {
    let mut difference = Difference {
        format: Format,
        before: before.report.verdict.kind(),
        after: after.report.verdict.kind(),
        comparisons: Vec::new(),
        unpaired: Vec::new(),
        not_compared: Vec::new(),
    };
    let tasks: IndexSet<&String> = after
        .report
        .tasks
        .keys()
        .chain(before.report.tasks.keys())
        .collect();
    for task in tasks {
        let (Some(old), Some(new)) = (before.report.tasks.get(task), after.report.tasks.get(task))
        else {
            difference.not_compared.push(task.clone());
            continue;
        };
        for arms in counterparts(old, new) {
            let (Some(earlier), Some(later)) =
                (old.candidates.get(arms[0]), new.candidates.get(arms[1]))
            else {
                difference
                    .not_compared
                    .push(format!("{} on {task}", arms[1]));
                continue;
            };
            let pairs = Pairs::of(task, [before, after], arms);
            if !pairs.pairs.is_empty() {
                difference.comparisons.push(compare(
                    task,
                    arms,
                    [earlier, later],
                    &pairs,
                    after.report.level,
                ));
            }
            if 2 * pairs.pairs.len() < old.cases.min(new.cases) as usize {
                difference.unpaired.push(unpaired::compare(
                    task,
                    arms,
                    [(old, earlier), (new, later)],
                ));
            }
        }
    }
    if difference.comparisons.is_empty() && difference.unpaired.is_empty() {
        return Err(Error::input(
            "the two runs have no task and candidate in common",
        ));
    }
    Ok(difference)
}

/// Candidates pair by name, unless each run has only one.
fn counterparts<'a>(old: &'a TaskReport, new: &'a TaskReport) -> Vec<[&'a str; 2]> {
    let names = |task: &'a TaskReport| {
        task.candidates
            .keys()
            .map(String::as_str)
            .collect::<Vec<_>>()
    };
    match (&names(old)[..], &names(new)[..]) {
        ([old], [new]) => vec![[old, new]],
        (old, new) => new
            .iter()
            .chain(old)
            .map(|name| [*name, *name])
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect(),
    }
}

fn compare(
    task: &str,
    arms: [&str; 2],
    [old, new]: [&CandidateReport; 2],
    pairs: &Pairs<'_>,
    level: f64,
) -> Comparison {
    let moved = |direction| {
        let describe = |pair: &Pair<'_>| Moved {
            id: pair.case.id.clone(),
            weight: pair.weight,
            before: pair.decisions[0].to_owned(),
            after: pair.decisions[1].to_owned(),
        };
        let mut moved: Vec<Moved> = pairs
            .pairs
            .iter()
            .filter(|pair| pair.gain() == Observation::Value(direction))
            .map(describe)
            .collect();
        moved.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        moved
    };
    let estimator = pairs.estimator(level);
    let rate = |run: usize| estimator.rate(|case| pairs.pairs[case].is_good(run));
    let change = estimator.change(|case| pairs.pairs[case].gain());
    Comparison {
        task: task.to_owned(),
        arm_before: arms[0].to_owned(),
        arm_after: arms[1].to_owned(),
        by_truth: pairs.by_truth,
        unpaired: pairs.unpaired,
        other_reference: pairs.other_reference,
        stopped_early: old.is_partial || new.is_partial,
        before: rate(0),
        after: rate(1),
        change: estimator.estimate(&change),
        mcnemar: change.test(),
        fixed: moved(1),
        broke: moved(-1),
        gates: changed_gates(old, new),
    }
}

fn changed_gates(old: &CandidateReport, new: &CandidateReport) -> Vec<GateChange> {
    let result = |run: &CandidateReport, name: &String| {
        run.gates.iter().find(|gate| gate.name == *name)?.result
    };
    let names: IndexSet<&String> = new
        .gates
        .iter()
        .chain(&old.gates)
        .map(|gate| &gate.name)
        .collect();
    let change = |name: &String| GateChange {
        name: name.clone(),
        before: result(old, name),
        after: result(new, name),
    };
    names
        .into_iter()
        .map(change)
        .filter(|change| change.before != change.after)
        .collect()
}
