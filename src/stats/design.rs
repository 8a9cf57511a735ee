//! How a task's cases were drawn: all that an interval needs apart from the answers.

use std::collections::BTreeMap;
use std::ops::Range;

/// With fewer cases of a stratum, a bound is needlessly wide.
pub const FEWEST_USEFUL_CASES: usize = 20;

/// A stratum with fewer clusters than this earns no precision from being a stratum.
const FEW_CLUSTERS: f64 = 20.0;

/// A drawn case.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unit {
    /// The index of the case's stratum.
    pub stratum: usize,
    /// The requests that the case stands for. With zero it is as if it had not been drawn.
    pub weight: f64,
    /// Cases that share a number are not independent. A cluster may span strata.
    pub cluster: Option<usize>,
}

/// What the log says about a stratum, apart from its drawn cases.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StratumFacts {
    /// The number of the log's rows in the stratum.
    pub rows: f64,
    /// The greatest weight that any of those rows would have had.
    pub max_weight: f64,
}

/// The drawn cases of a task, ready for any number of [`Design::fit`] calls.
#[derive(Debug, Clone, Default)]
pub struct Design {
    pub(super) units: Vec<Unit>,
    /// For each unit, its place in `parts`, unless it is a cluster by itself.
    pub(super) part_of: Vec<Option<usize>>,
    pub(super) strata: Vec<Stratum>,
    /// The parts of every cluster of two or more cases, cluster by cluster.
    pub(super) parts: Vec<ClusterPart>,
    /// For each stratum, the places in `parts` of each cluster that has a case in it.
    pub(super) clusters_in: Vec<Vec<Range<usize>>>,
}

/// The cases that one cluster has in one stratum.
#[derive(Debug, Clone, Copy)]
pub(super) struct ClusterPart {
    pub stratum: usize,
    pub cases: f64,
    pub weight: f64,
    pub ends_cluster: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Stratum {
    pub rows: f64,
    max_weight: f64,
    pub cases: f64,
    pub clusters: f64,
    pub weight: f64,
    /// The sum of the clusters' squared weights.
    pub squared_weights: f64,
    /// The share of the logged rows that was drawn.
    pub drawn: f64,
    /// The share of the spread between strata that counts as noise, because the strata's sizes are
    /// themselves a sample of the traffic.
    pub noise: f64,
    /// The weight and the cases of the heaviest cluster, which the adverse case copies.
    pub heaviest: (f64, f64),
    pub squared_cluster_sizes: f64,
}

impl Design {
    pub fn new(units: &[Unit], strata: &[StratumFacts]) -> Self {
        let (part_of, parts) = split_clusters(units);
        let mut summaries = vec![Stratum::default(); strata.len()];
        for (unit, part) in units.iter().zip(&part_of) {
            if part.is_none() && unit.weight > 0.0 {
                summaries[unit.stratum].add_cluster(unit.weight, 1.0);
            }
        }
        let (mut clusters_in, mut start) = (vec![Vec::new(); strata.len()], 0);
        for cluster in parts.split_inclusive(|it| it.ends_cluster) {
            for part in cluster {
                summaries[part.stratum].add_cluster(part.weight, part.cases);
                clusters_in[part.stratum].push(start..start + cluster.len());
            }
            start += cluster.len();
        }
        for (summary, facts) in summaries.iter_mut().zip(strata) {
            summary.finish(*facts);
        }
        Self {
            units: units.to_vec(),
            part_of,
            strata: summaries,
            parts,
            clusters_in,
        }
    }

    pub fn units(&self) -> &[Unit] {
        &self.units
    }

    /// The design of one stratum by itself, from all its units.
    pub fn of_stratum(&self, stratum: usize, units: &[usize]) -> Self {
        let Stratum {
            rows, max_weight, ..
        } = self.strata[stratum];
        Self::new(
            &Vec::from_iter(units.iter().map(|it| Unit {
                stratum: 0,
                ..self.units[*it]
            })),
            &[StratumFacts { rows, max_weight }],
        )
    }

