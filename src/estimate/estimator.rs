//! A task's sample design, and weighted estimates over it.

use indexmap::{IndexMap, IndexSet};

use crate::assess::{Outcome, TaskOutcomes};
use crate::config::Config;
use crate::records::Case;
use crate::records::report::{Estimate, StratumSize};
use crate::stats::{Design, Fit, Observation, Reach, Scale, StratumFacts, Unit};

pub(super) struct Estimator<'a> {
    design: Design,
    pub strata: Vec<Stratum<'a>>,
    /// For each case, its stratum's place in `strata`.
    pub stratum_of: Vec<usize>,
    pub level: f64,
    /// Whether the reference's answers are the logged ones, which the strata are built on.
    pub reference_is_logged: bool,
}

pub(super) struct Stratum<'a> {
    pub name: &'a str,
    pub size: StratumSize,
    pub first_case: usize,
    /// The logged decision that every row of it has by construction.
    pub logged_decision: Option<&'a str>,
}

/// A fit with the raw counts behind it.
pub(super) struct Measured {
    pub fit: Fit,
    pub gained: u64,
    pub lost: u64,
    pub cases: u64,
    pub missing: u64,
}

/// A rate's observation: whether something holds, if that is known.
pub(super) fn observed(holds: Option<bool>) -> Observation {
    holds.map_or(Observation::Missing, |holds| {
        Observation::Value(holds.into())
    })
}

impl<'a> Estimator<'a> {
    pub fn new(config: &Config, outcomes: &'a TaskOutcomes<'_>) -> Self {
        let mut estimator = Self::over(
            config,
            outcomes.cases.iter().map(|case| (*case, case.weight)),
        );
        for stratum in &mut estimator.strata {
            let first = outcomes
                .logged
                .get(stratum.first_case)
                .and_then(|logged| logged.as_ref().ok());
            let decision = first.map(|logged| logged.decision.as_str());
            stratum.logged_decision =
                decision.filter(|decision| is_pinned(outcomes, stratum.name, decision));
        }
        // A frozen sample may have been drawn with other settings.
        for (logged, index) in outcomes.logged.iter().zip(&estimator.stratum_of) {
            let decision = logged.as_ref().ok().map(|logged| logged.decision.as_str());
            estimator.strata[*index]
                .logged_decision
                .take_if(|pinned| Some(*pinned) != decision);
        }
        estimator
    }

    /// Over some of a task's cases, with the weights that they have as a sample of their own.
    pub fn over(config: &Config, cases: impl Iterator<Item = (&'a Case, f64)>) -> Self {
        let mut strata: IndexMap<&str, (Stratum<'a>, StratumFacts)> = IndexMap::new();
        let mut clusters = IndexSet::new();
        let mut units = Vec::new();
        for (index, (case, weight)) in cases.enumerate() {
            let entry = strata.entry(&case.stratum);
            let cluster = case
                .cluster
                .as_deref()
                .map(|cluster| clusters.insert_full(cluster).0);
            units.push(Unit {
                stratum: entry.index(),
                weight,
                cluster,
            });
            let (stratum, _) = entry.or_insert_with(|| {
                let size = StratumSize {
                    rows: case.stratum_rows.round() as u64,
                    ..StratumSize::default()
                };
                let max_weight = case.max_weight * weight / case.weight;
                (
                    Stratum {
                        name: &case.stratum,
                        size,
                        first_case: index,
                        logged_decision: None,
                    },
                    StratumFacts {
                        rows: case.stratum_rows,
                        max_weight,
                    },
                )
            });
            stratum.size.sampled += 1;
            stratum.size.population += weight;
        }
        let (strata, facts): (Vec<_>, Vec<_>) = strata.into_values().unzip();
        Self {
            design: Design::new(&units, &facts),
            strata,
            stratum_of: units.iter().map(|unit| unit.stratum).collect(),
            level: config.compare.level,
            reference_is_logged: config.compare.reference.is_none(),
        }
    }

    pub fn sizes(&self) -> IndexMap<String, StratumSize> {
        self.strata
            .iter()
            .map(|stratum| (stratum.name.to_owned(), stratum.size.clone()))
            .collect()
    }

    /// The decision that the reference has throughout a stratum by construction.
    pub fn reference_decision(&self, stratum: usize) -> Option<&str> {
        self.strata[stratum]
            .logged_decision
            .filter(|_| self.reference_is_logged)
    }

    pub fn measure(
        &self,
        scale: Scale,
        observe: impl Fn(usize) -> Observation,
        reach: impl Fn(usize) -> Reach,
    ) -> Measured {
        let observations: Vec<Observation> = (0..self.stratum_of.len()).map(observe).collect();
        let reach: Vec<Reach> = (0..self.strata.len()).map(reach).collect();
        let count = |wanted: Observation| {
            observations.iter().filter(|seen| **seen == wanted).count() as u64
        };
        let (gained, lost) = (count(Observation::Value(1)), count(Observation::Value(-1)));
        Measured {
            fit: self.design.fit(scale, &observations, &reach),
            gained,
            lost,
            cases: gained + lost + count(Observation::Value(0)),
            missing: count(Observation::Missing),
        }
    }

    /// With its two-sided interval.
    pub fn estimate(&self, measured: &Measured) -> Estimate {
        measured.with_bounds(measured.fit.bounds((1.0 + self.level) / 2.0))
    }

    pub fn rate(&self, observe: impl Fn(usize) -> Observation) -> Estimate {
        self.estimate(&self.measure(Scale::Rate, observe, |_| Scale::Rate.anything()))
    }

    pub fn rate_within(&self, stratum: usize, observe: impl Fn(usize) -> Observation) -> Estimate {
        let inside = |case| {
            if self.stratum_of[case] == stratum {
                observe(case)
            } else {
                Observation::Outside
            }
        };
        let reach = |other| {
            if other == stratum {
                Scale::Rate.anything()
            } else {
                Reach::Never
            }
        };
        self.estimate(&self.measure(Scale::Rate, inside, reach))
    }

    /// The share of the traffic on which the reference decides `label`.
    pub fn reference_share(&self, reference: &[Outcome], label: &str) -> Estimate {
        let observe = |case: usize| {
            observed(
                reference[case]
                    .as_ref()
                    .ok()
                    .map(|answer| answer.decision == label),
            )
        };
        let reach = |stratum| match self
            .reference_decision(stratum)
            .map(|pinned| i8::from(pinned == label))
        {
            Some(value) => Reach::Within(value, value),
            None => Scale::Rate.anything(),
        };
        self.estimate(&self.measure(Scale::Rate, observe, reach))
    }
}

impl Measured {
    pub fn with_bounds(&self, (low, high): (f64, f64)) -> Estimate {
        Estimate {
            value: self.fit.value(),
            low,
            high,
            hits: self.gained as i64 - self.lost as i64,
            cases: self.cases,
            missing: self.missing,
            standard_error: self.fit.standard_error(),
        }
    }
}

/// Whether a stratum's definition allows no logged decision but this one.
fn is_pinned(outcomes: &TaskOutcomes<'_>, stratum: &str, decision: &str) -> bool {
    let task = outcomes.task;
    match task.strata.iter().find(|named| named.name == stratum) {
        Some(named) => named
            .when
            .confines(&["logged", "decision"])
            .is_some_and(|values| values == [decision]),
        None => {
            task.stratifies_by_decision()
                && stratum.strip_suffix(" (other)").unwrap_or(stratum) == decision
        }
    }
}
