//! How a task's cases were drawn: all that an interval needs apart from the answers.

use std::collections::BTreeMap;

/// A stratum with fewer clusters than this earns no precision from being a stratum.
const FEW_CLUSTERS: f64 = 20.0;

/// A drawn case.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unit {
    /// Index into the strata.
    pub stratum: usize,
    /// Requests that the case stands for; positive.
    pub weight: f64,
    /// Cases that share a number are not independent. A cluster may span strata.
    pub cluster: Option<usize>,
}

/// What the log says about a stratum, apart from its drawn cases.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StratumFacts {
    /// Logged rows.
    pub rows: f64,
    /// The greatest weight that any of those rows would have had.
    pub max_weight: f64,
}

/// The drawn cases of a task, ready for any number of [`Design::fit`] calls.
#[derive(Debug, Clone)]
pub struct Design {
    pub(super) units: Vec<Placed>,
    pub(super) strata: Vec<Stratum>,
    /// The parts of every cluster of two or more cases, cluster by cluster.
    pub(super) parts: Vec<Part>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Placed {
    pub stratum: usize,
    pub weight: f64,
    /// Index into the parts, unless the case is a cluster by itself.
    pub part: Option<usize>,
}

/// The cases that one cluster has in one stratum.
#[derive(Debug, Clone, Copy)]
pub(super) struct Part {
    pub stratum: usize,
    pub cases: f64,
    pub weight: f64,
    pub ends_cluster: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Stratum {
    pub rows: f64,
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
    /// The weight and the cases of the heaviest cluster, which the phantom copies.
    pub heaviest: (f64, f64),
    squared_cluster_sizes: f64,
}

impl Design {
    pub fn new(units: &[Unit], strata: &[StratumFacts]) -> Self {
        let (placed, parts) = place(units);
        let mut summaries = vec![Stratum::default(); strata.len()];
        for unit in placed.iter().filter(|unit| unit.part.is_none()) {
            summaries[unit.stratum].add_cluster(unit.weight, 1.0);
        }
        for part in &parts {
            summaries[part.stratum].add_cluster(part.weight, part.cases);
        }
        for (summary, facts) in summaries.iter_mut().zip(strata) {
            summary.finish(*facts);
        }
        Self {
            units: placed,
            strata: summaries,
            parts,
        }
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
fn place(units: &[Unit]) -> (Vec<Placed>, Vec<Part>) {
    let mut placed = Vec::with_capacity(units.len());
    let mut clusters: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, unit) in units.iter().enumerate() {
        placed.push(Placed {
            stratum: unit.stratum,
            weight: unit.weight,
            part: None,
        });
        if let Some(cluster) = unit.cluster {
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
                placed[index].part = Some(parts.len());
            }
            parts.push(Part {
                stratum: units[run[0]].stratum,
                cases: run.len() as f64,
                weight: run.iter().map(|&index| units[index].weight).sum(),
                ends_cluster: runs.peek().is_none(),
            });
        }
    }
    (placed, parts)
}
