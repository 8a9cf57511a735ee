//! Decides a task's gates for one candidate.

use indexmap::IndexMap;

use super::reasons::Undecided;
use super::support::support;
use crate::analysis::{Comparison, Counts, GateOutcome, Measured};
use crate::config::{Gate, Mean};
use crate::records::report::{GateReport, GateResult, Limit, Measure};
use crate::stats::{Observation, Retest, Scale, Support, Threshold};

pub struct GateEvaluator<'a>(pub &'a Comparison<'a>);

/// Whether a gate passed, or why that is not known.
type Decision = Result<bool, Undecided>;

impl GateEvaluator<'_> {
    pub fn decide_all(&self) -> Vec<GateOutcome> {
        (0..self.0.scores.task.gates.len())
            .map(|gate| self.decide(gate))
            .collect()
    }

    /// None where no gate has a limit.
    pub fn worst(&self) -> Option<GateResult> {
        self.decide_all()
            .iter()
            .filter_map(|gate| gate.report.result)
            .max()
    }

    /// What each case's first answer contributes to a gate. `index` is its place among the task's.
    pub(super) fn observations(&self, index: usize) -> Vec<Observation> {
        let Comparison {
            scores,
            arm,
            candidate,
            ..
        } = self.0;
        let cases = candidate
            .iter()
            .zip(&scores.candidates[arm].without_answer[index]);
        cases
            .map(|(outcome, without)| {
                outcome
                    .as_ref()
                    .map_or(*without, |score| score.gates[index])
            })
            .collect()
    }

    pub fn decide(&self, index: usize) -> GateOutcome {
        let (gate, mut observations) = (&self.0.scores.task.gates[index], self.observations(index));
        let suspects = self.suspects(index);
        for (case, retest) in &suspects {
            observations[*case] = match retest {
                Retest::Confirmed => Observation::Value(1),
                Retest::Cleared => Observation::Value(0),
                Retest::Open(_) | Retest::Unknown => Observation::Missing,
            };
        }
        let mut outcome = self.decide_on(index, observations);
        let excuse = match outcome.report.result {
            Some(GateResult::Inconclusive)
                if suspects.iter().any(|it| matches!(it.1, Retest::Open(_))) =>
            {
                Some(Undecided::NotRetested)
            }
            Some(GateResult::Fail) if gate.mean == Some(Mean::Excess) => self
                .0
                .scores
                .reruns_of(self.0.reference_name)
                .is_none()
                .then_some(Undecided::NoRerun),
            Some(GateResult::Fail) if !gate.retest => {
                self.noise_that_fails(index, &outcome).map(Undecided::Noise)
            }
            _ => None,
        };
        if let Some(reason) = excuse {
            outcome.report.result = Some(GateResult::Inconclusive);
            outcome.report.reason = Some(reason.to_string());
        }
        outcome
    }

    /// How many cases go against a gate where production differs from itself too, if it fails only with them.
    fn noise_that_fails(&self, index: usize, failed: &GateOutcome) -> Option<usize> {
        let Comparison {
            scores, candidate, ..
        } = self.0;
        let condition = &scores.task.gates[index].condition;
        if !condition.mentions(&["agrees", "decision", "fields"])
            || condition.mentions(&["correct", "truth"])
        {
            return None;
        }
        let is_noise = |case: &usize| {
            failed.report.against[*case]
                && candidate[*case]
                    .as_ref()
                    .is_ok_and(|it| it.is_valid() && it.agrees == Some(false))
                && self.0.reproduced(*case) == Some(false)
        };
        let noise = Vec::from_iter((0..candidate.len()).filter(is_noise));
        let mut observations = failed.observations.clone();
        noise
            .iter()
            .for_each(|case| observations[*case] = Observation::Missing);
        let is_excused = !noise.is_empty()
            && self.decide_on(index, observations).report.result != Some(GateResult::Fail);
        is_excused.then_some(noise.len())
    }

    /// The same for answers other than the candidate's own.
    pub(super) fn decide_on(
        &self,
        index: usize,
        mut observations: Vec<Observation>,
    ) -> GateOutcome {
        let Comparison {
            scores, estimator, ..
        } = self.0;
        for case in (0..observations.len()).filter(|case| estimator.is_excluded(*case)) {
            observations[case] = Observation::Outside;
        }
        let gate = &scores.task.gates[index];
        let scale = scale_of(gate.measure);
        let strata = 0..estimator.strata.len();
        let support: Vec<Support> = strata
            .map(|stratum| support(self.0, gate, stratum))
            .collect();
        let measured = estimator.measure(scale, |case| observations[case], |at| support[at]);
        let mut report = self.gate_report(gate, &measured, Counts::of(&observations));
        let adverse = match gate.limit {
            Some(Limit::AtLeast(_)) => Observation::Value(scale.least()),
            _ => Observation::Value(1),
        };
        report.against = observations.iter().map(|seen| *seen == adverse).collect();
        GateOutcome {
            report,
            observations,
            support,
        }
    }

    /// A count takes every answer that there is, whereas a rate takes those of the look.
    fn gate_report(&self, gate: &Gate, measured: &Measured, all: Counts) -> GateReport {
        let mut rate = measured.with_bounds(measured.fit.bounds(self.0.estimator.level));
        let (value, low, high, cases, decision) = if gate.measure == Measure::Count {
            let (hits, at_worst) = (all.gained as f64, (all.gained + all.missing) as f64);
            let decide = |limit| decide_count(all, limit, gate.min_cases);
            (
                Some(hits),
                hits,
                at_worst,
                all.answered,
                gate.limit.map(decide),
            )
        } else {
            let decide = |limit| {
                let finding = (measured.fit).decide(threshold(limit), self.0.estimator.gate_levels);
                (rate.low, rate.high) = (finding.low, finding.high);
                finding.holds.ok_or_else(|| why_open(measured.counts))
            };
            let decision = gate.limit.map(decide);
            (rate.value, rate.low, rate.high, rate.cases, decision)
        };
        let reason = match &decision {
            Some(Err(_)) if self.0.estimator.stopped_early() => {
                Some(Undecided::StoppedEarly.to_string())
            }
            Some(Err(reason)) => Some(reason.to_string()),
            _ => None,
        };
        GateReport {
            name: gate.name.clone(),
            result: decision.map(|decision| match decision {
                Ok(true) => GateResult::Pass,
                Ok(false) => GateResult::Fail,
                Err(_) => GateResult::Inconclusive,
            }),
            measure: gate.measure,
            condition: gate.measured().to_owned(),
            among: gate.among.as_ref().map(|among| among.source().to_owned()),
            limit: gate.limit,
            value,
            low,
            high,
            cases,
            rate,
            uncertainty: self.uncertainty(measured),
            reason,
            against: Vec::new(),
        }
    }

    fn uncertainty(&self, measured: &Measured) -> IndexMap<String, f64> {
        let names = self.0.estimator.strata.iter().map(|it| it.name.to_owned());
        let shares = names.zip(measured.fit.uncertainty_by_stratum());
        let mut shares: IndexMap<_, _> = shares.filter(|(_, share)| *share > 0.0).collect();
        shares.sort_by(|_, a, _, b| b.total_cmp(a));
        shares
    }
}

