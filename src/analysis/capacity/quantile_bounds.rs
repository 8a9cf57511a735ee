//! Confidence bounds on the distribution of some amount over the replayed cases.
//!
//! The cases are sorted by that amount. The share of traffic above each is a weighted rate with the
//! usual bounds, and taking every upper bound gives the worst mix of cases that the sample allows.
//! That leaves a share above the largest case, for requests worse than any that was drawn.

use std::f64::consts::FRAC_PI_2;

use super::outlook::Outlook;
use crate::analysis::Estimator;
use crate::scoring::observed;
use crate::stats::Bounded;

/// Bounds are found at this many ranks, closest at the ends, and interpolated between them.
const KNOTS: usize = 24;

/// A task's sample, for bounding rates on it.
pub struct TaskSample<'a> {
    pub estimator: Estimator<'a>,
    pub weights: Vec<f64>,
}

pub struct QuantileBounds {
    /// Each case's index and amount, the least amount first.
    sorted: Vec<(usize, f64)>,
    /// The share of traffic above each rank.
    above: Vec<Bounded>,
}

impl TaskSample<'_> {
    /// None stands for a missing answer, of which each bound assumes the worst.
    pub fn rate(&self, holds: impl Iterator<Item = Option<bool>>) -> Bounded {
        let observations: Vec<_> = holds.map(observed).collect();
        let fit = self.estimator.measure_rate(|case| observations[case]).fit;
        let (low, high) = fit.bounds(self.estimator.level);
        Bounded::between(low, fit.value().unwrap_or(low), high)
    }

    pub fn mean(&self, amounts: &[Option<f64>]) -> Bounded {
        let nothing = amounts.iter().flatten().all(|amount| *amount == 0.0);
        let quantiles = (!nothing)
            .then(|| QuantileBounds::new(self, amounts))
            .flatten();
        quantiles.map_or(Bounded::default(), |quantiles| quantiles.mean())
    }
}

impl QuantileBounds {
    /// There are no bounds where no case has an amount.
    pub fn new(sample: &TaskSample, amounts: &[Option<f64>]) -> Option<Self> {
        let known = amounts.iter().enumerate();
        let mut sorted: Vec<(usize, f64)> = known.filter_map(|(at, a)| Some((at, (*a)?))).collect();
        sorted.sort_by(|a, b| a.1.total_cmp(&b.1));
        let top = sorted.len().checked_sub(1)?;
        let mut rank_of = vec![None; amounts.len()];
        let mut shares = vec![0.0; sorted.len()];
        let total: f64 = sorted.iter().map(|(case, _)| sample.weights[*case]).sum();
        let mut share = 0.0;
        for (rank, &(case, _)) in sorted.iter().enumerate().rev() {
            (rank_of[case], shares[rank]) = (Some(rank), share);
            share += sample.weights[case] / total;
        }

        let bounded = |rank: usize| sample.rate(rank_of.iter().map(|own| Some((*own)? > rank)));
        let knot = |step: usize| {
            let share = (FRAC_PI_2 * step as f64 / KNOTS as f64).cos().powi(2);
            shares.partition_point(|above| *above > share).min(top)
        };
        let mut above = vec![bounded(0)];
        for end in (1..=KNOTS).map(knot).chain([top]) {
            let start = above.len() - 1;
            if end <= start {
                continue;
            }
            let (from, to) = (above[start], bounded(end));
            for &share in &shares[start + 1..=end] {
                let along = (shares[start] - share) / (shares[start] - shares[end]);
                let between = from * (1.0 - along) + to * along;
                above.push(Bounded::between(between.low, share, between.high));
            }
        }
        for rank in 1..above.len() {
            above[rank].high = above[rank].high.min(above[rank - 1].high);
            above[rank].low = above[rank].low.min(above[rank - 1].low);
        }
        Some(Self { sorted, above })
    }

    /// Each case, with the shares of traffic above its top and above its bottom.
    pub fn steps(&self) -> impl Iterator<Item = (usize, [f64; 2])> {
        let tops = self.above.iter().map(|above| above.value);
        let bottoms = std::iter::once(1.0).chain(tops.clone());
        let cases = self.sorted.iter().map(|(case, _)| *case);
        cases.zip(tops.zip(bottoms).map(Into::into))
    }

    /// The case that has this share of traffic above it. None is worse than any that was drawn.
    pub fn case_at(&self, above: f64, outlook: Outlook) -> Option<usize> {
        let rank = self
            .above
            .partition_point(|share| outlook.of(*share) > above);
        self.sorted.get(rank).map(|(case, _)| *case)
    }

    pub fn top_case(&self) -> usize {
        self.sorted[self.sorted.len() - 1].0
    }

    /// How much of the traffic could be worse than any case that was drawn.
    pub fn unseen(&self) -> f64 {
        self.above[self.above.len() - 1].high
    }

    fn mean(&self) -> Bounded {
        let rises = self.sorted.windows(2).map(|pair| pair[1].1 - pair[0].1);
        let terms = self
            .above
            .iter()
            .zip(rises)
            .map(|(above, rise)| *above * rise);
        terms.fold(Bounded::exact(self.sorted[0].1), |sum, term| sum + term)
    }
}
