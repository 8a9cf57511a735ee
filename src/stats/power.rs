//! How many cases, in which strata, would probably settle a limit.
//!
//! Each stratum is assumed to be as its answered cases show it. A normal approximation gives a
//! first size, which is then raised until simulated samples settle the limit often enough.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Binomial, Distribution};
use statrs::distribution::{ContinuousCDF, Normal};

use super::adverse_case::UpperBound;
use super::design::FEWEST_USEFUL_CASES;
use super::design::{Design, Stratum};
use super::tally::{Group, StratumTally, Tally};
use super::{Observation, Scale, Support};

/// The chance of settling the limit that a plan aims for.
const POWER: f64 = 0.8;
const SIMULATIONS: u32 = 1000;
const KINDS: [Observation; 4] = [
    Observation::Outside,
    Observation::Value(-1),
    Observation::Value(0),
    Observation::Value(1),
];

#[derive(Debug, Clone, PartialEq)]
pub enum SampleSize {
    /// These cases per stratum, the drawn ones included, settle it with a chance of `power`.
    Draw {
        cases: Vec<usize>,
        power: f64,
        /// Whether the estimate is below the limit.
        is_below: bool,
    },
    /// Even every logged row settles it only with a chance of `power`.
    LogTooSmall { power: f64 },
    /// The estimate is the limit, so no size is enough.
    AtTheLimit,
    /// No answered case is in the domain, so there is nothing to assume.
    NoEvidence,
}

impl Design {
    /// Plans for the side of `limit` that the estimate is on.
    pub fn sample_size(
        &self,
        scale: Scale,
        observations: &[Observation],
        support: &[Support],
        limit: f64,
        level: f64,
    ) -> SampleSize {
        let assumed = assume(self, &Tally::new(self, scale, observations, support));
        let mass: f64 = assumed.iter().map(|it| it.weight() * it.inside()).sum();
        if mass == 0.0 {
            return SampleSize::NoEvidence;
        }
        let score: f64 = assumed.iter().map(|it| it.weight() * it.score()).sum();
        let planner = Planner {
            assumed,
            scale,
            mass,
            margin: limit - score / mass,
            limit,
            level,
        };
        if planner.margin.abs() < 1e-9 {
            return SampleSize::AtTheLimit;
        }
        planner.search()
    }
}

/// What a stratum is taken to be.
struct Assumed<'a> {
    drawn: &'a Stratum,
    range: Option<(i8, i8)>,
    /// The chance of each of [`KINDS`].
    chances: [f64; 4],
}

fn assume<'a>(design: &'a Design, tally: &Tally) -> Vec<Assumed<'a>> {
    let overall = tally.totals();
    let strata = design.strata.iter().zip(&tally.strata);
    let assume_one = |(drawn, tally): (&'a Stratum, &StratumTally)| {
        let mut chances = [1.0, 0.0, 0.0, 0.0];
        if let Some((low, high)) = tally.range {
            let own = tally.totals;
            let inside = ((own.answered + own.missing) / drawn.weight).min(1.0);
            // A stratum with no answer yet borrows from the others.
            let like = if own.answered > 0.0 { own } else { overall };
            let answered = like.answered.max(f64::MIN_POSITIVE);
            let mut lost = (like.nonzero - like.score) / 2.0 / answered;
            let mut gained = (like.nonzero + like.score) / 2.0 / answered;
            if own.answered == 0.0 {
                lost = lost.clamp(f64::from(high < 0), f64::from(low < 0));
                gained = gained.clamp(f64::from(low > 0), f64::from(high > 0));
            }
            let same = (1.0 - lost - gained).max(0.0);
            chances = [1.0 - inside, inside * lost, inside * same, inside * gained];
        }
        Assumed {
            drawn,
            range: tally.range,
            chances,
        }
    };
    strata.map(assume_one).collect()
}

