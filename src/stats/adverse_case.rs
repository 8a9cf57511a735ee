//! One end of an interval: the sample padded with one adverse case, in each stratum in turn.
//!
//! Only upper bounds are worked out. A lower bound is the upper bound of the negated values.

use super::curve::{Curve, Moments, furthest_quantile, sort_furthest_first};
use super::design::Design;
use super::tally::{Tally, Totals};
use super::{Observation, Scale};

/// Upper bounds on the weighted mean of `sign · value`.
#[derive(Debug, Clone)]
pub(super) struct UpperBound {
    /// The mean with every missing answer at its greatest.
    filled_mean: f64,
    ceiling: f64,
    curves: Vec<Curve>,
    /// Each stratum's own variance while it holds the adverse case.
    pub variance_by_stratum: Vec<f64>,
}

impl UpperBound {
    pub fn new(design: &Design, tally: &Tally, scale: Scale, sign: f64) -> Self {
        let (least, ceiling) = signed_range((scale.least(), 1), sign);
        let sample = Filled::new(design, tally, sign);
        let mut bound = Self {
            filled_mean: ceiling,
            ceiling,
            curves: Vec::new(),
            variance_by_stratum: vec![0.0; design.strata.len()],
        };
        if sample.mass == 0.0 {
            return bound;
        }
        bound.filled_mean = (sample.score / sample.mass).clamp(least, ceiling);
        for adverse in sample.adverse_cases(ceiling) {
            let (moments, own_variance) = sample.moments_with(&adverse);
            bound.curves.extend(Curve::pair(moments, least, ceiling));
            if let Some(stratum) = adverse.stratum {
                let variance = &mut bound.variance_by_stratum[stratum];
                *variance = variance.max(own_variance);
            }
        }
        sort_furthest_first(&mut bound.curves);
        bound
    }

    pub fn bound(&self, level: f64) -> f64 {
        furthest_quantile(&self.curves, level, self.filled_mean, self.ceiling)
    }

    /// The one-sided p-value against "the true mean is at least `limit`".
    pub fn p_value(&self, limit: f64) -> f64 {
        if self.filled_mean >= limit {
            return 1.0;
        }
        let chances = self.curves.iter().map(|curve| curve.chance_above(limit));
        chances.reduce(f64::max).unwrap_or(1.0)
    }
}

fn signed_range((low, high): (i8, i8), sign: f64) -> (f64, f64) {
    let (low, high) = (sign * f64::from(low), sign * f64::from(high));
    (low.min(high), low.max(high))
}

/// One more cluster in the domain, with the worst value that its stratum allows.
///
/// It keeps a stratum that has shown no event from seeming free of them.
#[derive(Debug, Clone, Copy)]
struct AdverseCase {
    /// A case without a stratum stands for one that the log has not shown yet.
    stratum: Option<usize>,
    weight: f64,
    cases: f64,
    value: f64,
    /// The factor on every weight of its stratum, its own too.
    rescale: f64,
}

/// A tally with its values signed and its missing answers at their greatest.
struct Filled<'a> {
    design: &'a Design,
    tally: &'a Tally,
    sign: f64,
    strata: Vec<Option<FilledStratum>>,
    /// The mass and score of each part of a cluster.
    parts: Vec<(f64, f64)>,
    mass: f64,
    score: f64,
}

#[derive(Debug, Clone, Copy)]
struct FilledStratum {
    least: f64,
    most: f64,
    /// The weight in the domain. `score` is the sum of weight times value.
    mass: f64,
    score: f64,
}

/// Turns a stratum's cases into their contributions to the error of the mean.
#[derive(Debug, Clone, Copy, Default)]
struct Residual {
    /// The factor from a weight to its share of the domain.
    to_share: f64,
    /// The contribution per unit of weight times (value - mean).
    slope: f64,
    /// The contribution per case.
    offset: f64,
}

impl Residual {
    fn of(&self, deviation: f64, cases: f64) -> f64 {
        self.slope * deviation + self.offset * cases
    }
}

#[derive(Default)]
struct Sums {
    powers: [f64; 3],
    squared_shares: f64,
}

impl Sums {
    fn add_cluster(&mut self, residual: f64, share: f64) {
        let square = residual * residual;
        self.add_powers([square, square * residual, square * square]);
        self.squared_shares += share * share;
    }

    fn add_powers(&mut self, [second, third, fourth]: [f64; 3]) {
        self.powers[0] += second;
        self.powers[1] += third;
        self.powers[2] += fourth;
    }
}

impl<'a> Filled<'a> {
    fn new(design: &'a Design, tally: &'a Tally, sign: f64) -> Self {
        let fill = |totals: &Totals, most: f64| {
            let mass = totals.answered + totals.missing;
            (mass, sign * totals.score + most * totals.missing)
        };
        let strata: Vec<_> = (tally.strata.iter())
            .map(|stratum| {
                let (least, most) = signed_range(stratum.range?, sign);
                let (mass, score) = fill(&stratum.totals, most);
                Some(FilledStratum {
                    least,
                    most,
                    mass,
                    score,
                })
            })
            .collect();
        let parts = (design.parts.iter().zip(&tally.parts))
            .map(|(part, totals)| match strata[part.stratum] {
                Some(stratum) => fill(totals, stratum.most),
                None => (0.0, 0.0),
            })
            .collect();
        Self {
            design,
            tally,
            sign,
            mass: strata.iter().flatten().map(|stratum| stratum.mass).sum(),
            score: strata.iter().flatten().map(|stratum| stratum.score).sum(),
            strata,
            parts,
        }
    }

