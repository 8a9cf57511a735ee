//! The order of a review, which of its labels count, and whether more are needed.

use super::gate::GateEvaluator;
use super::reasons::Withheld;
use super::sequence::{has_failed, read, waiting, with_queues};
use crate::analysis::Comparison;
use crate::config::{Config, Mean, Mode};
use crate::records::report::{GateResult, JudgeReport};
use crate::records::{Labels, Preference, draw_key};
use crate::scoring::{Gain, Score, TaskScores};
use crate::stats::{Observation, StopFor, mcnemar_p};

/// Sorts the cases of a review. Neither a label nor a judge's verdict has a say in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReviewPlace {
    /// Whether no gate can use its label.
    is_spare: bool,
    /// In the sequential mode, when a gate reads it.
    round: usize,
    shuffled: [u8; 32],
}

fn gain_gates<'a>(it: &Comparison<'a>) -> impl Iterator<Item = usize> + use<'a> {
    it.scores
        .task
        .deciding_gates()
        .filter(|gate| gate.1.mean == Some(Mean::Gain))
        .map(|gate| gate.0)
}

/// A candidate's cases for a review, in their order.
pub fn review_order<'a>(
    config: &'a Config,
    scores: &'a TaskScores<'a>,
    arm: &'a str,
) -> Vec<(ReviewPlace, usize, &'a str)> {
    let it = with_queues(Comparison::new(config, scores, arm));
    let mut rounds = vec![usize::MAX; scores.cases.len()];
    let queues = gain_gates(&it)
        .filter(|_| config.compare.mode != Mode::EarlyStop(StopFor::NoGo))
        .filter_map(|gate| it.reading.queue(gate));
    for (round, case) in queues.flat_map(|queue| queue.cases.iter().enumerate()) {
        rounds[*case] = rounds[*case].min(round);
    }
    let is_known = |case| {
        it.answer(case)
            .is_some_and(|answer| matches!(answer.gain, Gain::ByTruth(_) | Gain::Plain(_)))
    };
    let place = |(case, key): (usize, &'a str)| {
        let is_spare = gain_gates(&it).next().is_some() && is_known(case);
        (
            ReviewPlace {
                is_spare,
                round: rounds[case],
                shuffled: draw_key(config.seed, key),
            },
            case,
            key,
        )
    };
    let mut order = Vec::from_iter(scores.reviewable(arm).map(place));
    order.sort_unstable();
    order
}

/// Tells each candidate's scores which labels count. They overrule a judge only along an unbroken start of
/// the review, since correcting just the losses would tilt the gain.
pub fn count_labels(config: &Config, scores: &mut TaskScores<'_>, labels: &Labels) {
    for arm in Vec::from_iter(scores.candidates.keys().copied()) {
        let (mut counted, mut judge, mut is_unbroken) = (Vec::new(), JudgeReport::default(), true);
        let order = match labels.is_empty() {
            true => Vec::from_iter(scores.reviewable(arm)),
            false => review_order(config, scores, arm)
                .into_iter()
                .map(|it| (it.1, it.2))
                .collect(),
        };
        for (case, key) in order {
            let Ok(answer) = &scores.of_arm(arm)[case] else {
                continue;
            };
            let mut label = labels.get(key).and_then(|it| Some(it.ruling?.gain()));
            match answer.gain {
                Gain::ByTruth(_) => continue,
                Gain::ByJudge(preference) => {
                    judge.judged += 1;
                    judge.by_order += u64::from(preference == Preference::ByOrder);
                    is_unbroken &= label.is_some();
                    // Any label may show a judge to be unfit, since that can only keep a verdict open.
                    if let Some(label) = label {
                        judge.labelled[(preference.gain() + 1) as usize][(label + 1) as usize] += 1;
                    }
                    judge.out_of_order += u64::from(label.take_if(|_| !is_unbroken).is_some());
                }
                Gain::Plain(_) | Gain::Unknown => {}
            }
            counted.extend(answer.label_key.zip(label));
        }
        let [above, below] = judge.above_and_below();
        judge.is_harsh = leans(config, below, above);
        let own = &mut scores.candidates[arm];
        (own.labels, own.judge) = (
            counted.into_iter().collect(),
            (judge.judged > 0).then_some(judge),
        );
    }
}

/// The exact one-sided sign test, on the labelled cases where the judge and the label differ.
fn leans(config: &Config, one_way: u64, other_way: u64) -> bool {
    one_way > other_way && mcnemar_p(one_way, other_way) / 2.0 <= 1.0 - config.compare.level
}

pub(super) fn flattering_judge(it: &Comparison<'_>) -> Option<Withheld> {
    it.scores
        .task
        .deciding_gates()
        .find(|gate| gate.1.compares())?;
    let [above, below] = it.scores.candidates[it.arm].judge?.above_and_below();
    leans(it.config, above, below).then_some(Withheld::FlatteringJudge { above, below })
}

/// What a reviewer may know of the gates. It does not tell which way they lean.
#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct Standing {
    /// None where no gate rests on labels.
    pub is_settled: Option<bool>,
    /// The keys of the labels that an open gate is waiting for.
    pub waiting: Vec<String>,
}

pub fn standing<'a>(config: &'a Config, tasks: &'a [TaskScores<'a>]) -> Standing {
    let mut standing = Standing::default();
    for arm in &config.compare.candidates {
        let all = read(config, tasks, arm, config.compare.level);
        let gates = Vec::from_iter(
            all.iter()
                .flat_map(|it| gain_gates(it).map(move |gate| (it, gate))),
        );
        let is_moot = !gates.is_empty() && all.iter().any(has_failed);
        for (it, gate) in gates {
            let unchecked = labels_to_check_the_judge(it);
            *standing.is_settled.get_or_insert(true) &= unchecked.is_empty();
            standing.waiting.extend(unchecked);
            let is_open = !is_moot
                && GateEvaluator(it).decide(gate).report.result == Some(GateResult::Inconclusive);
            *standing.is_settled.get_or_insert(true) &= !is_open;
            let keys = awaited(it, gate)
                .into_iter()
                .filter(|_| is_open)
                .filter_map(|case| it.answer(case)?.label_key);
            standing
                .waiting
                .extend(keys.map(|key| it.scores.text(key).to_owned()));
        }
    }
    standing
}

/// A verdict may stand on a judge alone, but a review that has begun should be long enough to test it.
fn labels_to_check_the_judge(it: &Comparison<'_>) -> Vec<String> {
    const FEWEST: usize = 20;
    let order = review_order(it.config, it.scores, it.arm)
        .into_iter()
        .filter_map(|(_, case, key)| Some((it.answer(case)?, key)));
    let judged = order
        .filter(|it| matches!(it.0.gain, Gain::ByJudge(_)))
        .take(FEWEST);
    let lacks_a_label = |answer: &Score| {
        answer
            .label_key
            .is_some_and(|key| !it.scores.candidates[it.arm].labels.contains_key(&key))
    };
    judged
        .filter(|it| lacks_a_label(it.0))
        .map(|it| it.1.to_owned())
        .collect()
}

/// The cases whose labels a gate lacks.
pub(super) fn awaited(it: &Comparison<'_>, gate: usize) -> Vec<usize> {
    if it.scores.task.gates[gate].mean != Some(Mean::Gain) {
        return Vec::new();
    }
    let unanswered = &it.scores.candidates[it.arm].without_answer[gate];
    match it.reading.queue(gate) {
        Some(queue) => waiting(it, queue).collect(),
        None => it
            .estimator
            .cases()
            .filter(|case| unanswered[*case] != Observation::Outside && it.needs_a_label(*case))
            .collect(),
    }
}
