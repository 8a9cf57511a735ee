//! What a run that may stop should ask a candidate next.

use indexmap::IndexSet;

use super::gate::GateEvaluator;
use super::ranking::corrected_level;
use super::sequence::{drawn_cases, fixed_cases, has_failed, read, waiting};
use crate::analysis::{Comparison, Queue, Stop};
use crate::config::{Config, Mode};
use crate::records::report::{GateReport, Limit, Measure};
use crate::scoring::TaskScores;
use crate::stats::{FIRST_STEP, StopFor};

/// A run asks ahead until about this many cases of a gate wait for a label.
const WAITING: usize = 50;

/// A case, by its task's place and its own.
type Place = (usize, usize);

pub enum Next {
    /// With the gates that are still reading, each by its task's place.
    Ask(Vec<Place>, Vec<(usize, GateReport)>),
    Failed,
    Done,
}

/// How large a step should be at least.
#[derive(Clone, Copy)]
pub struct Pace {
    pub least: usize,
    /// For where a step costs more than the answers that it may waste.
    pub doubles: bool,
}

/// First come the cases of narrow count gates, where one fault can settle all; then the queues; then the rest.
pub fn next_step<'a>(
    config: &'a Config,
    tasks: &'a [TaskScores<'a>],
    arm: &'a str,
    pace: Pace,
) -> Next {
    let all = read(config, tasks, arm, config.compare.level);
    if all.iter().any(has_failed) {
        return Next::Failed;
    }
    let asked: usize = all
        .iter()
        .map(|it| {
            (0..it.candidate.len())
                .filter(|case| it.is_asked(*case))
                .count()
        })
        .sum();
    let first_of = |lists: &dyn Fn(&Comparison<'_>) -> Vec<Vec<usize>>| {
        let mut cases = unasked_in_turns(&all, lists);
        cases.truncate(asked.max(FIRST_STEP).max(pace.least));
        cases
    };
    // The best of several candidates is recommended only if it passes at a stricter level.
    let is_ranked = config.compare.candidates.len() > 1
        && config.compare.mode != Mode::EarlyStop(StopFor::NoGo);
    let steps: [&dyn Fn() -> Vec<Place>; 4] = [
        &|| first_of(&narrow_counts),
        &|| of_queues(&all, pace),
        &|| first_of(&|it| by_stratum(it, fixed_cases(it))),
        &|| {
            if is_ranked {
                of_queues(&read(config, tasks, arm, corrected_level(config)), pace)
            } else {
                Vec::new()
            }
        },
    ];
    let Some(cases) = steps.iter().map(|step| step()).find(|it| !it.is_empty()) else {
        return Next::Done;
    };
    let reading = queues(&all)
        .filter(|(.., queue)| queue.read > 0 && matches!(queue.stop, Stop::NotAsked { .. }));
    Next::Ask(
        cases,
        reading
            .map(|(task, gate, _)| (task, GateEvaluator(&all[task]).decide(gate).report))
            .collect(),
    )
}

/// Each with the places of its task and its gate.
fn queues<'q>(all: &'q [Comparison<'_>]) -> impl Iterator<Item = (usize, usize, &'q Queue)> {
    all.iter().enumerate().flat_map(|(task, it)| {
        it.reading
            .queues
            .iter()
            .enumerate()
            .filter_map(move |(gate, queue)| Some((task, gate, queue.as_ref()?)))
    })
}

/// The cases of each count gate that at most half of the task's cases could break.
fn narrow_counts(it: &Comparison<'_>) -> Vec<Vec<usize>> {
    let counts = it.scores.task.deciding_gates().filter(|(_, gate)| {
        gate.measure == Measure::Count && matches!(gate.limit, Some(Limit::AtMost(_)))
    });
    counts
        .map(|gate| drawn_cases(it, gate.0))
        .filter(|cases| 2 * cases.len() <= it.estimator.cases().count())
        .collect()
}

fn by_stratum(it: &Comparison<'_>, cases: Vec<usize>) -> Vec<Vec<usize>> {
    let strata = &it.estimator.stratum_of;
    cases
        .chunk_by(|one, other| strata[*one] == strata[*other])
        .map(<[usize]>::to_vec)
        .collect()
}

fn unasked_in_turns(
    all: &[Comparison<'_>],
    lists: &dyn Fn(&Comparison<'_>) -> Vec<Vec<usize>>,
) -> Vec<Place> {
    let lists = all
        .iter()
        .enumerate()
        .flat_map(|(task, it)| lists(it).into_iter().map(move |cases| (task, cases)));
    in_turns(lists)
        .into_iter()
        .filter(|(task, case)| !all[*task].is_asked(*case))
        .collect()
}

/// The lists take turns, so that a fault in the last shows soon too.
fn in_turns(lists: impl Iterator<Item = (usize, Vec<usize>)>) -> IndexSet<Place> {
    let mut turns = Vec::from_iter(lists.flat_map(|(task, cases)| {
        cases
            .into_iter()
            .enumerate()
            .map(move |(turn, case)| (turn, (task, case)))
    }));
    turns.sort_by_key(|it| it.0);
    turns.into_iter().map(|it| it.1).collect()
}

fn of_queues(all: &[Comparison<'_>], pace: Pace) -> Vec<Place> {
    // The gates go on together, as far as the one that may be settled first.
    let last_round = queues(all).filter_map(|(.., queue)| match queue.stop {
        Stop::NotAsked { step } => Some(
            queue.read
                + step
                    .max(pace.least)
                    .max(if pace.doubles { queue.read } else { 0 }),
        ),
        _ => None,
    });
    let last_round = last_round.min().unwrap_or(0);
    let ahead = |(task, _, queue): (usize, usize, &Queue)| {
        let it = &all[task];
        let end = match queue.stop {
            Stop::NotAsked { .. } => last_round,
            Stop::Waiting => {
                let (asked, waiting) = (
                    queue
                        .cases
                        .iter()
                        .take_while(|case| it.is_asked(**case))
                        .count(),
                    waiting(it, queue).count(),
                );
                asked
                    + (WAITING.saturating_sub(waiting) * (asked - queue.read) / waiting.max(1))
                        .min(asked.max(WAITING))
            }
            _ => 0,
        };
        (
            task,
            Vec::from_iter(queue.cases.iter().take(end).skip(queue.read).copied()),
        )
    };
    let mut cases = in_turns(queues(all).map(ahead));
    cases.retain(|(task, case)| !all[*task].reading.includes(*case));
    if let Some(budget) = all.first().and_then(|it| it.config.compare.max_cases()) {
        let spent = |it: &Comparison<'_>| {
            let unasked = fixed_cases(it)
                .into_iter()
                .filter(|case| !it.is_asked(*case))
                .count();
            it.cases_read() as usize + unasked
        };
        // The next round is known to fit.
        let next_round = queues(all)
            .filter(|it| matches!(it.2.stop, Stop::NotAsked { .. }))
            .count();
        cases.truncate(
            budget
                .saturating_sub(all.iter().map(spent).sum())
                .max(next_round),
        );
    }
    cases
        .into_iter()
        .filter(|(task, case)| !all[*task].is_asked(*case))
        .collect()
}
