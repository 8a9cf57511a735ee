//! A task's sample design, and weighted estimates over it.

use indexmap::{IndexMap, IndexSet};

use crate::config::Task;
use crate::records::report::{AccuracyTest, Estimate, StratumSize};
use crate::records::{Case, LOGGED, decision_of_stratum};
use crate::scoring::{TaskScores, observed};
use crate::stats::{
    Design, Fit, Observation, Scale, StratumFacts, Support, Unit, error_share, mcnemar_p,
};
use crate::util::text::may_be_abridged;

#[derive(Clone)]
pub struct Estimator<'a> {
    pub design: Design,
    pub strata: Vec<Stratum<'a>>,
    /// For each case, its stratum's place in `strata`.
    pub stratum_of: Vec<usize>,
    /// The level of its intervals.
    pub level: f64,
    /// The part of the error that the gates may spend, after earlier looks at the same log.
    error_share: f64,
    /// Whether it is over the cases that a run read before it stopped, and not over the whole sample.
    pub is_partial: bool,
    /// Whether the reference's answers are the logged ones, which the strata are built on.
    pub reference_is_logged: bool,
    /// The cases that are outside all its estimates, if there are any.
    excluded: Vec<bool>,
}

#[derive(Clone)]
pub struct Stratum<'a> {
    pub name: &'a str,
    pub size: StratumSize,
    pub first_case: usize,
    /// The logged decision that every row of it has by construction.
    pub logged_decision: Option<&'a str>,
}

/// A fit with the raw counts behind it.
pub struct Measured {
    pub fit: Fit,
    pub counts: Counts,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// How many cases have the value 1, and how many -1.
    pub gained: u64,
    pub lost: u64,
    pub answered: u64,
    pub missing: u64,
}

impl Counts {
    pub fn of(observations: &[Observation]) -> Self {
        let mut counts = Self::default();
        for observation in observations {
            match *observation {
                Observation::Outside => {}
                Observation::Missing | Observation::Unplaced => counts.missing += 1,
                Observation::Value(value) => {
                    counts.answered += 1;
                    counts.gained += u64::from(value > 0);
                    counts.lost += u64::from(value < 0);
                }
            }
        }
        counts
    }
}

impl<'a> Estimator<'a> {
    /// Over a task's cases, for answers that are held against `reference`.
    pub fn new(scores: &'a TaskScores<'_>, reference: &str, level: f64) -> Self {
        let mut estimator = Self::over(scores.cases.iter().map(|case| (*case, case.weight)), level);
        estimator.reference_is_logged = reference == LOGGED;
        for stratum in &mut estimator.strata {
            let first = scores.logged().get(stratum.first_case);
            let decision = first.and_then(|logged| scores.decision(logged));
            stratum.logged_decision = decision
                .filter(|it| !may_be_abridged(it) && is_pinned(scores.task, stratum.name, it));
        }
        // A frozen sample may have been drawn with other settings.
        for (logged, index) in scores.logged().iter().zip(&estimator.stratum_of) {
            let pinned = &mut estimator.strata[*index].logged_decision;
            pinned.take_if(|pinned| Some(*pinned) != scores.decision(logged));
        }
        estimator
    }

    /// Over any cases, each with the weight that it has among them.
    pub fn over(cases: impl Iterator<Item = (&'a Case, f64)>, level: f64) -> Self {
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
            let (stratum, facts) = entry.or_insert_with(|| {
                let size = StratumSize {
                    rows: case.stratum_rows.round() as u64,
                    ..StratumSize::default()
                };
                (
                    Stratum {
                        name: &case.stratum,
                        size,
                        first_case: index,
                        logged_decision: None,
                    },
                    StratumFacts {
                        rows: case.stratum_rows,
                        max_weight: 0.0,
                    },
                )
            });
            if weight > 0.0 {
                let scale = if case.is_weighted() {
                    weight / case.weight
                } else {
                    weight / case.max_weight
                };
                facts.max_weight = facts.max_weight.max(case.max_weight * scale);
                stratum.size.sampled += 1;
            }
            stratum.size.population += weight;
        }
        let (strata, facts): (Vec<_>, Vec<_>) = strata.into_values().unzip();
        Self {
            design: Design::new(&units, &facts),
            strata,
            stratum_of: units.iter().map(|unit| unit.stratum).collect(),
            level,
            is_partial: false,
            reference_is_logged: false,
            excluded: Vec::new(),
            error_share: 1.0,
        }
    }

    /// Over the first cases of each stratum, as a sample of their own.
    pub fn subset(&self, chosen: &[bool]) -> Self {
        Self {
            design: self.design.subset(chosen),
            ..self.clone()
        }
    }

    /// Over the traffic that these cases do not stand for.
    pub fn excluding(self, cases: Option<Vec<bool>>) -> Self {
        Self {
            excluded: cases.unwrap_or_default(),
            ..self
        }
    }

    pub fn is_excluded(&self, case: usize) -> bool {
        self.excluded.get(case) == Some(&true)
    }

    /// Each look after a miss gets half the error of the one before.
    pub fn after_looks(self, looks: usize) -> Self {
        Self {
            error_share: error_share(looks),
            ..self
        }
    }

    pub fn at_level(self, level: f64) -> Self {
        Self { level, ..self }
    }

