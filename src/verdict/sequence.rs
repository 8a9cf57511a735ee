//! Reads a candidate's gates in rounds, until they are settled. Nothing is remembered between runs: the
//! state follows from the answers and the labels.

use std::collections::HashSet;

use super::gate::{GateEvaluator, sequential_test, value_of};
use super::queue::queue;
use crate::analysis::{Comparison, Queue, Stop};
use crate::config::{Config, Gate, Mean, Mode};
use crate::records::report::{GateResult, Limit, Measure};
use crate::scoring::TaskScores;
use crate::stats::{FEWEST_USEFUL_CASES, Observation, SequentialTest, StopFor};

/// Gives each gate that is decided by betting its whole queue, within the budget.
pub(super) fn with_queues(mut it: Comparison<'_>) -> Comparison<'_> {
    let mode = it.config.compare.mode;
    let bets = match mode {
        Mode::Fixed => false,
        Mode::EarlyStop(_) if it.scores.cases.iter().any(|case| case.cluster.is_some()) => false,
        // A run that was not stopped for NO-GO is a plain one.
        Mode::EarlyStop(StopFor::NoGo) => (0..it.candidate.len()).any(|case| !it.is_asked(case)),
        _ => true,
    };
    let of_gate = |(index, gate): (usize, &Gate)| {
        let mut test = sequential_test(&it, gate).filter(|_| bets)?;
        let mut queue = queue(&it, Some(index))?;
        queue.read = queue
            .read
            .min(it.config.compare.max_cases().unwrap_or(usize::MAX));
        // A stratified sample may hold too little of the queue. That is known before any answer, so
        // leaving such a gate to the whole sample is no second chance.
        test.add(Some(flawless(gate)));
        let (needed, has) = (test.forecast().map_or(0, |it| it.0), queue.cases.len());
        let is_long_enough =
            has >= 3 * needed || has >= needed && 2 * has >= drawn_cases(&it, index).len();
        (is_long_enough || mode != Mode::EarlyStop(StopFor::Both)).then_some(queue)
    };
    it.reading.queues = it
        .scores
        .task
        .gates
        .iter()
        .enumerate()
        .map(of_gate)
        .collect();
    it
}

/// A gate's value for an answer that is just as the reference's should be.
pub(super) fn flawless(gate: &Gate) -> f64 {
    f64::from(matches!(
        (gate.measure, gate.limit),
        (Measure::Rate, Some(Limit::AtLeast(_)))
    ))
}

/// The cases of the stratified sample that may fall under a gate.
pub(super) fn drawn_cases(it: &Comparison<'_>, gate: usize) -> Vec<usize> {
    let unanswered = &it.scores.candidates[it.arm].without_answer[gate];
    it.estimator
        .cases()
        .filter(|case| unanswered[*case] != Observation::Outside)
        .collect()
}

/// The cases that are asked whatever the queues show: those of the other gates, or all where there is no queue.
pub(super) fn fixed_cases(it: &Comparison<'_>) -> Vec<usize> {
    if it.config.compare.mode == Mode::EarlyStop(StopFor::NoGo)
        || it.reading.queues.iter().all(Option::is_none)
    {
        return (0..it.candidate.len())
            .filter(|case| it.case(*case).is_weighted())
            .collect();
    }
    let others = it
        .scores
        .task
        .deciding_gates()
        .filter(|gate| it.reading.queue(gate.0).is_none());
    let mut cases = Vec::from_iter(others.flat_map(|gate| drawn_cases(it, gate.0)));
    cases.sort_unstable();
    cases.dedup();
    cases
}

/// One gate of one task, as it reads.
struct Reader {
    task: usize,
    gate: usize,
    seen: Vec<Observation>,
    test: SequentialTest,
    stop: Option<Stop>,
}

/// One candidate on each task, with each gate's queue read as far as the answers allow.
pub(super) fn read<'a>(
    config: &'a Config,
    tasks: &'a [TaskScores<'a>],
    arm: &'a str,
    level: f64,
) -> Vec<Comparison<'a>> {
    let compare = |task| with_queues(Comparison::new(config, task, arm).at_level(level));
    let mut all = Vec::from_iter(tasks.iter().map(compare));
    if config.compare.mode == Mode::Fixed {
        return all;
    }
    let (mut readers, mut taken) = (Vec::new(), HashSet::new());
    for (task, it) in all.iter().enumerate() {
        taken.extend(fixed_cases(it).into_iter().map(|case| (task, case)));
        for (gate, own) in it.scores.task.deciding_gates() {
            let test = it
                .reading
                .queue(gate)
                .and_then(|_| sequential_test(it, own));
            readers.extend(test.map(|test| Reader {
                task,
                gate,
                seen: GateEvaluator(it).observations(gate),
                test,
                stop: None,
            }));
        }
    }
    let budget = config.compare.max_cases().unwrap_or(usize::MAX);
    while readers.iter().any(|it| it.stop.is_none()) {
        play_round(&all, &mut readers, &mut taken, budget);
    }
    for reader in readers {
        if let (Some(queue), Some(stop)) = (
            &mut all[reader.task].reading.queues[reader.gate],
            reader.stop,
        ) {
            (queue.read, queue.stop) = (reader.test.read, stop);
        }
    }
    for (task, it) in all.iter_mut().enumerate() {
        let is_read = |case| {
            it.is_asked(case)
                && (config.compare.max_cases().is_none() || taken.contains(&(task, case)))
        };
        it.reading.is_read = (0..it.candidate.len()).map(is_read).collect();
    }
    all
}

