//! Decides the gates on the reference's own answers and on damaged copies, to test the gates.

use std::collections::HashMap;
use std::rc::Rc;

use super::GateEvaluator;
use super::reasons::{Blindness, Withheld};
use crate::analysis::Comparison;
use crate::config::{Gate, Mean};
use crate::records::report::{DamageReport, GateReport, GateResult, Limit, Measure, Unchecked};
use crate::scoring::{CheckScores, Damage, DamageScores, Observations};
use crate::stats::Observation;

/// With fewer rulings, a judge's one slip could pass for a habit.
const FEWEST_RULINGS: u64 = 4;

pub(super) struct GateCheck<'a> {
    comparison: &'a Comparison<'a>,
    scores: &'a CheckScores,
}

impl<'a> GateCheck<'a> {
    pub fn of(comparison: &'a Comparison<'a>) -> Option<Self> {
        let scores = comparison.scores.check.as_ref()?;
        Some(Self { comparison, scores })
    }

    fn decide(&self, gate: usize, seen: &[Observation]) -> GateReport {
        GateEvaluator(self.comparison)
            .decide_on(gate, seen.to_vec())
            .report
    }

    fn passes(&self, gate: usize, seen: &[Observation]) -> bool {
        self.decide(gate, seen).result == Some(GateResult::Pass)
    }

    /// Why a pass of these gates would mean nothing.
    pub fn withheld(&self) -> Option<Withheld> {
        if self.scores.lacks_grades {
            return Some(Withheld::GraderUntested);
        }
        let mut judges = self.scores.judges.iter();
        if let Some((judge, passed, asked)) =
            judges.find(|it| it.2 >= FEWEST_RULINGS && 2 * it.1 > it.2)
        {
            return Some(Withheld::LenientJudge {
                judge: judge.clone(),
                passed: *passed,
                asked: *asked,
            });
        }
        let task = self.comparison.scores.task;
        let wrong = self
            .scores
            .damages
            .first()
            .filter(|it| it.damage == Damage::Everything)?;
        let comparing = task.deciding_gates().filter(|(_, gate)| gate.compares());
        let tested = Vec::from_iter(
            comparing.filter_map(|(index, gate)| Some((index, gate, wrong.gates[index].as_ref()?))),
        );
        let general = tested.iter().find(|it| it.1.is_general())?;
        if !tested
            .iter()
            .all(|(index, _, seen)| self.passes(*index, seen))
        {
            return None;
        }
        let is_on_truth = general.1.condition.mentions(&["correct", "truth"])
            || general.1.mean == Some(Mean::Gain) && task.truth.is_some();
        let ignores_text = task.matchers().any(|it| it.ignore_text);
        Some(Withheld::CannotFail(
            match task.base.answer_rules.decision {
                _ if is_on_truth && task.external_graders().any(|it| it.sets_correct()) => {
                    Blindness::Grader
                }
                _ if is_on_truth && task.truth.is_some() => Blindness::Truth,
                _ if ignores_text => Blindness::FewCalls,
                Some(_) if !task.grades_agreement() => Blindness::Decision,
                _ => Blindness::Grader,
            },
        ))
    }

    /// The gates that even a perfect candidate would not pass on this sample.
    pub fn out_of_reach(&self) -> Vec<GateReport> {
        let gates = self.comparison.scores.task.deciding_gates();
        let out_of_reach = |(index, gate): (usize, &Gate)| {
            let report = self.decide(index, &self.scores.perfect[index]);
            // A copy of the reference is as good as any answer only where agreement is asked for.
            let could_do_better = || {
                (gate.mean == Some(Mean::Gain) || !gate.condition.mentions(&["agrees"]))
                    && self.passes(index, &self.at_best(index, gate))
            };
            (report.result != Some(GateResult::Pass) && !could_do_better()).then_some(report)
        };
        gates.filter_map(out_of_reach).collect()
    }

    /// No case counts against the gate, and each gains where its limit asks for a gain.
    fn at_best(&self, index: usize, gate: &Gate) -> Vec<Observation> {
        let best = match (gate.measure, gate.limit) {
            (Measure::Change | Measure::Mean, Some(Limit::AtLeast(least))) => {
                i8::from(least >= 0.0)
            }
            (Measure::Change | Measure::Mean, Some(Limit::AtMost(most))) => -i8::from(most < 0.0),
            (_, limit) => i8::from(matches!(limit, Some(Limit::AtLeast(_)))),
        };
        let Comparison { scores, arm, .. } = self.comparison;
        let unanswered = scores.candidates[arm].without_answer[index].iter();
        let open = [Observation::Missing, Observation::Unplaced];
        unanswered
            .map(|seen| {
                if open.contains(seen) {
                    Observation::Value(best)
                } else {
                    *seen
                }
            })
            .collect()
    }

    /// Each part that no gate looks at, without those inside another such part.
    pub fn unchecked(&self) -> Vec<Unchecked> {
        let unnoticed = || {
            self.scores
                .damages
                .iter()
                .filter(|it| !it.is_noticed && it.damage.is_of_a_part())
        };
        let is_widest = |it: &&DamageScores| {
            unnoticed().all(|wider| it.damage.within().as_ref() != Some(&wider.damage))
        };
        let describe = |it: &DamageScores| Unchecked {
            what: it.damage.what(),
            share: it.share,
        };
        unnoticed().filter(is_widest).map(describe).collect()
    }

    pub fn damage(&self) -> Vec<DamageReport> {
        let mut decided = HashMap::new();
        let mut result = |gate: usize, seen: &Observations| {
            *decided
                .entry((gate, Rc::as_ptr(seen)))
                .or_insert_with(|| self.decide(gate, seen).result)
        };
        let report = |it: &DamageScores| {
            let gates = it.gates.iter().enumerate().filter(|_| it.is_noticed);
            let results = gates.filter_map(|(gate, seen)| result(gate, seen.as_ref()?));
            DamageReport {
                what: it.damage.what(),
                share: it.share,
                noticed: it.is_noticed,
                result: results.max().unwrap_or(GateResult::Pass),
            }
        };
        self.scores.damages.iter().map(report).collect()
    }
}
