//! Replays in steps, and drops each candidate as soon as its verdict is settled.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::Project;
use crate::config::{Arm, Config};
use crate::records::report::GateReport;
use crate::records::{Case, Request};
use crate::replay::{Replay, Step};
use crate::util::console;
use crate::util::error::Result;
use crate::verdict::{self, Next, Pace};

/// After a NO-GO, the control reruns one disagreement for each so many cases that were asked.
const CASES_PER_RERUN: usize = 4;
/// The least step where the answers cost nothing.
const LONG_STEP: usize = 128;

pub(super) fn replay_until_settled(
    project: &Project<'_>,
    replay: &mut Replay<'_>,
    cases: &[Case],
    requests: &[Request],
) -> Result<()> {
    let config = &project.config;
    let earlier: HashSet<_> = replay
        .withdraw_answers()
        .into_iter()
        .map(|it| (it.arm, it.task, it.id))
        .collect();
    let mut open = Vec::from_iter(
        config
            .compare
            .candidates
            .iter()
            .filter(|arm| replay.asks(arm)),
    );
    let (mut may_get_go, mut shown, pace) = (open.is_empty(), 0, pace(config));
    let tasks = loop {
        let tasks = project.scores(cases, requests, replay.answers())?;
        let (mut step, is_due) = (Step::default(), 2 * replay.answers().len() > 3 * shown);
        shown = if is_due {
            replay.answers().len()
        } else {
            shown
        };
        for arm in std::mem::take(&mut open) {
            match verdict::next_step(config, &tasks, arm, pace) {
                Next::Ask(places, gates) => {
                    let mut wanted = Vec::from_iter(
                        places
                            .into_iter()
                            .map(|(task, case)| tasks[task].cases[case]),
                    );
                    // What the last run asked is in the cache, and may be enough.
                    let was_asked = |case: &&Case| {
                        earlier.contains(&(arm.clone(), case.task.clone(), case.id.clone()))
                    };
                    if wanted.first().is_some_and(was_asked) {
                        wanted.retain(was_asked);
                    }
                    for (task, gate) in gates.iter().filter(|_| is_due) {
                        show_bounds(arm, &tasks[*task].task.name, gate);
                    }
                    step.add(arm, &wanted);
                    open.push(arm);
                }
                Next::Done => may_get_go = true,
                Next::Failed => {}
            }
        }
        if open.is_empty() {
            break tasks;
        }
        replay.run_step(step, cases, requests)?;
    };
    if may_get_go || !control_confirms(project, replay, cases, requests)? {
        let flagged = tasks
            .iter()
            .flat_map(|task| task.cases.iter().zip(&task.control_cases.random));
        let random =
            Vec::from_iter(flagged.filter_map(|(case, is_random)| is_random.then_some(*case)));
        replay.run_step(Step::of_control(&random), cases, requests)?;
    }
    Ok(())
}

fn show_bounds(arm: &str, task: &str, gate: &GateReport) {
    let (name, cases, low, high) = (
        &gate.name,
        gate.cases + gate.rate.missing,
        100.0 * gate.low,
        100.0 * gate.high,
    );
    console::note(format_args!(
        "{arm} on {task}: after {cases} cases, \"{name}\" lies between {low:.1}% and {high:.1}%"
    ));
}

/// A step keeps every slot busy.
fn pace(config: &Config) -> Pace {
    let arms = config
        .tasks
        .values()
        .flat_map(|task| config.asked_for(task));
    let endpoints = Vec::from_iter(
        arms.flat_map(|arm| config.leaves(arm))
            .filter_map(Arm::endpoint),
    );
    let is_free = endpoints.is_empty() && config.compare.max_cases().is_some();
    let slots = endpoints
        .iter()
        .filter_map(|it| it.concurrency)
        .max()
        .unwrap_or(1);
    Pace {
        least: if is_free { LONG_STEP } else { slots },
        doubles: is_free || endpoints.iter().any(|it| it.start.is_some()),
    }
}

/// Whether the control gives production's answer on some cases where the candidates did not. If it
/// does not, the replay may be at fault, which only the whole control can tell.
fn control_confirms(
    project: &Project<'_>,
    replay: &mut Replay<'_>,
    cases: &[Case],
    requests: &[Request],
) -> Result<bool> {
    let before = project.scores(cases, requests, replay.answers())?;
    let mut chosen = IndexSet::new();
    for (task, scores) in before
        .iter()
        .enumerate()
        .filter(|it| it.1.task.control.is_some())
    {
        for arm in scores.candidates.keys() {
            let answered = scores.of_arm(arm).iter().flatten().count();
            let faults = scores
                .disagreements(arm)
                .take((answered / CASES_PER_RERUN).max(1));
            chosen.extend(faults.map(|case| (task, case)));
        }
    }
    let rerun = Vec::from_iter(chosen.iter().map(|&(task, case)| before[task].cases[case]));
    if rerun.is_empty() {
        return Ok(true);
    }
    replay.run_step(Step::of_references(&rerun), cases, requests)?;
    let after = project.scores(cases, requests, replay.answers())?;
    Ok(chosen
        .iter()
        .all(|&(task, case)| after[task].reproduced(after[task].baseline, case) == Some(true)))
}
