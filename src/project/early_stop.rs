//! Replays in steps, and drops each candidate as soon as its verdict is settled.

use indexmap::{IndexMap, IndexSet};

use super::Project;
use crate::config::Config;
use crate::records::report::GateResult;
use crate::records::{Case, EarlyStop, Format, Request};
use crate::replay::{Replay, Step};
use crate::scoring::TaskScores;
use crate::stats::{Look, StopFor};
use crate::util::error::Result;
use crate::verdict::{self, Order};

/// The first step's cases. Each later step at most doubles the cases asked.
const FIRST_STEP: usize = 8;
/// After a NO-GO, the control reruns one disagreement for each so many cases that were asked.
const CASES_PER_RERUN: usize = 4;

/// The order in which cases are asked.
struct Schedule<'a> {
    cases: Vec<&'a Case>,
    /// For each look, how many of them must be answered.
    looks: Vec<(Look, usize)>,
}

pub(super) fn replay_until_settled(
    project: &Project<'_>,
    replay: &mut Replay<'_>,
    cases: &[Case],
    requests: &[Request],
    stop_for: StopFor,
) -> Result<EarlyStop> {
    let config = &project.config;
    let unasked = project.scores(cases, requests, &[])?;
    let schedule = Schedule::new(config, &unasked);
    let mut open: Vec<&str> = config
        .compare
        .candidates
        .iter()
        .map(String::as_str)
        .collect();
    let mut looks: IndexMap<_, _> = open.iter().map(|arm| (arm.to_string(), None)).collect();

    let (mut asked, mut may_get_go) = (0, false);
    while !open.is_empty() {
        let until = schedule.next_stop(asked);
        let step = Step::of_candidates(&open, &schedule.cases[asked..until]);
        replay.run_step(step, cases, requests)?;
        asked = until;
        let look = schedule.completed(asked);
        let tasks = project.scores(cases, requests, replay.answers())?;
        let mut still_open = Vec::new();
        for arm in open {
            looks[arm] = look;
            let worst = verdict::worst_gate_at(config, &tasks, arm, stop_for, look);
            let passes =
                worst == Some(GateResult::Pass) && stop_for == StopFor::Both && look.is_some();
            if passes || look == Some(Look::Whole) {
                may_get_go = true;
            } else if worst != Some(GateResult::Fail) {
                still_open.push(arm);
            }
        }
        open = still_open;
    }
    let with_control = may_get_go || !control_confirms(project, replay, cases, requests)?;
    if with_control {
        let mut random = Vec::new();
        for task in &unasked {
            let own = task.cases.iter().zip(&task.control_cases.random);
            random.extend(own.filter_map(|(case, is_random)| is_random.then_some(*case)));
        }
        replay.run_step(Step::of_control(&random), cases, requests)?;
    }
    Ok(EarlyStop {
        format: Format,
        stop_for,
        looks,
        with_control,
    })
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
            chosen.extend(faults.map(|(case, _)| (task, case)));
        }
    }
    let rerun = Vec::from_iter(chosen.iter().map(|&(task, case)| before[task].cases[case]));
    replay.run_step(Step::of_reruns(&rerun), cases, requests)?;
    let after = project.scores(cases, requests, replay.answers())?;
    Ok(chosen
        .iter()
        .all(|&(task, case)| after[task].reproduced(after[task].baseline, case) == Some(true)))
}

impl<'a> Schedule<'a> {
    /// First the cases of narrow count gates, where one fault can settle all; then look by look.
    fn new(config: &Config, tasks: &[TaskScores<'a>]) -> Self {
        let orders: Vec<Order> = tasks
            .iter()
            .map(|task| verdict::order(config, task))
            .collect();
        let mut queue = IndexSet::new();
        let narrow = orders.iter().enumerate().flat_map(|(task, order)| {
            let gates = order.narrow_gates.iter();
            gates.map(move |cases| (task, cases.as_slice()))
        });
        queue.extend(in_turns(narrow));

        let mut looks = Vec::new();
        for (index, look) in Look::ALL.into_iter().enumerate() {
            let tasks = orders.iter().map(|order| order.looks[index].as_slice());
            queue.extend(in_turns(tasks.enumerate()));
            looks.push((look, queue.len()));
        }
        let cases = queue
            .into_iter()
            .map(|(task, case)| tasks[task].cases[case]);
        Self {
            cases: cases.collect(),
            looks,
        }
    }

    fn next_stop(&self, asked: usize) -> usize {
        let mut ends = self.looks.iter().map(|(_, end)| *end);
        let next_look = ends.find(|end| *end > asked).unwrap_or(asked);
        next_look.min(FIRST_STEP.max(2 * asked))
    }

    fn completed(&self, asked: usize) -> Option<Look> {
        let last = self.looks.iter().rfind(|(_, end)| *end <= asked);
        last.map(|(look, _)| *look)
    }
}

/// Each list's cases with their task. The lists take turns, so a fault in the last shows soon too.
fn in_turns<'a>(lists: impl Iterator<Item = (usize, &'a [usize])>) -> Vec<(usize, usize)> {
    let mut turns = Vec::new();
    for (task, cases) in lists {
        let ranked = cases.iter().enumerate();
        turns.extend(ranked.map(|(turn, case)| (turn, (task, *case))));
    }
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, case)| case).collect()
}
