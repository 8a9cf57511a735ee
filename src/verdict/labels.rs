//! The order of a review, which of its labels count, and whether more are needed.

use super::gate::GateEvaluator;
use super::reasons::Withheld;
use super::sequence::{has_failed, read, waiting, with_queues};
use crate::analysis::Comparison;
use crate::config::{Config, Mean};
use crate::records::report::{GateResult, JudgeReport};
use crate::records::{Labels, Preference, draw_key};
use crate::scoring::{Gain, TaskScores};
use crate::stats::{Observation, mcnemar_p};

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
        .filter(|_| config.compare.max_cases().is_some())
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
                    judge.out_of_order += u64::from(label.take_if(|_| !is_unbroken).is_some());
                    if let Some(label) = label {
                        judge.labelled[(preference.gain() + 1) as usize][(label + 1) as usize] += 1;
                    }
                }
                Gain::Plain(_) | Gain::Unknown => {}
            }
            counted.extend(answer.label_key.zip(label));
        }
        let own = &mut scores.candidates[arm];
        (own.labels, own.judge) = (
            counted.into_iter().collect(),
            (judge.judged > 0).then_some(judge),
        );
    }
}

/// The exact one-sided sign test, on the labelled cases where the judge and the label differ.
pub(super) fn flattering_judge(it: &Comparison<'_>) -> Option<Withheld> {
    it.scores
        .task
        .deciding_gates()
        .find(|gate| gate.1.compares())?;
    let [above, below] = it.scores.candidates[it.arm].judge?.above_and_below();
    (above > below && mcnemar_p(above, below) / 2.0 <= 1.0 - it.config.compare.level)
        .then_some(Withheld::FlatteringJudge { above, below })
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
