//! Gates and rates for answers that are no candidate's as they stand, or at another level.

use super::Pairing;
use super::estimator::{Estimator, observed};
use crate::config::{Config, Gate};
use crate::records::Usage;
use crate::records::report::{Estimate, GateReport};
use crate::records::tuning::{MeanUsage, Quality};
use crate::scoring::{Outcome, ParsedAnswer, TaskOutcomes};
use crate::stats::{Levels, Observation};
use crate::util::error::Result;

/// A task's cases and reference, to try columns of answers against.
pub struct Trial<'a> {
    config: &'a Config,
    pub outcomes: &'a TaskOutcomes<'a>,
    pub(super) estimator: Estimator<'a>,
    /// Accuracy where any truth is known, since agreement would then punish a better answer.
    pub quality: Quality,
}

impl<'a> Trial<'a> {
    pub fn new(config: &'a Config, outcomes: &'a TaskOutcomes<'a>) -> Self {
        let has_truth = (0..outcomes.cases.len()).any(|case| outcomes.can_be_correct(case));
        Self {
            config,
            outcomes,
            estimator: Estimator::new(config, outcomes),
            quality: if has_truth {
                Quality::Accuracy
            } else {
                Quality::Agreement
            },
        }
    }

    pub fn at_level(&self, level: f64) -> Self {
        let mut estimator = self.estimator.clone();
        (estimator.level, estimator.gate_levels) = (level, Levels::single_look(level));
        Self { estimator, ..*self }
    }

    /// Over a random part of each stratum, as a sample of its own.
    pub fn among(&self, chosen: &[bool]) -> Self {
        Self {
            estimator: self.estimator.subset(chosen),
            ..*self
        }
    }

    pub fn gate(&self, gate: &Gate, arm: &str, answers: &[Outcome]) -> Result<GateReport> {
        let pairing = Pairing {
            config: self.config,
            outcomes: self.outcomes,
            estimator: &self.estimator,
            arm,
            reference: self.outcomes.reference(),
            candidate: answers,
        };
        Ok(pairing.judge(gate)?.report)
    }

    pub fn rate(&self, observe: impl Fn(usize) -> Observation) -> Estimate {
        self.estimator.rate(observe)
    }

    /// Whether an answer to a case is right, or agrees.
    pub fn is_good(&self, case: usize, outcome: &Outcome) -> Observation {
        let mark = |mark: fn(&ParsedAnswer) -> Option<bool>| {
            observed(outcome.as_ref().ok().and_then(mark))
        };
        match self.quality {
            Quality::Agreement => mark(|answer| answer.agrees),
            Quality::Accuracy if self.outcomes.can_be_correct(case) => {
                mark(|answer| answer.correct)
            }
            Quality::Accuracy => Observation::Outside,
        }
    }

    pub fn quality_of(&self, answers: &[Outcome]) -> Estimate {
        self.rate(|case| self.is_good(case, &answers[case]))
    }

    pub fn mean_usage(&self, answers: &[Outcome]) -> MeanUsage {
        let mean = |figure: fn(&Usage) -> Option<f64>| {
            let (mut total, mut weight) = (0.0, 0.0);
            for (case, outcome) in self.outcomes.cases.iter().zip(answers) {
                if let Ok(answer) = outcome {
                    total += case.weight * figure(&answer.reply.usage)?;
                    weight += case.weight;
                }
            }
            (weight > 0.0).then(|| total / weight)
        };
        MeanUsage {
            latency: mean(|usage| usage.latency),
            completion_tokens: mean(|usage| Some(usage.completion_tokens? as f64)),
            calls: mean(|usage| Some(usage.calls as f64)),
            cost: mean(|usage| usage.cost),
        }
    }
}
