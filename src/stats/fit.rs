//! A weighted rate or paired change, with its bounds.

use super::adverse_case::UpperBound;
use super::design::Design;
use super::tally::Tally;
use super::{Observation, Scale, Support};

#[derive(Debug, Clone)]
pub struct Fit {
    value: Option<f64>,
    standard_error: Option<f64>,
    upper: UpperBound,
    /// The upper end of the negated values.
    lower: UpperBound,
}

impl Design {
    /// Takes one observation for each unit and one support for each stratum.
    pub fn fit(&self, scale: Scale, observations: &[Observation], support: &[Support]) -> Fit {
        let tally = Tally::new(self, scale, observations, support);
        let totals = tally.totals();
        let value = (totals.answered > 0.0).then(|| totals.score / totals.answered);
        Fit {
            value,
            standard_error: value.and_then(|mean| standard_error(self, &tally, mean)),
            upper: UpperBound::new(self, &tally, scale, 1.0),
            lower: UpperBound::new(self, &tally, scale, -1.0),
        }
    }
}

impl Fit {
    /// The weighted mean of the answered cases in the domain, if there are any.
    pub fn value(&self) -> Option<f64> {
        self.value
    }

    /// The lower and the upper bound. At a level of 0.975 they make a 95% interval.
    pub fn bounds(&self, one_sided_level: f64) -> (f64, f64) {
        (self.low(one_sided_level), self.high(one_sided_level))
    }

    pub fn low(&self, one_sided_level: f64) -> f64 {
        // Subtracting from zero keeps a bound of zero from getting a minus sign.
        0.0 - self.lower.bound(one_sided_level)
    }

    pub fn high(&self, one_sided_level: f64) -> f64 {
        0.0 + self.upper.bound(one_sided_level)
    }

    /// The two-sided p-value against a true change of zero. It is below α exactly when the
    /// 1 - α interval leaves out zero.
    pub fn weighted_p(&self) -> f64 {
        let smaller = self.upper.p_value(0.0).min(self.lower.p_value(0.0));
        (2.0 * smaller).min(1.0)
    }

    /// The textbook (Taylor) standard error. None with fewer than two clusters.
    pub fn standard_error(&self) -> Option<f64> {
        self.standard_error
    }

    /// Each stratum's share of the variance, counting the event that it might have shown next.
    /// The shares sum to 1, or are all zero when the domain is empty.
    pub fn uncertainty_by_stratum(&self) -> Vec<f64> {
        let bounds = (self.upper.variance_by_stratum.iter()).zip(&self.lower.variance_by_stratum);
        let variances: Vec<f64> = bounds.map(|(upper, lower)| upper.max(*lower)).collect();
        let total = variances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        variances.iter().map(|variance| variance / total).collect()
    }
}

/// Stratified sampling of clusters with replacement, as R's `survey` has it with `nest = TRUE` and
/// `survey.lonely.psu = "adjust"`. A missing answer is outside the domain.
fn standard_error(design: &Design, tally: &Tally, mean: f64) -> Option<f64> {
    let centres: Vec<f64> = (tally.strata.iter().zip(&design.strata))
        .map(|(tally, drawn)| {
            let deviation = tally.totals.score - mean * tally.totals.answered;
            // A lone cluster is compared with the mean of all strata.
            if drawn.clusters > 1.0 {
                deviation / drawn.clusters
            } else {
                0.0
            }
        })
        .collect();

    let mut squares = vec![0.0; centres.len()];
    for (index, stratum) in tally.strata.iter().enumerate() {
        for group in &stratum.groups {
            let deviation = match group.observation {
                Observation::Value(value) => f64::from(value) - mean,
                _ => 0.0,
            };
            squares[index] += group.power_sums(deviation, -centres[index])[0];
        }
    }
    for (part, totals) in design.parts.iter().zip(&tally.parts) {
        let deviation = totals.score - mean * totals.answered;
        squares[part.stratum] += (deviation - centres[part.stratum]).powi(2);
    }

    let (mut variance, mut clusters) = (0.0, 0.0);
    for ((drawn, stratum), square) in design.strata.iter().zip(&tally.strata).zip(squares) {
        if stratum.range.is_some() {
            variance += square * drawn.clusters / (drawn.clusters - 1.0).max(1.0);
            clusters += drawn.clusters;
        }
    }
    (clusters > 1.0).then(|| variance.max(0.0).sqrt() / tally.totals().answered)
}