impl Assumed<'_> {
    fn weight(&self) -> f64 {
        self.drawn.weight
    }

    fn inside(&self) -> f64 {
        1.0 - self.chances[0]
    }

    fn score(&self) -> f64 {
        self.chances[3] - self.chances[1]
    }

    /// The variance of a value in the domain.
    fn variance(&self) -> f64 {
        let inside = self.inside().max(f64::MIN_POSITIVE);
        let nonzero = self.chances[3] + self.chances[1];
        (nonzero / inside - (self.score() / inside).powi(2)).max(0.0)
    }

    /// Whether more cases could teach anything.
    fn is_open(&self) -> bool {
        self.range.is_some_and(|(low, high)| low < high)
    }

    fn rows(&self) -> f64 {
        self.drawn.rows.round().max(self.drawn.cases)
    }

    /// The stratum with `cases` drawn, as fewer independent cases of one weight. Clusters are taken
    /// to answer alike, which errs towards a larger plan.
    fn resized(&self, cases: f64) -> Stratum {
        let mut resized = self.drawn.clone();
        if cases > 0.0 {
            let growth = cases / self.drawn.cases;
            // The more cases already share a cluster, the fewer of the new ones bring their own.
            let sharing = self.drawn.squared_cluster_sizes / self.drawn.cases - 1.0;
            let effective_growth = growth * (1.0 + sharing) / (1.0 + growth * sharing);
            let effective = self.weight().powi(2) / self.drawn.squared_weights;
            resized.cases = (effective * effective_growth).round().max(1.0);
            resized.clusters = resized.cases;
            resized.drawn = (self.drawn.drawn * growth).min(1.0);
            resized.set_noise(resized.cases);
            let heaviest = self.drawn.heaviest.0 / effective_growth;
            resized.heaviest = (heaviest.max(resized.weight / resized.cases), 1.0);
        }
        resized
    }

    fn simulate(&self, resized: &Stratum, random: &mut ChaCha8Rng) -> StratumTally {
        let mut tally = StratumTally {
            range: self.range,
            ..StratumTally::default()
        };
        let weight = resized.weight / resized.cases;
        let mut left = resized.cases as u64;
        for (index, kind) in KINDS.into_iter().enumerate() {
            let rest: f64 = self.chances[index..].iter().sum();
            let chance = (self.chances[index] / rest).clamp(0.0, 1.0);
            let count = Binomial::new(left, chance).map_or(0, |law| law.sample(random));
            left -= count;
            if count > 0 {
                tally.totals.add(kind, weight * count as f64);
                let group = Group::of_equal_weight(kind, weight, count as f64);
                tally.groups.push(group);
            }
        }
        tally
    }
}

struct Planner<'a> {
    assumed: Vec<Assumed<'a>>,
    scale: Scale,
    /// The weight of the domain.
    mass: f64,
    /// The limit minus the assumed mean.
    margin: f64,
    limit: f64,
    level: f64,
}

impl Planner<'_> {
    fn search(&self) -> SampleSize {
        let everything = self.allocate(f64::MAX);
        let power = self.power(&everything);
        if power < POWER {
            return SampleSize::LogTooSmall { power };
        }
        let mut effort = 1.0;
        let mut tried = Vec::new();
        loop {
            let cases = self.allocate(effort);
            effort *= 1.1;
            if cases == tried || (cases != everything && !self.looks_enough(&cases)) {
                continue;
            }
            let power = self.power(&cases);
            if power >= POWER {
                let cases = cases.iter().map(|&cases| cases as usize).collect();
                return SampleSize::Draw {
                    cases,
                    power,
                    is_below: self.margin > 0.0,
                };
            }
            tried = cases;
        }
    }

    /// Neyman's allocation, with the margin added so that strata without events stay in the draw.
    fn allocate(&self, effort: f64) -> Vec<f64> {
        let cases = |stratum: &Assumed| {
            if !stratum.is_open() {
                return stratum.drawn.cases;
            }
            let spread = (stratum.variance() + self.margin.abs()).sqrt();
            let wanted = (effort * (stratum.weight() / self.mass) * spread).ceil();
            let least = stratum.drawn.cases.max(FEWEST_USEFUL_CASES as f64);
            wanted.max(least).min(stratum.rows())
        };
        self.assumed.iter().map(cases).collect()
    }

    /// The normal approximation, with room for one event in the most thinly drawn stratum.
    fn looks_enough(&self, cases: &[f64]) -> bool {
        let (mut variance, mut heaviest) = (0.0, 0.0_f64);
        for (stratum, cases) in self.assumed.iter().zip(cases) {
            if stratum.is_open() {
                let share = stratum.weight() / self.mass;
                variance += share * share * stratum.inside() * stratum.variance() / cases;
                heaviest = heaviest.max(share / cases);
            }
        }
        let normal = Normal::standard();
        let z = normal.inverse_cdf(self.level);
        let needed = z * (variance + heaviest * heaviest).sqrt()
            + normal.inverse_cdf(POWER) * variance.sqrt()
            + (-(1.0 - self.level).ln() - z) * heaviest;
        needed <= self.margin.abs()
    }

    /// The share of simulated samples whose bound clears the limit.
    fn power(&self, cases: &[f64]) -> f64 {
        let resized = self.assumed.iter().zip(cases);
        let design = Design {
            strata: resized.map(|(it, &cases)| it.resized(cases)).collect(),
            ..Design::default()
        };
        let sign = self.margin.signum();
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut settled = 0;
        for _ in 0..SIMULATIONS {
            let strata = (self.assumed.iter().zip(&design.strata))
                .map(|(stratum, resized)| stratum.simulate(resized, &mut random));
            let tally = Tally {
                strata: strata.collect(),
                parts: Vec::new(),
            };
            let bound = UpperBound::new(&design, &tally, self.scale, sign);
            settled += u32::from(bound.p_value(sign * self.limit) <= 1.0 - self.level);
        }
        f64::from(settled) / f64::from(SIMULATIONS)
    }
}
