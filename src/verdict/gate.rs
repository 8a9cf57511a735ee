//! Decides a task's gates for one candidate.

use indexmap::IndexMap;

use super::reasons::Undecided;
use super::support::support;
use crate::analysis::{Comparison, Counts, GateOutcome, Measured, Queue, Stop};
use crate::config::{Gate, Mean, Mode};
use crate::records::report::{Estimate, GateReport, GateResult, Limit, Measure};
use crate::stats::{Observation, Retest, Scale, SequentialTest, StopFor, Support, Threshold};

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
        let (unanswered, is_gain) = (
            &scores.candidates[arm].without_answer[index],
            scores.task.gates[index].mean == Some(Mean::Gain),
        );
        let observe = |case: usize| match &candidate[case] {
            Ok(_) if is_gain && unanswered[case] == Observation::Missing => self.0.gain(case),
            Ok(score) => score.gates[index],
            Err(_) => unanswered[case],
        };
        (0..candidate.len()).map(observe).collect()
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
            Some(GateResult::Inconclusive)
                if gate.mean == Some(Mean::Gain) && self.0.reading.queue(index).is_none() =>
            {
                let lacks = |case: &usize| {
                    outcome.observations[*case] == Observation::Missing
                        && self.0.needs_a_label(*case)
                };
                Some(self.0.estimator.cases().filter(lacks).count())
                    .filter(|it| *it > 0)
                    .map(Undecided::Unlabelled)
            }
            // Noise goes both ways in a gain, and so cannot fail it.
            Some(GateResult::Fail) if !gate.retest && gate.mean.is_none() => {
                self.noise_that_fails(index, &outcome).map(Undecided::Noise)
            }
            _ => None,
        };
        let untested = suspects
            .iter()
            .filter(|it| matches!(it.1, Retest::Open(_)))
            .count();
        if outcome.report.result == Some(GateResult::Fail) && untested > 0 {
            outcome.report.reason = Some(format!(
                "{untested} more fire it, and did not need to be retested"
            ));
        }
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
        let queue = self.0.reading.queue(index);
        let mut counts = vec![false; observations.len()];
        match queue {
            Some(queue) => queue.cases[..queue.read]
                .iter()
                .for_each(|case| counts[*case] = true),
            None => estimator.cases().for_each(|case| counts[case] = true),
        }
        for case in (0..observations.len()).filter(|case| !counts[*case]) {
            observations[case] = Observation::Outside;
        }
        let gate = &scores.task.gates[index];
        let scale = scale_of(gate.measure);
        let strata = 0..estimator.strata.len();
        let support: Vec<Support> = strata
            .map(|stratum| support(self.0, gate, stratum))
            .collect();
        let mut report = match queue.zip(sequential_test(self.0, gate)) {
            Some((queue, test)) => self.bet(gate, queue, test, &observations),
            None => {
                let was_spared = |case: usize| {
                    observations[case] == Observation::Missing && !self.0.reading.includes(case)
                };
                let measured =
                    estimator.measure(scale, |case| observations[case], |at| support[at]);
                self.on_the_sample(gate, &measured, (0..observations.len()).any(was_spared))
            }
        };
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

    fn on_the_sample(&self, gate: &Gate, measured: &Measured, is_cut_short: bool) -> GateReport {
        let (estimator, counts) = (&self.0.estimator, measured.counts);
        let level = if gate.measure == Measure::Count || gate.limit.is_none() {
            estimator.level
        } else {
            estimator.gate_level()
        };
        let rate = measured.with_bounds(measured.fit.bounds(level));
        let decide = |limit| match gate.measure {
            Measure::Count => decide_count(counts, limit, gate.min_cases),
            _ => {
                (measured.fit.decide(threshold(limit), level).holds).ok_or_else(|| why_open(counts))
            }
        };

        let decision = gate.limit.map(|it| {
            decide(it).map_err(|why| {
                if is_cut_short {
                    Undecided::StoppedEarly
                } else {
                    why
                }
            })
        });
        let mut report = GateReport {
            uncertainty: self.uncertainty(measured),
            ..report_of(gate, rate, decision)
        };
        if gate.measure == Measure::Count {
            let (hits, at_worst) = (
                counts.gained as f64,
                (counts.gained + counts.missing) as f64,
            );
            (report.value, report.low, report.high) = (Some(hits), hits, at_worst);
        }
        report
    }

    /// Reads a queue up to the first case that settles the gate.
    fn bet(
        &self,
        gate: &Gate,
        queue: &Queue,
        mut test: SequentialTest,
        observations: &[Observation],
    ) -> GateReport {
        let mut seen = Vec::new();
        for case in &queue.cases[..queue.read] {
            if test.holds.is_none() && observations[*case] != Observation::Outside {
                test.add(value_of(observations[*case]));
                seen.push(observations[*case]);
            }
        }
        let (counts, (low, high)) = (Counts::of(&seen), test.bounds());
        let hits = counts.gained as i64 - counts.lost as i64;
        let value = (counts.answered > 0).then(|| hits as f64 / counts.answered as f64);
        let rate = Estimate {
            value,
            low,
            high,
            hits,
            cases: counts.answered,
            missing: counts.missing,
            standard_error: None,
        };
        let compare = &self.0.config.compare;
        let decision = match (test.holds, queue.stop) {
            (Some(false), _) => Ok(false),
            _ if compare.mode == Mode::EarlyStop(StopFor::NoGo) => Err(Undecided::StoppedEarly),
            (Some(true), _) => Ok(true),
            (_, Stop::OtherGateFailed) => Err(Undecided::StoppedEarly),
            (_, Stop::NotAsked { .. }) => Err(Undecided::NotAsked),
            (_, Stop::Waiting) => Err(Undecided::Waiting),
            _ if queue.cases.is_empty() => Err(Undecided::NoCase),
            (_, Stop::OutOfCases) if queue.is_whole_log && queue.read == queue.cases.len() => {
                Err(Undecided::OutOfLog)
            }
            _ if queue.stop == Stop::OutOfBudget
                || compare.max_cases().is_some_and(|most| queue.read >= most) =>
            {
                Err(Undecided::OutOfBudget)
            }
            _ if queue.is_whole_log => Err(Undecided::OutOfLog),
            _ => Err(Undecided::OutOfSample),
        };
        report_of(gate, rate, Some(decision))
    }

    fn uncertainty(&self, measured: &Measured) -> IndexMap<String, f64> {
        let names = self.0.estimator.strata.iter().map(|it| it.name.to_owned());
        let shares = names.zip(measured.fit.uncertainty_by_stratum());
        let mut shares: IndexMap<_, _> = shares.filter(|(_, share)| *share > 0.0).collect();
        shares.sort_by(|_, a, _, b| b.total_cmp(a));
        shares
    }
}