pub(super) fn scale_of(measure: Measure) -> Scale {
    match measure {
        Measure::Change | Measure::Mean => Scale::Change,
        _ => Scale::Rate,
    }
}

fn threshold(limit: Limit) -> Threshold {
    match limit {
        Limit::AtMost(most) => Threshold::AtMost(most),
        Limit::AtLeast(least) => Threshold::AtLeast(least),
    }
}

/// A count is decided only if it comes out the same whatever the missing answers are.
fn decide_count(counts: Counts, limit: Limit, min_cases: u64) -> Decision {
    let cases = counts.answered + counts.missing;
    if cases == 0 {
        return Err(why_open(counts));
    }
    let holds = |hits: u64| match limit {
        Limit::AtMost(most) => hits as f64 <= most,
        Limit::AtLeast(least) => hits as f64 >= least,
    };
    match (holds(counts.gained), holds(counts.gained + counts.missing)) {
        (false, false) => Ok(false),
        (true, true) if holds(0) && holds(cases) => Err(Undecided::CannotFail(cases)),
        (true, true) if counts.answered >= min_cases => Ok(true),
        (true, true) => Err(Undecided::TooFewCases {
            answered: counts.answered,
            needed: min_cases,
        }),
        _ => Err(Undecided::DependsOnMissing(counts.missing)),
    }
}

fn why_open(counts: Counts) -> Undecided {
    match (counts.answered, counts.missing) {
        (0, 0) => Undecided::NoCase,
        (_, 0) => Undecided::WithinBounds,
        (_, missing) => Undecided::WithinBoundsOfMissing(missing),
    }
}
