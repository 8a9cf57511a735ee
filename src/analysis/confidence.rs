//! Does the candidate's own confidence tell its errors from its right answers?

use super::{Comparison, GateOutcome};
use crate::records::report::{
    ConfidenceAudit, Estimate, GateRescue, GateResult, Limit, Measure, Quality, ThresholdRow,
};
use crate::scoring::observed;
use crate::stats::{ConfidenceCase, Observation, Scale, auroc};

/// Fixed beforehand and tried in this order, so that the search for one keeps its guarantee.
const THRESHOLDS: [f64; 10] = [0.999, 0.99, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.0];
/// A threshold that keeps less of the traffic than this is of no use.
const LEAST_USEFUL_SHARE: f64 = 0.5;

struct Auditor<'a> {
    comparison: &'a Comparison<'a>,
    /// For each case, whether the answer is an error.
    wrong: Vec<Observation>,
    scored: Vec<ConfidenceCase>,
}

impl Comparison<'_> {
    /// None where no answer states a confidence.
    pub fn audit_confidence(&self, gates: &[GateOutcome]) -> Option<ConfidenceAudit> {
        let stated = self
            .estimator
            .cases()
            .filter_map(|case| self.confidence(case));
        let stated: Vec<f64> = stated.collect();
        if stated.is_empty() {
            return None;
        }
        let against_truth = self
            .estimator
            .cases()
            .any(|case| self.scores.can_be_correct(case));
        let auditor = Auditor::new(self, against_truth);
        let is_probability = stated.iter().all(|stated| (0.0..=1.0).contains(stated));
        let answers = stated.len() as u64;
        let grid = match is_probability {
            true => THRESHOLDS.to_vec(),
            false => spread_over(stated),
        };
        let bands = auditor.bands(&grid);
        let auroc = auroc(&auditor.scored, self.estimator.level_per_end());
        let rescue = |gate| auditor.rescue(gate, &grid);
        Some(ConfidenceAudit {
            against_truth,
            answers,
            auroc,
            separates: auroc.is_some_and(|auroc| auroc.low > 0.5),
            calibration_error: calibration_error(&bands).filter(|_| is_probability),
            thresholds: bands.into_iter().map(|(row, _)| row).collect(),
            gates: gates.iter().filter_map(rescue).collect(),
        })
    }

    fn confidence(&self, case: usize) -> Option<f64> {
        let stated = self.answer(case)?.confidence;
        stated.filter(|stated| stated.is_finite())
    }
}

impl<'a> Auditor<'a> {
    fn new(comparison: &'a Comparison<'a>, against_truth: bool) -> Self {
        let measure = if against_truth {
            Quality::Accuracy
        } else {
            Quality::Agreement
        };
        let is_wrong = |case| negated(comparison.is_good(measure, case, comparison.answer(case)));
        let wrong: Vec<Observation> = (0..comparison.candidate.len()).map(is_wrong).collect();
        let score = |case: usize| match wrong[case] {
            Observation::Value(wrong) => Some(ConfidenceCase {
                unit: comparison.estimator.unit(case),
                confidence: comparison.confidence(case)?,
                right: wrong == 0,
            }),
            _ => None,
        };
        Self {
            comparison,
            scored: comparison.estimator.cases().filter_map(score).collect(),
            wrong,
        }
    }

    /// Whether a case's confidence is at least `threshold`; none where it has no answer.
    fn is_kept(&self, case: usize, threshold: f64) -> Option<bool> {
        self.comparison.answer(case)?;
        Some(self.comparison.confidence(case) >= Some(threshold))
    }

    fn kept(&self, threshold: f64) -> Estimate {
        let observe = |case| observed(self.is_kept(case, threshold));
        self.comparison.estimator.rate(observe)
    }

    /// A row for each threshold that keeps an answer which the one before does not, with the
    /// weight of those answers.
    fn bands(&self, grid: &[f64]) -> Vec<(ThresholdRow, f64)> {
        let ceilings = [f64::INFINITY].into_iter().chain(grid.iter().copied());
        let bands = grid.iter().zip(ceilings);
        let band = |(&threshold, ceiling)| self.band(threshold, ceiling);
        bands.filter_map(band).collect()
    }