    /// The one-sided level of its gates.
    pub fn gate_level(&self) -> f64 {
        self.level + (1.0 - self.level) * (1.0 - self.error_share)
    }

    /// Over the start of the whole traffic's queue, whose cases all weigh the same.
    pub fn over_queue(&self, chosen: &[bool]) -> Self {
        Self {
            design: self.design.unstratified(chosen),
            is_partial: true,
            ..self.clone()
        }
    }

    /// The one-sided level of each end of an interval.
    pub fn level_per_end(&self) -> f64 {
        (1.0 + self.level) / 2.0
    }

    pub fn unit(&self, case: usize) -> Unit {
        let unit = self.design.units()[case];
        Unit {
            weight: if self.is_excluded(case) {
                0.0
            } else {
                unit.weight
            },
            ..unit
        }
    }

    /// The cases that take part in its estimates.
    pub fn cases(&self) -> impl Iterator<Item = usize> {
        (0..self.stratum_of.len()).filter(|case| self.unit(*case).weight > 0.0)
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
        support: impl Fn(usize) -> Support,
    ) -> Measured {
        self.fit(scale, &observe, &support)
    }

    /// This is not generic, so that it is compiled once for all the figures.
    fn fit(
        &self,
        scale: Scale,
        observe: &dyn Fn(usize) -> Observation,
        support: &dyn Fn(usize) -> Support,
    ) -> Measured {
        let observe = |case| match self.unit(case).weight > 0.0 {
            true => observe(case),
            false => Observation::Outside,
        };
        let observations = Vec::from_iter((0..self.stratum_of.len()).map(observe));
        let support: Vec<Support> = (0..self.strata.len()).map(support).collect();
        Measured {
            fit: self.design.fit(scale, &observations, &support),
            counts: Counts::of(&observations),
        }
    }

    /// With its two-sided interval.
    pub fn estimate(&self, measured: &Measured) -> Estimate {
        measured.with_bounds(measured.fit.bounds(self.level_per_end()))
    }

    pub fn rate(&self, observe: impl Fn(usize) -> Observation) -> Estimate {
        self.estimate(&self.measure_rate(observe))
    }

    /// A rate that may be anything in any stratum.
    pub fn measure_rate(&self, observe: impl Fn(usize) -> Observation) -> Measured {
        self.measure(Scale::Rate, observe, |_| Scale::Rate.anything())
    }

    /// A paired change, which may go either way in any stratum.
    pub fn change(&self, observe: impl Fn(usize) -> Observation) -> Measured {
        self.measure(Scale::Change, observe, |_| Scale::Change.anything())
    }

    /// A rate in each stratum by itself.
    pub fn by_stratum(&self, observe: impl Fn(usize) -> Observation) -> Vec<Measured> {
        let mut members = vec![Vec::new(); self.strata.len()];
        self.stratum_of
            .iter()
            .enumerate()
            .for_each(|(case, stratum)| members[*stratum].push(case));
        let measure = |(stratum, cases): (usize, Vec<usize>)| {
            let seen = Vec::from_iter(cases.iter().map(|it| {
                if self.unit(*it).weight > 0.0 {
                    observe(*it)
                } else {
                    Observation::Outside
                }
            }));
            Measured {
                fit: self.design.of_stratum(stratum, &cases).fit(
                    Scale::Rate,
                    &seen,
                    &[Scale::Rate.anything()],
                ),
                counts: Counts::of(&seen),
            }
        };
        members.into_iter().enumerate().map(measure).collect()
    }

    /// The share of the traffic on which the reference decides `label`.
    pub fn reference_share(
        &self,
        scores: &TaskScores<'_>,
        reference: &str,
        label: &str,
    ) -> Estimate {
        let reference = scores.of_arm(reference);
        let observe =
            |case: usize| observed(scores.decision(&reference[case]).map(|it| it == label));
        let support = |stratum| match self
            .reference_decision(stratum)
            .map(|pinned| i8::from(pinned == label))
        {
            Some(value) => Support::Within(value, value),
            None => Scale::Rate.anything(),
        };
        self.estimate(&self.measure(Scale::Rate, observe, support))
    }
}

impl Measured {
    /// McNemar's test of a change, exact on the drawn cases and weighted.
    pub fn test(&self) -> AccuracyTest {
        let Counts { gained, lost, .. } = self.counts;
        AccuracyTest {
            fixed: gained,
            broke: lost,
            p: mcnemar_p(gained, lost),
            weighted_p: self.fit.weighted_p(),
        }
    }

    pub fn with_bounds(&self, (low, high): (f64, f64)) -> Estimate {
        Estimate {
            value: self.fit.value(),
            low,
            high,
            hits: self.counts.gained as i64 - self.counts.lost as i64,
            cases: self.counts.answered,
            missing: self.counts.missing,
            standard_error: self.fit.standard_error(),
        }
    }
}

/// Whether a stratum's definition allows no logged decision but this one.
fn is_pinned(task: &Task, stratum: &str, decision: &str) -> bool {
    match task.strata.iter().find(|named| named.name == stratum) {
        Some(named) => named
            .when
            .confines(&["logged", "decision"])
            .is_some_and(|values| values == [decision]),
        None => task.stratifies_by_decision() && decision_of_stratum(stratum) == decision,
    }
}
