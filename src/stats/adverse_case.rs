//! One end of an interval: the sample padded with one adverse case, in each stratum in turn.
//!
//! Only upper bounds are worked out. A lower bound is the upper bound of the negated values.

use std::collections::BTreeMap;
use std::ops::Range;

use super::curve::{Curve, Moments, furthest_quantile, sort_furthest_first};
use super::design::Design;
use super::surface::{Point, Surface};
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
        for (adverse, moments, own_variance) in sample.all_moments(ceiling, true) {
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

/// The sums of the clusters' second, third and fourth powers, and of their squared shares.
#[derive(Default, Clone, Copy)]
struct Sums([f64; 4]);

impl Sums {
    fn add_cluster(&mut self, residual: f64, share: f64) {
        let square = residual * residual;
        self.add([square, square * residual, square * square, share * share]);
    }

    fn add(&mut self, other: [f64; 4]) {
        self.0 = std::array::from_fn(|at| self.0[at] + other[at]);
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

    /// Each adverse case with the moments of the padded sample, and the variance within its stratum.
    fn all_moments(&self, ceiling: f64, may_interpolate: bool) -> Vec<(AdverseCase, Moments, f64)> {
        // Cases that move the mean about as far share a surface, so that light ones keep their digits.
        let mut groups: BTreeMap<i64, (Vec<AdverseCase>, Vec<Point>)> = BTreeMap::new();
        for adverse in self.adverse_cases(ceiling) {
            let point = self.padded(&adverse);
            let group = groups
                .entry(((point.1 - self.score / self.mass).abs().log2() / 4.0).floor() as i64)
                .or_default();
            group.0.push(adverse);
            group.1.push(point);
        }
        let mut all = Vec::new();
        for (cases, points) in groups.into_values() {
            let surface = may_interpolate
                .then(|| Surface::over(&points, |point| self.whole(None, point).0.0))
                .flatten();
            for (adverse, point) in cases.into_iter().zip(points) {
                let (Sums(sums), variance) = match surface.as_ref().zip(adverse.stratum) {
                    Some((surface, host)) => {
                        let ((mut sums, variance), unpadded) = (
                            self.around(host, Some(&adverse), point),
                            self.around(host, None, point).0,
                        );
                        let whole = surface.at(point);
                        sums.add(std::array::from_fn(|at| whole[at] - unpadded.0[at]));
                        (sums, variance)
                    }
                    None => self.whole(Some(&adverse), point),
                };
                all.push((
                    adverse,
                    Moments {
                        mean: point.1,
                        sums: [sums[0], sums[1], sums[2]],
                        effective_size: 1.0 / sums[3],
                    },
                    variance,
                ));
            }
        }
        all
    }

    fn padded(&self, adverse: &AdverseCase) -> Point {
        let host = adverse.stratum.and_then(|index| self.strata[index]);
        let (host_mass, host_score) = host.map_or((0.0, 0.0), |host| (host.mass, host.score));
        let mass = self.mass - host_mass + adverse.rescale * (host_mass + adverse.weight);
        let padded_score = adverse.rescale * (host_score + adverse.weight * adverse.value);
        (mass, (self.score - host_score + padded_score) / mass)
    }

    fn whole(&self, adverse: Option<&AdverseCase>, point: Point) -> (Sums, f64) {
        let residuals = Vec::from_iter(
            (0..self.strata.len()).map(|index| self.residual(index, adverse, point)),
        );
        let clusters = std::iter::once(0..self.parts.len());
        self.sums(adverse, point, (0..self.strata.len(), clusters), &|index| {
            residuals[index]
        })
    }

    /// Over one stratum, and the clusters that have a case in it.
    fn around(&self, host: usize, adverse: Option<&AdverseCase>, point: Point) -> (Sums, f64) {
        let clusters = self
            .design
            .clusters_in
            .get(host)
            .into_iter()
            .flatten()
            .cloned();
        self.sums(adverse, point, (host..host + 1, clusters), &|index| {
            self.residual(index, adverse, point)
        })
    }

    /// Over some strata and some whole clusters' parts, with the variance within the adverse case's stratum.
    fn sums(
        &self,
        adverse: Option<&AdverseCase>,
        (mass, mean): Point,
        (strata, clusters): (Range<usize>, impl Iterator<Item = Range<usize>>),
        residual: &impl Fn(usize) -> Residual,
    ) -> (Sums, f64) {
        let (mut sums, mut own_variance, host) =
            (Sums::default(), 0.0, adverse.and_then(|it| it.stratum));
        if let Some(adverse) = adverse {
            let own = host.map_or(
                Residual {
                    to_share: 1.0 / mass,
                    slope: 1.0 / mass,
                    offset: 0.0,
                },
                residual,
            );
            sums.add_cluster(
                own.of(adverse.weight * (adverse.value - mean), adverse.cases),
                adverse.weight * own.to_share,
            );
            own_variance = sums.0[0];
        }
        for index in strata {
            let variance = self.add_unclustered(index, &residual(index), mean, &mut sums);
            if host == Some(index) {
                own_variance += variance;
            }
        }
        let (mut cluster_residual, mut cluster_share) = (0.0, 0.0);
        for index in clusters.flatten() {
            let (part, (part_mass, part_score)) = (&self.design.parts[index], self.parts[index]);
            let residual = residual(part.stratum);
            let contribution = residual.of(part_score - mean * part_mass, part.cases);
            if host == Some(part.stratum) {
                own_variance += contribution * contribution;
            }
            cluster_residual += contribution;
            cluster_share += part_mass * residual.to_share;
            if part.ends_cluster {
                sums.add_cluster(cluster_residual, cluster_share);
                (cluster_residual, cluster_share) = (0.0, 0.0);
            }
        }
        (sums, own_variance)
    }

    fn residual(
        &self,
        index: usize,
        adverse: Option<&AdverseCase>,
        (mass, mean): Point,
    ) -> Residual {
        let Some(filled) = &self.strata[index] else {
            return Residual::default();
        };
        let drawn = &self.design.strata[index];
        let (mut own_mass, mut score) = (filled.mass, filled.score);
        let (mut cases, mut clusters) = (drawn.cases, drawn.clusters);
        let mut to_share = 1.0 / mass;
        if let Some(adverse) = adverse.filter(|it| it.stratum == Some(index)) {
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
            sums.add([
                powers[0],
                powers[1],
                powers[2],
                group.power_sums(to_share, 0.0)[0],
            ]);
        }
        variance
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::stats::{StratumFacts, Unit};

    #[test]
    fn interpolated_sums_give_the_bounds_of_the_direct_ones() {
        for seed in 0..24 {
            let random = &mut ChaCha8Rng::seed_from_u64(seed);
            let (spread, faults) = (
                [0.0, 2.0, 14.0][seed as usize % 3],
                [0.0, 0.002, 0.3, 1.0][seed as usize % 4],
            );
            let (mut units, mut seen, mut facts) = (Vec::new(), Vec::new(), Vec::new());
            for stratum in 0..150 {
                let (weight, cases) = (
                    (spread * random.random::<f64>()).exp() * 1.5,
                    random.random_range(1..45),
                );
                facts.push(StratumFacts {
                    rows: weight * f64::from(cases),
                    max_weight: 2.0 * weight,
                });
                for _ in 0..cases {
                    let cluster = Some(random.random_range(0..300))
                        .filter(|_| seed >= 12 && random.random_bool(0.2));
                    units.push(Unit {
                        stratum,
                        weight: weight * random.random_range(1.0..2.0),
                        cluster,
                    });
                    seen.push(match random.random_range(0..100) {
                        0 if seed % 5 == 0 => Observation::Missing,
                        1..10 => Observation::Outside,
                        _ => Observation::Value(random.random_bool(faults).into()),
                    });
                }
            }
            let design = Design::new(&units, &facts);
            let tally = Tally::new(&design, Scale::Rate, &seen, &[Scale::Rate.anything(); 150]);
            for (sign, least, most) in [(1.0, 0.0, 1.0), (-1.0, -1.0, 0.0)] {
                let [quick, direct] = [true, false].map(|may_interpolate| {
                    let all = Filled::new(&design, &tally, sign).all_moments(most, may_interpolate);
                    let curves = Vec::from_iter(
                        all.into_iter()
                            .flat_map(|it| Curve::pair(it.1, least, most)),
                    );
                    [0.95, 0.9999].map(|level| furthest_quantile(&curves, level, least, most))
                });
                assert!(
                    quick
                        .iter()
                        .zip(direct)
                        .all(|(quick, direct)| (quick - direct).abs() < 1e-10),
                    "{seed}: {quick:?} {direct:?}"
                );
            }
        }
    }
}