    fn band(&self, threshold: f64, ceiling: f64) -> Option<(ThresholdRow, f64)> {
        let (mut weight, mut stated) = (0.0, 0.0);
        for answer in &self.scored {
            if (threshold..ceiling).contains(&answer.confidence) {
                weight += answer.unit.weight;
                stated += answer.unit.weight * answer.confidence;
            }
        }
        if weight == 0.0 {
            return None;
        }
        let estimator = &self.comparison.estimator;
        let wrong_below = |case: usize, ceiling: f64| match self.is_kept(case, threshold) {
            None if self.wrong[case] != Observation::Outside => Observation::Unplaced,
            Some(true) if self.is_kept(case, ceiling) == Some(false) => self.wrong[case],
            _ => Observation::Outside,
        };
        let row = ThresholdRow {
            threshold,
            kept: self.kept(threshold),
            kept_and_wrong: estimator.rate(|case| self.if_kept(case, threshold, self.wrong[case])),
            wrong_among_kept: estimator.rate(|case| wrong_below(case, f64::INFINITY)),
            band_confidence: stated / weight,
            band_right: estimator.rate(|case| negated(wrong_below(case, ceiling))),
        };
        Some((row, weight))
    }

    /// A fault counts only if its answer is kept.
    fn if_kept(&self, case: usize, threshold: f64, fault: Observation) -> Observation {
        match (fault, self.is_kept(case, threshold)) {
            (Observation::Value(_) | Observation::Missing, Some(false)) => Observation::Value(0),
            _ => fault,
        }
    }

    /// The least stated confidence that leaves at most `allowed` of the `faults` at or above it.
    fn just_above(&self, faults: &[f64], allowed: usize) -> Option<f64> {
        let mut descending = faults.to_vec();
        descending.sort_by(|a, b| b.total_cmp(a));
        let cutoff = *descending.get(allowed)?;
        let stated = (0..self.wrong.len()).filter_map(|case| self.comparison.confidence(case));
        stated.filter(|stated| *stated > cutoff).reduce(f64::min)
    }

    fn rescue(&self, gate: &GateOutcome, grid: &[f64]) -> Option<GateRescue> {
        let report = &gate.report;
        let allowed = match (report.result?, report.measure, report.limit?) {
            (GateResult::Pass, ..) => return None,
            (_, Measure::Count | Measure::Rate, Limit::AtMost(most)) => most,
            (_, Measure::Rate, Limit::AtLeast(least)) => 1.0 - least,
            _ => return None,
        };
        let fault = |case: usize| match gate.observations[case] {
            Observation::Value(_) => Observation::Value(report.against[case].into()),
            other => other,
        };
        let faulty = (0..report.against.len()).filter(|case| report.against[*case]);
        let stated: Vec<f64> = faulty
            .filter_map(|case| self.comparison.confidence(case))
            .collect();
        let least = stated.iter().copied().reduce(f64::min)?;

        let estimator = &self.comparison.estimator;
        let meets = |threshold: &f64| {
            let let_through = |case| self.if_kept(case, *threshold, fault(case));
            let support = |stratum: usize| gate.support[stratum].without_range(Scale::Rate);
            let measured = estimator.measure(Scale::Rate, let_through, support);
            match report.measure {
                Measure::Count => {
                    (measured.counts.gained + measured.counts.missing) as f64 <= allowed
                }
                _ => measured.fit.high(estimator.level) <= allowed,
            }
        };
        let threshold = match report.measure {
            // A count has no guarantee to keep, so any threshold may be tried.
            Measure::Count => self.just_above(&stated, allowed as usize).filter(meets),
            _ => grid.iter().copied().take_while(meets).last(),
        };
        let kept = threshold.map(|threshold| self.kept(threshold));
        Some(GateRescue {
            gate: report.name.clone(),
            faults: stated.len() as u64,
            confidence: [least, stated.iter().copied().fold(least, f64::max)],
            threshold,
            usable: kept.is_some_and(|kept| kept.value >= Some(LEAST_USEFUL_SHARE)),
            kept,
        })
    }
}

fn negated(observation: Observation) -> Observation {
    match observation {
        Observation::Value(holds) => Observation::Value(1 - holds),
        other => other,
    }
}

/// Thresholds for a scale of the user's own: some of its values, evenly spaced, down to the least.
fn spread_over(mut stated: Vec<f64>) -> Vec<f64> {
    stated.sort_by(f64::total_cmp);
    stated.dedup();
    let step = stated.len().div_ceil(THRESHOLDS.len());
    stated.into_iter().step_by(step).rev().collect()
}

fn calibration_error(bands: &[(ThresholdRow, f64)]) -> Option<f64> {
    let (mut gaps, mut total) = (0.0, 0.0);
    for (row, weight) in bands {
        gaps += weight * (row.band_confidence - row.band_right.value?).abs();
        total += weight;
    }
    (total > 0.0).then(|| gaps / total)
}
