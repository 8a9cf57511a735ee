//! The cases that are asked again before they count: suspects, pinned cases, and answers that may be old.

use super::GateEvaluator;
use super::pinned::{Ask, PinnedCases};
use crate::analysis::Comparison;
use crate::config::Config;
use crate::records::Attempt;
use crate::records::report::GateResult;
use crate::scoring::{Outcome, Pair, TaskScores};
use crate::stats::{Observation, Retest, retest};

/// One confirmed suspect fails its gate, so those that are well on their way go on alone.
const MOST_SUSPECTS: usize = 32;
const MOST_LEADERS: usize = 4;
const LEADING_WEALTH: f64 = 10.0;
/// The differences that are tried again where stored answers may be an earlier model's.
const MOST_TRIED: usize = 20;

/// What to ask next. With `may_be_old`, that includes some of the differences behind a gate that did not pass.
pub fn further_asks<'a>(
    config: &'a Config,
    tasks: &'a [TaskScores<'a>],
    may_be_old: bool,
) -> Vec<Ask<'a>> {
    let mut asks = Vec::new();
    for it in comparisons(config, tasks) {
        let gates = GateEvaluator(&it);
        let mut cases = if gates.worst() == Some(GateResult::Fail) {
            Vec::new()
        } else {
            gates.next_suspects()
        };
        if may_be_old {
            cases.extend(
                gates
                    .differences()
                    .into_iter()
                    .filter(|case| gates.pairs(*case).is_empty()),
            );
        }
        for case in cases {
            let sides = [it.arm]
                .into_iter()
                .chain(it.scores.task.rerun_arm(it.reference_name));
            asks.extend(sides.map(|arm| {
                (
                    arm,
                    Attempt::further(gates.pairs(case).len()),
                    it.case(case),
                )
            }));
        }
        asks.extend(PinnedCases(&it).asks());
    }
    asks
}

/// Whether most of the differences that were tried again came again. If not, the model may have changed.
pub fn differences_hold(config: &Config, tasks: &[TaskScores<'_>]) -> bool {
    comparisons(config, tasks).all(|it| {
        let (gates, agrees) = (GateEvaluator(&it), |it: &Outcome| it.as_ref().ok()?.agrees);
        let holds = |pair: &Pair<Outcome>| {
            Some(!agrees(&pair.candidate)? && agrees(pair.reference.as_ref()?)?)
        };
        let tried = Vec::from_iter(
            gates
                .differences()
                .into_iter()
                .filter_map(|case| holds(gates.pairs(case).first()?)),
        );
        2 * tried.iter().filter(|it| **it).count() >= tried.len()
    })
}

fn comparisons<'a>(
    config: &'a Config,
    tasks: &'a [TaskScores<'a>],
) -> impl Iterator<Item = Comparison<'a>> {
    tasks.iter().flat_map(move |task| {
        task.candidates
            .keys()
            .map(move |arm| Comparison::new(config, task, arm))
    })
}

impl GateEvaluator<'_> {
    fn pairs(&self, case: usize) -> &[Pair<Outcome>] {
        self.0.scores.candidates[self.0.arm]
            .pairs
            .get(&case)
            .map_or(&[], Vec::as_slice)
    }

    /// The cases that fire a gate with `retest`, and how each stands.
    pub(super) fn suspects(&self, index: usize) -> Vec<(usize, Retest)> {
        if !self.0.scores.task.gates[index].retest {
            return Vec::new();
        }
        let seen = self.observations(index);
        let fires = |case: &usize| {
            seen[*case] == Observation::Value(1) && !self.0.estimator.is_excluded(*case)
        };
        let cases = Vec::from_iter((0..seen.len()).filter(fires));
        let misses = |answer: &Outcome| match answer.as_ref().ok()?.gates[index] {
            Observation::Value(value) => Some(value == 1),
            _ => None,
        };
        let result = |it: &Pair<Outcome>| {
            Some([
                misses(&it.candidate)?,
                it.reference.as_ref().map_or(Some(false), misses)?,
            ])
        };
        cases
            .iter()
            .map(|case| {
                (
                    *case,
                    retest(self.pairs(*case).iter().map(result), cases.len()),
                )
            })
            .collect()
    }

    fn next_suspects(&self) -> Vec<usize> {
        let all = (0..self.0.scores.task.gates.len()).flat_map(|gate| self.suspects(gate));
        let mut open = Vec::from_iter(all.filter_map(|it| match it {
            (case, Retest::Open(wealth)) => Some((case, wealth)),
            _ => None,
        }));
        open.sort_by(|one, other| other.1.total_cmp(&one.1));
        let leaders = open.iter().filter(|it| it.1 > LEADING_WEALTH).count();
        open.truncate(if leaders > 0 {
            leaders.min(MOST_LEADERS)
        } else {
            MOST_SUSPECTS
        });
        open.into_iter().map(|it| it.0).collect()
    }

    /// Some of the differences behind the gates that did not pass, from all over the sample. A retest needs
    /// no such trial, since each of its pairs is asked at one time.
    fn differences(&self) -> Vec<usize> {
        let gates = self
            .0
            .scores
            .task
            .deciding_gates()
            .filter(|it| !it.1.retest);
        let open = Vec::from_iter(
            gates
                .map(|it| self.decide(it.0).report)
                .filter(|it| it.result != Some(GateResult::Pass)),
        );
        let differing = self.0.scores.disagreements(self.0.arm);
        let cases =
            Vec::from_iter(differing.filter(|case| open.iter().any(|gate| gate.against[*case])));
        cases
            .iter()
            .copied()
            .step_by(cases.len().div_ceil(MOST_TRIED).max(1))
            .collect()
    }
}
