//! Testing many settings so that the chance of naming a bad one stays within the level.
//!
//! Each sequence gets an equal share of the error. It is walked from strict to lax, and ends at the
//! first setting that does not pass. To name a bad setting it must pass its first bad one, which is
//! one test however long the sequence is.

use super::sweep::{Sequence, StoredRun, Sweep};
use crate::analysis::Comparison;
use crate::config::Gate;
use crate::records::report::{GateReport, GateResult, Measure};
use crate::records::tuning::{Setting, Tried};
use crate::scoring::Score;
use crate::util::error::Result;
use crate::verdict::{GateEvaluator, setting_result};

/// Gates on these get easier as a setting gets laxer, and would end a sequence at its first step.
const USAGE_NAMES: [&str; 4] = ["latency", "prompt_tokens", "completion_tokens", "stage"];

pub struct ErrorBudget<'a> {
    run: &'a StoredRun<'a>,
    /// For the gates that are tested in sequence.
    pub level: f64,
    /// For the gates on usage, which share half the error among all settings.
    usage_level: f64,
}

fn is_about_usage(gate: &Gate) -> bool {
    gate.limit.is_some() && gate.condition.mentions(&USAGE_NAMES)
}

impl<'a> ErrorBudget<'a> {
    pub fn new(run: &'a StoredRun<'a>, sequences: &[Sequence], error: f64) -> Self {
        let has_usage_gates = run.comparison.scores.task.gates.iter().any(is_about_usage);
        let share = if has_usage_gates { error / 2.0 } else { error };
        let settings: usize = sequences
            .iter()
            .map(|sequence| sequence.settings.len())
            .sum();
        Self {
            run,
            level: 1.0 - share / sequences.len().max(1) as f64,
            usage_level: 1.0 - share / settings.max(1) as f64,
        }
    }

    /// Every setting gets its figures, also after the sequence has ended.
    pub fn test(&self, sequence: &Sequence, sweep: &dyn Sweep) -> Result<Vec<Tried>> {
        let mut has_ended = false;
        let mut tried = Vec::new();
        for setting in &sequence.settings {
            let answers = sweep.answers(setting)?;
            let what_if = self.run.comparison.clone().with_candidate(&answers);
            let mut gates = Vec::new();
            for (index, gate) in what_if.scores.task.gates.iter().enumerate() {
                let report = self.decide(&what_if, index, sequence);
                has_ended |= !is_about_usage(gate) && !holds(&report);
                gates.push(report);
            }
            let is_cascade = matches!(setting, Setting::Cascade { .. });
            tried.push(Tried {
                setting: setting.clone(),
                result: setting_result(&gates, has_ended),
                quality: what_if.quality(self.run.quality),
                first_stage: is_cascade.then(|| what_if.rate_of(Score::is_first_stage)),
                usage: what_if.mean_usage(),
                gates,
            });
        }
        Ok(tried)
    }

    fn decide(&self, what_if: &Comparison<'_>, index: usize, sequence: &Sequence) -> GateReport {
        let gate = &what_if.scores.task.gates[index];
        let decide = |on: &Comparison<'_>| GateEvaluator(on).decide(index).report;
        let level = if is_about_usage(gate) {
            self.usage_level
        } else {
            self.level
        };
        let strict = what_if.clone().at_level(level);
        // A count is a fact about all the drawn cases.
        let Some(held_out) = sequence
            .held_out
            .as_ref()
            .filter(|_| gate.measure != Measure::Count)
        else {
            return decide(&strict);
        };
        // The arm that is named must also pass a plain run on these cases.
        match decide(what_if) {
            whole if holds(&whole) => decide(&strict.among(held_out)),
            whole => whole,
        }
    }
}

fn holds(gate: &GateReport) -> bool {
    gate.result.is_none_or(|result| result == GateResult::Pass)
}