/// Every open gate reads its next case. One that several gates read counts once against the budget.
fn play_round(
    all: &[Comparison<'_>],
    readers: &mut [Reader],
    taken: &mut HashSet<(usize, usize)>,
    budget: usize,
) {
    let mut turns = Vec::new();
    for reader in readers.iter_mut().filter(|it| it.stop.is_none()) {
        match all[reader.task]
            .reading
            .queue(reader.gate)
            .and_then(|it| it.cases.get(reader.test.read))
        {
            Some(case) => turns.push((reader, *case)),
            None => reader.stop = Some(Stop::OutOfCases),
        }
    }
    let new: HashSet<_> = turns
        .iter()
        .map(|(it, case)| (it.task, *case))
        .filter(|it| !taken.contains(it))
        .collect();
    let is_past_budget = !new.is_empty() && taken.len() + new.len() > budget;
    let mut has_failed = false;
    for (reader, case) in turns {
        let it = &all[reader.task];
        let is_gain = it.scores.task.gates[reader.gate].mean == Some(Mean::Gain);
        reader.stop = match () {
            () if is_past_budget => Some(Stop::OutOfBudget),
            () if !it.is_asked(case) => Some(Stop::NotAsked {
                step: reader.test.step(),
            }),
            () if is_gain && it.needs_a_label(case) => Some(Stop::Waiting),
            () => {
                taken.insert((reader.task, case));
                reader.test.add(value_of(reader.seen[case]));
                has_failed |= reader.test.holds == Some(false);
                reader.test.holds.map(|_| Stop::Settled)
            }
        };
    }
    for reader in readers.iter_mut().filter(|_| has_failed) {
        reader.stop.get_or_insert(Stop::OtherGateFailed);
    }
}

/// Whether a gate has failed for good. One that rests on the whole sample's bounds has not until all are asked.
pub(super) fn has_failed(it: &Comparison<'_>) -> bool {
    let is_whole = it.estimator.cases().all(|case| it.is_asked(case));
    let mut gates = it.scores.task.deciding_gates();
    gates.any(|(index, gate)| {
        (is_whole || gate.measure == Measure::Count || it.reading.queue(index).is_some())
            && GateEvaluator(it).decide(index).report.result == Some(GateResult::Fail)
    })
}

/// The cases that were asked for a gate, and that it cannot read without a label.
pub(super) fn waiting<'q>(
    it: &'q Comparison<'_>,
    queue: &'q Queue,
) -> impl Iterator<Item = usize> + 'q {
    let ahead = queue.cases[queue.read..]
        .iter()
        .filter(|_| queue.stop == Stop::Waiting);
    ahead
        .copied()
        .take_while(|case| it.is_asked(*case))
        .filter(|case| it.needs_a_label(*case))
}

/// The comparison that the figures come from. After a stop, that is the start of the whole traffic's queue.
pub(super) fn over_cases_read(mut it: Comparison<'_>) -> Comparison<'_> {
    let is_sequential = it.config.compare.max_cases().is_some();
    let has_queues = it.reading.queues.iter().any(Option::is_some);
    if !(is_sequential && has_queues) && it.estimator.cases().all(|case| it.reading.includes(case))
    {
        return it;
    }
    let mut is_queued = vec![!has_queues; it.candidate.len()];
    it.reading
        .queues
        .iter()
        .flatten()
        .flat_map(|queue| &queue.cases)
        .for_each(|case| is_queued[*case] = true);
    let order = queue(&it, None).map(|it| it.cases).unwrap_or_default();
    // A case that no gate needs was not asked, and counts as missing.
    let start = &order[..order
        .iter()
        .take_while(|case| it.reading.includes(**case) || !is_queued[**case])
        .count()];
    let length = start
        .iter()
        .rposition(|case| it.reading.includes(*case))
        .map_or(0, |last| last + 1);
    let mut chosen = vec![false; it.candidate.len()];
    if is_sequential || length >= FEWEST_USEFUL_CASES {
        start[..length].iter().for_each(|case| chosen[*case] = true);
    }
    it.estimator = it.estimator.over_queue(&chosen);
    it
}
