//! A scan statistic: which of many fixed sets of cases hold more faults than their strata explain.
//!
//! A set's score is `O·ln(O/X) - (O - X)`, for `O` faults where `X` are expected. It is held against the
//! greatest score of any set after each shuffle of the faults within strata, which corrects for the search.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

/// A set is flagged if at most `BEATEN_BY` shuffles reach its score, which is a test at 5%.
const SHUFFLES: usize = 199;
const BEATEN_BY: usize = 9;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CaseSet(Vec<u64>);

impl CaseSet {
    pub fn of(flags: impl IntoIterator<Item = bool>) -> Self {
        let mut words = Vec::new();
        for (case, is_in) in flags.into_iter().enumerate() {
            words.resize(case / 64 + 1, 0);
            words[case / 64] |= u64::from(is_in) << (case % 64);
        }
        Self(words)
    }

    pub fn empty(cases: usize) -> Self {
        Self(vec![0; cases.div_ceil(64)])
    }

    pub fn insert(&mut self, case: usize) {
        self.0[case / 64] |= 1 << (case % 64);
    }

    pub fn contains(&self, case: usize) -> bool {
        self.0[case / 64] >> (case % 64) & 1 == 1
    }

    pub fn count(&self) -> usize {
        self.shared_with(self)
    }

    pub fn shared_with(&self, other: &Self) -> usize {
        self.0
            .iter()
            .zip(&other.0)
            .map(|(own, theirs)| (own & theirs).count_ones() as usize)
            .sum()
    }

    pub fn members(&self) -> impl Iterator<Item = usize> {
        let bits = |word: u64| {
            std::iter::successors(Some(word), |it| Some(it & it.wrapping_sub(1)))
                .take_while(|it| *it != 0)
        };
        self.0.iter().enumerate().flat_map(move |(at, word)| {
            bits(*word).map(move |it| 64 * at + it.trailing_zeros() as usize)
        })
    }
}

pub struct Scan {
    /// The cases that take part, by stratum.
    strata: Vec<Vec<usize>>,
    faults: Vec<bool>,
}

impl Scan {
    /// Takes each case's stratum, and whether it is a fault.
    pub fn new(cases: impl Iterator<Item = (usize, bool)>) -> Self {
        let (mut strata, mut faults) = (Vec::new(), Vec::new());
        for (stratum, is_fault) in cases {
            strata.resize(strata.len().max(stratum + 1), Vec::new());
            strata[stratum].push(faults.len());
            faults.push(is_fault);
        }
        Self { strata, faults }
    }

    /// Leaves these cases out from now on.
    pub fn remove(&mut self, set: &CaseSet) {
        self.strata
            .iter_mut()
            .for_each(|cases| cases.retain(|it| !set.contains(*it)));
        set.members().for_each(|case| self.faults[case] = false);
    }

    pub fn scores(&self, sets: &[&CaseSet]) -> Vec<f64> {
        let faults = CaseSet::of(self.faults.iter().copied());
        sets.iter()
            .zip(self.expected(sets))
            .map(|(set, expected)| score(set, &faults, expected))
            .collect()
    }

    /// The score that a set must pass to be flagged.
    pub fn bar(&self, sets: &[&CaseSet], seed: u64) -> f64 {
        let (expected, mut strata, random) = (
            self.expected(sets),
            self.strata.clone(),
            &mut ChaCha8Rng::seed_from_u64(seed),
        );
        let counts = Vec::from_iter(strata.iter().map(|it| self.faults_among(it)));
        let mut greatest = Vec::from_iter((0..SHUFFLES).map(|_| {
            let mut faults = CaseSet::empty(self.faults.len());
            for (cases, count) in strata.iter_mut().zip(&counts) {
                cases
                    .partial_shuffle(random, *count)
                    .0
                    .iter()
                    .for_each(|case| faults.insert(*case));
            }
            sets.iter()
                .zip(&expected)
                .map(|(set, expected)| score(set, &faults, *expected))
                .fold(0.0, f64::max)
        }));
        greatest.sort_by(|one, other| other.total_cmp(one));
        greatest[BEATEN_BY] + 1e-9
    }

    fn faults_among(&self, cases: &[usize]) -> usize {
        cases.iter().filter(|it| self.faults[**it]).count()
    }

    fn expected(&self, sets: &[&CaseSet]) -> Vec<f64> {
        let mut chances = vec![0.0; self.faults.len()];
        for cases in &self.strata {
            let rate = self.faults_among(cases) as f64 / cases.len() as f64;
            cases.iter().for_each(|case| chances[*case] = rate);
        }
        sets.iter()
            .map(|set| set.members().map(|case| chances[case]).sum())
            .collect()
    }
}

fn score(set: &CaseSet, faults: &CaseSet, expected: f64) -> f64 {
    match set.shared_with(faults) as f64 {
        observed if observed > expected => {
            observed * (observed / expected).ln() - (observed - expected)
        }
        _ => 0.0,
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn a_set_is_scored_against_its_strata() {
        let scan = Scan::new((0..200).map(|case| (case / 100, !(20..150).contains(&case))));
        let [tight, stratum] = [20, 100].map(|end| CaseSet::of((0..200).map(|case| case < end)));
        let scores = scan.scores(&[&tight, &stratum]);
        assert!((scores[0] - (20.0 * 5f64.ln() - 16.0)).abs() < 1e-9 && scores[1] < 1e-9);
    }

    #[test]
    fn chance_alone_flags_a_set_one_time_in_twenty_at_most() {
        let flags = (0..200).filter(|seed| {
            let random = &mut ChaCha8Rng::seed_from_u64(*seed);
            let sets = Vec::from_iter(
                (0..12).map(|_| CaseSet::of((0..120).map(|_| random.random_bool(0.2)))),
            );
            let scan = Scan::new(
                (0..120).map(|case| (case % 2, random.random_bool([0.1, 0.5][case % 2]))),
            );
            let (sets, bar) = (
                Vec::from_iter(&sets),
                scan.bar(&Vec::from_iter(&sets), 1000 + seed),
            );
            scan.scores(&sets).iter().any(|it| *it > bar)
        });
        // 16 is the 97.5th percentile of a binomial count of 200 at 5%.
        assert!((1..=16).contains(&flags.count()));
    }
}