fn report_of(gate: &Gate, rate: Estimate, decision: Option<Decision>) -> GateReport {
    GateReport {
        name: gate.name.clone(),
        result: decision.as_ref().map(|decision| match decision {
            Ok(true) => GateResult::Pass,
            Ok(false) => GateResult::Fail,
            Err(_) => GateResult::Inconclusive,
        }),
        measure: gate.measure,
        condition: gate.measured().to_owned(),
        among: gate.among.as_ref().map(|among| among.source().to_owned()),
        limit: gate.limit,
        value: rate.value,
        low: rate.low,
        high: rate.high,
        cases: rate.cases,
        rate,
        uncertainty: IndexMap::new(),
        reason: decision.and_then(Result::err).map(|it| it.to_string()),
        against: Vec::new(),
    }
}

/// None for a count, and for a gate without a limit.
pub(super) fn sequential_test(it: &Comparison<'_>, gate: &Gate) -> Option<SequentialTest> {
    let limit = gate.limit.filter(|_| gate.measure != Measure::Count)?;
    Some(SequentialTest::new(
        threshold(limit),
        [scale_of(gate.measure).least().into(), 1.0],
        it.estimator.gate_level(),
    ))
}

pub(super) fn value_of(observation: Observation) -> Option<f64> {
    match observation {
        Observation::Value(value) => Some(value.into()),
        _ => None,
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
