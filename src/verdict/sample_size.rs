//! What it would take to settle the gates that are open.

use indexmap::IndexMap;

use super::GateEvaluator;
use super::gate::scale_of;
use super::gate::{sequential_test, value_of};
use super::labels::awaited;
use super::sequence::{flawless, read};
use crate::analysis::{Comparison, GateOutcome, Queue, Stop};
use crate::config::{Config, Gate};
use crate::records::plan::{GatePlan, Prospect};
use crate::records::report::{GateResult, Limit, Measure};
use crate::scoring::TaskScores;
use crate::stats::{Observation, SampleSize, Support, error_share};

/// Plans for every gate with a limit, of every candidate.
pub fn prospects<'a>(config: &'a Config, tasks: &'a [TaskScores<'a>]) -> Vec<GatePlan> {
    let mut plans = Vec::new();
    for comparison in config
        .compare
        .candidates
        .iter()
        .flat_map(|arm| read(config, tasks, arm, config.compare.level))
    {
        let Comparison { scores, arm, .. } = comparison;
        let evaluator = GateEvaluator(&comparison);
        let level = comparison.estimator.gate_level();
        let is_unasked = comparison.both_answered().next().is_none();
        for (index, gate) in scores.task.gates.iter().enumerate() {
            let Some(limit) = gate.limit else { continue };
            let outcome = evaluator.decide(index);
            let (waiting, queue) = (
                awaited(&comparison, index).len() as u64,
                comparison.reading.queue(index),
            );
            let prospect = match outcome.report.result {
                Some(GateResult::Pass) => Prospect::Passed,
                Some(GateResult::Fail) => Prospect::Failed,
                _ if gate.measure == Measure::Count => evaluator.enough_to_count(gate, &outcome),
                _ if waiting > 0 => Prospect::Waits { cases: waiting },
                _ if let Some(queue) = queue => evaluator.to_read(gate, queue, &outcome),
                _ if is_unasked => evaluator.bounded(&without_faults(outcome, gate), limit, level),
                // A larger sample will be a further look.
                _ => evaluator.bounded(&outcome, limit, 1.0 - error_share(1) * (1.0 - level)),
            };
            plans.push(GatePlan {
                task: scores.task.name.clone(),
                arm: arm.to_owned(),
                gate: gate.name.clone(),
                assumes_no_fault: is_unasked,
                prospect,
            });
        }
    }
    plans
}

/// Takes every answer that is still to come as a good one.
fn without_faults(mut outcome: GateOutcome, gate: &Gate) -> GateOutcome {
    for observation in &mut outcome.observations {
        if matches!(observation, Observation::Missing | Observation::Unplaced) {
            *observation = Observation::Value(flawless(gate) as i8);
        }
    }
    outcome
}

impl GateEvaluator<'_> {
    fn to_read(&self, gate: &Gate, queue: &Queue, outcome: &GateOutcome) -> Prospect {
        let Some(mut test) = sequential_test(self.0, gate).filter(|_| !queue.cases.is_empty())
        else {
            return Prospect::NoCase;
        };
        queue.cases[..queue.read]
            .iter()
            .for_each(|case| test.add(value_of(outcome.observations[*case])));
        if queue.read == 0 {
            test.add(Some(flawless(gate)));
        }
        let budget = self.0.config.compare.max_cases().unwrap_or(usize::MAX);
        let available = if queue.stop == Stop::OutOfBudget {
            queue.read
        } else {
            queue.cases.len().min(budget)
        };
        test.forecast()
            .map_or(Prospect::AtTheLimit, |(cases, passes)| Prospect::Reads {
                passes,
                cases: cases as u64,
                available: available as u64,
                is_whole_log: queue.is_whole_log && cases > queue.cases.len(),
            })
    }

    fn bounded(&self, outcome: &GateOutcome, limit: Limit, level: f64) -> Prospect {
        let (Limit::AtMost(value) | Limit::AtLeast(value)) = limit;
        let (design, scale) = (&self.0.estimator.design, scale_of(outcome.report.measure));
        match design.sample_size(scale, &outcome.observations, &outcome.support, value, level) {
            SampleSize::Draw {
                cases,
                power,
                is_below,
            } => Prospect::Settles {
                passes: is_below == matches!(limit, Limit::AtMost(_)),
                power: Some(power),
                take: self.beyond_drawn(&cases),
            },
            SampleSize::LogTooSmall { power } => Prospect::LogTooSmall { power: Some(power) },
            SampleSize::AtTheLimit => Prospect::AtTheLimit,
            SampleSize::NoEvidence => Prospect::NoCase,
        }
    }

    /// A `count` gate needs `min_cases` that could fire it. Its strata grow alike until it has them.
    fn enough_to_count(&self, gate: &Gate, outcome: &GateOutcome) -> Prospect {
        let strata = &self.0.estimator.strata;
        let mut found = vec![0; strata.len()];
        for (seen, stratum) in outcome
            .observations
            .iter()
            .zip(&self.0.estimator.stratum_of)
        {
            found[*stratum] += usize::from(*seen != Observation::Outside);
        }
        if found.iter().all(|found| *found == 0) {
            return Prospect::NoCase;
        }
        let mut cases: Vec<usize> = strata.iter().map(|it| it.size.sampled as usize).collect();
        let mut expected = found.iter().sum::<usize>() as f64;
        let needed = match gate.limit {
            Some(Limit::AtMost(most)) => (most + 1.0).max(gate.min_cases as f64),
            _ => gate.min_cases as f64,
        };
        // Where only some of a stratum's cases count, chance decides how many: aim a deviation over.
        let is_certain = (found.iter().zip(&cases).zip(&outcome.support))
            .all(|((found, cases), support)| *support == Support::Never || found == cases);
        let wanted = match is_certain || expected >= needed {
            true => needed,
            false => needed + needed.sqrt(),
        };
        let mut can_grow = true;
        while can_grow && expected < wanted {
            can_grow = false;
            for (index, stratum) in strata.iter().enumerate() {
                if found[index] > 0 && (cases[index] as u64) < stratum.size.rows {
                    can_grow = true;
                    cases[index] += 1;
                    expected += found[index] as f64 / stratum.size.sampled as f64;
                }
            }
        }
        if expected < needed {
            return Prospect::LogTooSmall { power: None };
        }
        Prospect::Settles {
            passes: true,
            power: None,
            take: self.beyond_drawn(&cases),
        }
    }

    /// The strata that would have to grow, with their new sizes.
    fn beyond_drawn(&self, cases: &[usize]) -> IndexMap<String, u64> {
        let sizes = self.0.estimator.strata.iter().zip(cases);
        let grown = sizes.filter(|(stratum, cases)| **cases as u64 > stratum.size.sampled);
        let named = grown.map(|(stratum, cases)| (stratum.name.to_owned(), *cases as u64));
        named.collect()
    }
}
