//! One measure's observations, reduced to sums. Everything after this costs time by the number of
//! strata (and of clusters with several cases), not by the number of cases.

use super::design::Design;
use super::{Observation, Scale, Support};

/// Weights by what was observed. A case outside the domain is in neither.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Totals {
    pub answered: f64,
    /// The sum of weight times value over the answered cases.
    pub score: f64,
    /// The weight of the answered cases whose value is not zero.
    pub nonzero: f64,
    pub missing: f64,
}

impl Totals {
    pub fn add(&mut self, observation: Observation, weight: f64) {
        match observation {
            Observation::Outside => {}
            Observation::Missing | Observation::Unplaced => self.missing += weight,
            Observation::Value(value) => {
                self.answered += weight;
                self.score += weight * f64::from(value);
                self.nonzero += weight * f64::from(value != 0);
            }
        }
    }
}

/// The unclustered cases of a stratum that have the same observation.
#[derive(Debug, Clone, Copy)]
pub(super) struct Group {
    pub observation: Observation,
    /// Any weight near theirs. Sums of powers are taken about it, so that they do not cancel.
    pivot: f64,
    /// The sum of (weight - pivot)^j, for j from 0 to 4.
    powers: [f64; 5],
}

impl Group {
    pub fn of_equal_weight(observation: Observation, weight: f64, cases: f64) -> Self {
        Self {
            observation,
            pivot: weight,
            powers: [cases, 0.0, 0.0, 0.0, 0.0],
        }
    }

    fn add(&mut self, weight: f64) {
        let step = weight - self.pivot;
        self.powers[0] += 1.0;
        self.powers[1] += step;
        self.powers[2] += step * step;
        self.powers[3] += step * step * step;
        self.powers[4] += step * step * step * step;
    }

    /// The sums of (slope·weight + offset)^j over the cases, for j = 2, 3 and 4.
    pub fn power_sums(&self, slope: f64, offset: f64) -> [f64; 3] {
        let at = slope * self.pivot + offset;
        let p0 = self.powers[0];
        let p1 = self.powers[1] * slope;
        let p2 = self.powers[2] * slope * slope;
        let p3 = self.powers[3] * slope * slope * slope;
        let p4 = self.powers[4] * slope * slope * slope * slope;
        [
            p2 + at * (2.0 * p1 + at * p0),
            p3 + at * (3.0 * p2 + at * (3.0 * p1 + at * p0)),
            p4 + at * (4.0 * p3 + at * (6.0 * p2 + at * (4.0 * p1 + at * p0))),
        ]
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct StratumTally {
    /// The least and greatest value possible; none where the stratum takes no part.
    pub range: Option<(i8, i8)>,
    pub totals: Totals,
    pub groups: Vec<Group>,
}

#[derive(Debug, Clone)]
pub(super) struct Tally {
    pub strata: Vec<StratumTally>,
    /// The totals of each of the design's cluster parts.
    pub parts: Vec<Totals>,
}

impl Tally {
    pub fn new(
        design: &Design,
        scale: Scale,
        observations: &[Observation],
        support: &[Support],
    ) -> Self {
        assert_eq!(observations.len(), design.units.len());
        assert_eq!(support.len(), design.strata.len());
        let mut strata = vec![StratumTally::default(); support.len()];
        for ((tally, stratum), support) in strata.iter_mut().zip(&design.strata).zip(support) {
            if let Support::Within(low, high) = *support
                && stratum.cases > 0.0
            {
                tally.range = Some((low.max(scale.least()), high.min(1)));
            }
        }

        let mut parts = vec![Totals::default(); design.parts.len()];
        for (index, unit) in design.units.iter().enumerate() {
            if unit.weight == 0.0 {
                continue;
            }
            let observation = observations[index];
            let tally = &mut strata[unit.stratum];
            if !tally.allows(observation) {
                tally.range = Some((scale.least(), 1));
            }
            tally.totals.add(observation, unit.weight);
            match design.part_of[index] {
                Some(part) => parts[part].add(observation, unit.weight),
                None => tally.add_unclustered(observation, unit.weight),
            }
        }
        Self { strata, parts }
    }

    pub fn totals(&self) -> Totals {
        let mut sum = Totals::default();
        for stratum in &self.strata {
            sum.answered += stratum.totals.answered;
            sum.score += stratum.totals.score;
            sum.nonzero += stratum.totals.nonzero;
            sum.missing += stratum.totals.missing;
        }
        sum
    }
}

impl StratumTally {
    /// A declared support that an observation contradicts is not trusted any further.
    fn allows(&self, observation: Observation) -> bool {
        match (observation, self.range) {
            (Observation::Outside, _) | (Observation::Missing, Some(_)) => true,
            (Observation::Value(value), Some((low, high))) => low <= value && value <= high,
            // Counting it in is the worst case only at the very end of the scale.
            (Observation::Unplaced, _) | (_, None) => false,
        }
    }

    fn add_unclustered(&mut self, observation: Observation, weight: f64) {
        for group in &mut self.groups {
            if group.observation == observation {
                return group.add(weight);
            }
        }
        let first = Group::of_equal_weight(observation, weight, 1.0);
        self.groups.push(first);
    }
}