    /// The design that a smaller draw would have had. The choice must be random within each
    /// stratum. The other units keep their places, with no weight.
    pub fn subset(&self, chosen: &[bool]) -> Self {
        let mut kept = vec![0.0; self.strata.len()];
        for (unit, &is_chosen) in self.units.iter().zip(chosen) {
            kept[unit.stratum] += f64::from(is_chosen && unit.weight > 0.0);
        }
        let stretch = |stratum: usize| self.strata[stratum].cases / f64::max(kept[stratum], 1.0);
        let reweigh = |(unit, &is_chosen): (&Unit, &bool)| Unit {
            weight: f64::from(is_chosen) * unit.weight * stretch(unit.stratum),
            ..*unit
        };
        let facts = |(index, stratum): (usize, &Stratum)| StratumFacts {
            rows: stratum.rows,
            max_weight: stratum.max_weight * stretch(index),
        };
        let units: Vec<_> = self.units.iter().zip(chosen).map(reweigh).collect();
        let strata: Vec<_> = self.strata.iter().enumerate().map(facts).collect();
        Self::new(&units, &strata)
    }

    /// The design of a sample that holds only these units, drawn from the traffic without regard to strata.
    pub fn unstratified(&self, chosen: &[bool]) -> Self {
        let population: f64 = self.strata.iter().map(|it| it.weight).sum();
        let weight = population / chosen.iter().filter(|it| **it).count().max(1) as f64;
        let mut strata = vec![
            StratumFacts {
                rows: 0.0,
                max_weight: weight
            };
            self.strata.len()
        ];
        let mut units = self.units.clone();
        for (unit, &is_chosen) in units.iter_mut().zip(chosen) {
            unit.weight = f64::from(is_chosen) * weight;
            strata[unit.stratum].rows += f64::from(is_chosen);
        }
        strata.iter_mut().for_each(|it| it.rows = it.rows.max(1.0));
        Self::new(&units, &strata)
    }
}

impl Stratum {
    pub fn set_noise(&mut self, squared_cluster_sizes: f64) {
        self.noise = if self.clusters < FEW_CLUSTERS {
            1.0
        } else {
            1.0 - (1.0 - self.drawn) * self.cases / squared_cluster_sizes
        };
    }

    fn add_cluster(&mut self, weight: f64, cases: f64) {
        self.cases += cases;
        self.clusters += 1.0;
        self.weight += weight;
        self.squared_weights += weight * weight;
        self.squared_cluster_sizes += cases * cases;
        if (weight, cases) > self.heaviest {
            self.heaviest = (weight, cases);
        }
    }

    fn finish(&mut self, facts: StratumFacts) {
        self.rows = facts.rows;
        self.max_weight = facts.max_weight;
        self.drawn = (self.cases / facts.rows).min(1.0);
        self.set_noise(self.squared_cluster_sizes);
        if facts.max_weight > self.heaviest.0 {
            self.heaviest = (facts.max_weight, 1.0);
        }
    }
}

/// Adds up the amounts of each cluster, and then the squares of those sums.
pub(super) fn sum_of_squares(amounts: impl Iterator<Item = (Option<usize>, f64)>) -> f64 {
    let mut clusters: BTreeMap<usize, f64> = BTreeMap::new();
    let mut squares = 0.0;
    for (cluster, amount) in amounts {
        match cluster {
            Some(cluster) => *clusters.entry(cluster).or_default() += amount,
            None => squares += amount * amount,
        }
    }
    squares + clusters.values().map(|sum| sum * sum).sum::<f64>()
}

/// Splits each cluster of several cases by stratum, and points its cases at their part.
fn split_clusters(units: &[Unit]) -> (Vec<Option<usize>>, Vec<ClusterPart>) {
    let mut part_of = vec![None; units.len()];
    let mut clusters: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, unit) in units.iter().enumerate() {
        if let Some(cluster) = unit.cluster.filter(|_| unit.weight > 0.0) {
            clusters.entry(cluster).or_default().push(index);
        }
    }

    let mut parts = Vec::new();
    for mut members in clusters.into_values().filter(|members| members.len() > 1) {
        members.sort_by_key(|&index| units[index].stratum);
        let mut runs = members
            .chunk_by(|&a, &b| units[a].stratum == units[b].stratum)
            .peekable();
        while let Some(run) = runs.next() {
            for &index in run {
                part_of[index] = Some(parts.len());
            }
            parts.push(ClusterPart {
                stratum: units[run[0]].stratum,
                cases: run.len() as f64,
                weight: run.iter().map(|&index| units[index].weight).sum(),
                ends_cluster: runs.peek().is_none(),
            });
        }
    }
    (part_of, parts)
}
