//! Testing many settings so that the chance of naming a bad one stays within the level.
//!
//! Each sequence gets an equal share of the error. It is walked from strict to lax, and ends at the
//! first setting that does not pass. To name a bad setting it must pass its first bad one, which is
//! one test however long the sequence is.

use super::{Sequence, Sweep};
use crate::analysis::{Trial, observed};
use crate::config::Gate;
use crate::records::Stage;
use crate::records::report::{Estimate, GateReport, GateResult, Measure};
use crate::records::tuning::{Setting, Standing, Tried};
use crate::scoring::Outcome;
use crate::util::error::Result;

/// Gates on these get easier as a setting gets laxer, and would end a sequence at its first step.
const USAGE_NAMES: [&str; 4] = ["latency", "prompt_tokens", "completion_tokens", "stage"];

pub struct Plan<'a> {
    plain: &'a Trial<'a>,
    /// For the gates that are tested in sequence.
    pub level: f64,
    /// For the gates on usage, which share half the error among all settings.
    usage_level: f64,
}

fn is_about_usage(gate: &Gate) -> bool {
    gate.limit.is_some() && gate.condition.mentions(&USAGE_NAMES)
}

impl<'a> Plan<'a> {
    pub fn new(plain: &'a Trial<'a>, sequences: &[Sequence], error: f64) -> Self {
        let has_usage_gates = plain.outcomes.task.gates.iter().any(is_about_usage);
        let share = if has_usage_gates { error / 2.0 } else { error };
        let settings: usize = sequences
            .iter()
            .map(|sequence| sequence.settings.len())
            .sum();
        Self {
            plain,
            level: 1.0 - share / sequences.len().max(1) as f64,
            usage_level: 1.0 - share / settings.max(1) as f64,
        }
    }

    /// Every setting gets its figures, also after the sequence has ended.
    pub fn test(&self, sequence: &Sequence, arm: &str, sweep: &dyn Sweep) -> Result<Vec<Tried>> {
        let mut has_ended = false;
        let mut tried = Vec::new();
        for setting in &sequence.settings {
            let answers = sweep.answers(setting)?;
            let mut gates = Vec::new();
            for gate in &self.plain.outcomes.task.gates {
                let report = self.decide(gate, sequence, arm, &answers)?;
                has_ended |= !is_about_usage(gate) && !holds(&report);
                gates.push(report);
            }
            tried.push(Tried {
                setting: setting.clone(),
                result: standing(&gates, has_ended),
                quality: self.plain.quality_of(&answers),
                first_stage: self.first_stage(setting, &answers),
                usage: self.plain.mean_usage(&answers),
                gates,
            });
        }
        Ok(tried)
    }

    fn decide(
        &self,
        gate: &Gate,
        sequence: &Sequence,
        arm: &str,
        answers: &[Outcome],
    ) -> Result<GateReport> {
        let level = if is_about_usage(gate) {
            self.usage_level
        } else {
            self.level
        };
        let strict = self.plain.at_level(level);
        // A count is a fact about all the drawn cases.
        let Some(held_out) = sequence
            .held_out
            .as_ref()
            .filter(|_| gate.measure != Measure::Count)
        else {
            return strict.gate(gate, arm, answers);
        };
        // The arm that is named must also pass a plain run on these cases.
        let whole = self.plain.gate(gate, arm, answers)?;
        match holds(&whole) {
            true => strict.among(held_out).gate(gate, arm, answers),
            false => Ok(whole),
        }
    }

    fn first_stage(&self, setting: &Setting, answers: &[Outcome]) -> Option<Estimate> {
        let is_kept = |case: usize| {
            let answer = answers[case].as_ref().ok();
            observed(answer.map(|answer| answer.reply.stage == Some(Stage::First)))
        };
        matches!(setting, Setting::Cascade { .. }).then(|| self.plain.rate(is_kept))
    }
}

fn holds(gate: &GateReport) -> bool {
    gate.result.is_none_or(|result| result == GateResult::Pass)
}

fn standing(gates: &[GateReport], has_ended: bool) -> Standing {
    let has = |result| gates.iter().any(|gate| gate.result == Some(result));
    if has(GateResult::Fail) {
        Standing::Fail
    } else if has(GateResult::Inconclusive) {
        Standing::Inconclusive
    } else if !has(GateResult::Pass) {
        Standing::Ungated
    } else if has_ended {
        Standing::NotReached
    } else {
        Standing::Pass
    }
}
