//! Beta curves that stand in for the law of an estimate, and their quantiles.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};
use statrs::function::beta::checked_beta_reg;

/// The moments of an estimate. The sums run over the clusters' contributions to its error.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moments {
    pub mean: f64,
    /// Sums of the second, third and fourth powers.
    pub sums: [f64; 3],
    /// Kish's effective number of clusters.
    pub effective_size: f64,
}

/// The law of `start + span · Beta(alpha, beta)`, or the constant `start` when `span` is zero.
#[derive(Debug, Clone, Copy)]
pub(super) struct Curve {
    start: f64,
    span: f64,
    alpha: f64,
    beta: f64,
}

impl Curve {
    pub fn standard(alpha: f64, beta: f64) -> Self {
        Self {
            start: 0.0,
            span: 1.0,
            alpha,
            beta,
        }
    }

    /// Two curves for values between `least` and `most`. The first follows the skew that a heavy
    /// stratum without events causes; the second keeps a short tail from being cut off.
    pub fn pair(moments: Moments, least: f64, most: f64) -> [Self; 2] {
        let Moments { mean, sums, .. } = moments;
        let [second, third, fourth] = sums;
        if second < 1e-24 || mean <= least || mean >= most {
            let constant = Self {
                start: mean,
                span: 0.0,
                ..Self::standard(1.0, 1.0)
            };
            return [constant; 2];
        }

        let flatness = fourth / second.powi(2) - third.powi(2) / second.powi(3);
        let size = moments.effective_size.max(1.0 / flatness.max(1e-6));
        let skew = third * size.sqrt() / second.powf(1.5);
        let place = (1.0 - skew / (4.0 + skew * skew).sqrt()) / 2.0;
        let span = (second * size / (place * (1.0 - place))).sqrt();
        let by_shape = Self {
            start: mean - span * place,
            span,
            alpha: size * place,
            beta: size * (1.0 - place),
        };

        let size = (mean - least) * (most - mean) / second;
        let span = most - least;
        let by_range = Self {
            start: least,
            span,
            alpha: size * (mean - least) / span,
            beta: size * (most - mean) / span,
        };
        [by_shape, by_range]
    }

    /// The chance of a value of at least `limit`.
    pub fn chance_above(&self, limit: f64) -> f64 {
        if self.span == 0.0 {
            return f64::from(self.start >= limit);
        }
        let from_top = (1.0 - (limit - self.start) / self.span).clamp(0.0, 1.0);
        beta_cdf(self.beta, self.alpha, from_top)
    }

    /// Two standard deviations above the mean: enough to tell which curve to search first.
    fn rough_top(&self) -> f64 {
        let size = self.alpha + self.beta;
        let deviation = (self.alpha * self.beta / (size + 1.0)).sqrt() / size;
        self.start + self.span * (self.alpha / size + 2.0 * deviation)
    }
}

/// Puts the curves in the order that makes [`furthest_quantile`] quickest.
pub(super) fn sort_furthest_first(curves: &mut [Curve]) {
    curves.sort_by(|a, b| b.rough_top().total_cmp(&a.rough_top()));
}

/// The greatest `level` quantile among the curves, kept between `floor` and `ceiling`.
///
/// One look at a curve shows whether it reaches past the best so far, so few are searched. The
/// search is a bisection because statrs's own inverse can run for minutes on large shapes.
pub(super) fn furthest_quantile(curves: &[Curve], level: f64, floor: f64, ceiling: f64) -> f64 {
    const PRECISION: f64 = 1e-13;
    let tail = 1.0 - level;
    let mut best = floor;
    for curve in curves {
        if curve.chance_above(best + PRECISION) <= tail {
            continue;
        }
        let mut beyond = ceiling;
        while beyond - best > PRECISION {
            let middle = best.midpoint(beyond);
            if curve.chance_above(middle) > tail {
                best = middle;
            } else {
                beyond = middle;
            }
        }
        best = beyond;
    }
    best
}

/// P(Beta(alpha, beta) ≤ x). Shapes that make no sense give 1, which only widens a bound.
pub(super) fn beta_cdf(alpha: f64, beta: f64, x: f64) -> f64 {
    let size = alpha + beta;
    let deviation = (alpha * beta / (size + 1.0)).sqrt() / size;
    let z = (x - alpha / size) / deviation;
    // Near the centre of two large shapes statrs's continued fraction stops before it converges.
    // There a normal curve with one term for skew is good to 1e-6.
    if alpha.min(beta) > 1e5 && z.abs() < 1.0 {
        let skew = 2.0 * (beta - alpha) / (deviation * size * (size + 2.0));
        let normal = Normal::standard();
        return normal.cdf(z) - normal.pdf(z) * skew * (z * z - 1.0) / 6.0;
    }
    match checked_beta_reg(alpha, beta, x) {
        Ok(chance) if !chance.is_nan() => chance.clamp(0.0, 1.0),
        _ => 1.0,
    }
}