    fn adverse_cases(&self, ceiling: f64) -> Vec<AdverseCase> {
        let mut adverse_cases = Vec::new();
        let mut heaviest_row: f64 = 0.0;
        for (index, (filled, drawn)) in self.strata.iter().zip(&self.design.strata).enumerate() {
            let Some(filled) = filled else { continue };
            let (weight, cases) = drawn.heaviest;
            let row_weight = drawn.drawn * weight;
            heaviest_row = heaviest_row.max(row_weight);
            // As one more logged row, it leaves the stratum nearly its size.
            let as_row = AdverseCase {
                stratum: Some(index),
                weight,
                cases,
                value: filled.most,
                rescale: (drawn.weight + row_weight) / (drawn.weight + weight),
            };
            adverse_cases.push(as_row);
            if filled.least < filled.most && as_row.rescale < 1.0 {
                adverse_cases.push(AdverseCase {
                    rescale: 1.0,
                    ..as_row
                });
            }
        }
        if adverse_cases.iter().all(|adverse| adverse.value < ceiling) {
            adverse_cases.push(AdverseCase {
                stratum: None,
                weight: heaviest_row,
                cases: 1.0,
                value: ceiling,
                rescale: 1.0,
            });
        }
        adverse_cases
    }

    /// The moments of the padded sample, and the variance within the adverse case's stratum.
    fn moments_with(&self, adverse: &AdverseCase) -> (Moments, f64) {
        let host = adverse.stratum.and_then(|index| self.strata[index]);
        let (host_mass, host_score) = host.map_or((0.0, 0.0), |host| (host.mass, host.score));
        let mass = self.mass - host_mass + adverse.rescale * (host_mass + adverse.weight);
        let padded_score = adverse.rescale * (host_score + adverse.weight * adverse.value);
        let mean = (self.score - host_score + padded_score) / mass;
        let residuals: Vec<_> = (0..self.strata.len())
            .map(|index| self.residual(index, adverse, mass, mean))
            .collect();

        let mut sums = Sums::default();
        let unseen = Residual {
            to_share: 1.0 / mass,
            slope: 1.0 / mass,
            offset: 0.0,
        };
        let own = adverse.stratum.map_or(unseen, |index| residuals[index]);
        let own_residual = own.of(adverse.weight * (adverse.value - mean), adverse.cases);
        sums.add_cluster(own_residual, adverse.weight * own.to_share);
        let mut own_variance = own_residual * own_residual;

        for (index, residual) in residuals.iter().enumerate() {
            let variance = self.add_unclustered(index, residual, mean, &mut sums);
            if adverse.stratum == Some(index) {
                own_variance += variance;
            }
        }

        let (mut cluster_residual, mut cluster_share) = (0.0, 0.0);
        for (part, &(part_mass, part_score)) in self.design.parts.iter().zip(&self.parts) {
            let residual = &residuals[part.stratum];
            let contribution = residual.of(part_score - mean * part_mass, part.cases);
            if adverse.stratum == Some(part.stratum) {
                own_variance += contribution * contribution;
            }
            cluster_residual += contribution;
            cluster_share += part_mass * residual.to_share;
            if part.ends_cluster {
                sums.add_cluster(cluster_residual, cluster_share);
                (cluster_residual, cluster_share) = (0.0, 0.0);
            }
        }

        let moments = Moments {
            mean,
            sums: sums.powers,
            effective_size: 1.0 / sums.squared_shares,
        };
        (moments, own_variance)
    }

    fn residual(&self, index: usize, adverse: &AdverseCase, mass: f64, mean: f64) -> Residual {
        let Some(filled) = &self.strata[index] else {
            return Residual::default();
        };
        let drawn = &self.design.strata[index];
        let (mut own_mass, mut score) = (filled.mass, filled.score);
        let (mut cases, mut clusters) = (drawn.cases, drawn.clusters);
        let mut to_share = 1.0 / mass;
        if adverse.stratum == Some(index) {
            own_mass += adverse.weight;
            score += adverse.weight * adverse.value;
            cases += adverse.cases;
            clusters += 1.0;
            to_share *= adverse.rescale;
        }
        let centre = (score - mean * own_mass) * to_share / cases;
        // Centring within the stratum costs it a degree of freedom.
        let lost = (1.0 - drawn.noise) * (1.0 - own_mass * to_share) / (clusters - 1.0).max(1.0);
        let inflation = (1.0 + lost).sqrt();
        Residual {
            to_share,
            slope: inflation * to_share,
            offset: (drawn.noise.sqrt() - inflation) * centre,
        }
    }

    /// Adds a stratum's cases that are clusters by themselves, and returns their variance.
    fn add_unclustered(&self, index: usize, by: &Residual, mean: f64, sums: &mut Sums) -> f64 {
        let Some(filled) = &self.strata[index] else {
            return 0.0;
        };
        let mut variance = 0.0;
        for group in &self.tally.strata[index].groups {
            let (deviation, to_share) = match group.observation {
                Observation::Outside => (0.0, 0.0),
                Observation::Missing | Observation::Unplaced => (filled.most - mean, by.to_share),
                Observation::Value(value) => (self.sign * f64::from(value) - mean, by.to_share),
            };
            let powers = group.power_sums(by.slope * deviation, by.offset);
            variance += powers[0];
            sums.add_powers(powers);
            sums.squared_shares += group.power_sums(to_share, 0.0)[0];
        }
        variance
    }
}
