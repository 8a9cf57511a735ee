//! The figures that every candidate has: agreement, invalid and missing answers, strata and fields.

use indexmap::{IndexMap, IndexSet};

use super::Comparison;
use super::confusion::{OTHER, Pair, confusion};
use crate::records::INVALID;
use crate::records::report::{Confusion, Estimate, FieldReport, GainReport, StratumReport};
use crate::scoring::{Outcome, Score, Symbol, observed};
use crate::stats::Observation;

impl Comparison<'_> {
    pub fn agreement(&self) -> Estimate {
        self.estimator.rate(|case| self.agrees(case))
    }

    pub fn agreement_among_valid(&self) -> Estimate {
        self.estimator.rate(|case| match self.answer(case) {
            Some(answer) if !answer.is_valid() => Observation::Outside,
            Some(_) => self.agrees(case),
            None => Observation::Unplaced,
        })
    }

    pub fn invalid(&self) -> Estimate {
        self.rate_of(|answer| !answer.is_valid())
    }

    pub fn invalid_for(&self, reason: &str) -> Estimate {
        self.rate_of(|answer| {
            answer
                .invalid
                .is_some_and(|it| self.scores.text(it) == reason)
        })
    }

    /// How many answers have each of some texts, most frequent first.
    pub fn count_by(&self, texts: fn(&Score) -> &[Symbol]) -> IndexMap<String, u64> {
        let symbols = self.outcomes_read().flat_map(|it| it.1).flat_map(texts);
        tally(&mut symbols.map(|symbol| self.scores.text(*symbol).to_owned()))
    }

    /// How many cases have no answer, by cause.
    pub fn failures(&self) -> IndexMap<String, u64> {
        let missing = self.outcomes_read().map(|it| it.1);
        tally(&mut missing.filter_map(|outcome| Some(outcome.as_ref().err()?.to_string())))
    }

    /// The outcomes that the run has read. One that may stop early leaves the others out.
    fn outcomes_read(&self) -> impl Iterator<Item = (usize, &Outcome)> {
        self.candidate
            .iter()
            .enumerate()
            .filter(|it| self.reading.includes(it.0))
    }

    pub fn cases_read(&self) -> u64 {
        self.outcomes_read().count() as u64
    }

    pub fn gain_report(&self) -> GainReport {
        let measured = self.estimator.change(|case| self.gain(case));
        GainReport::new(
            self.estimator.estimate(&measured),
            measured.counts.gained,
            measured.counts.lost,
        )
    }

    pub fn confusion(&self) -> Confusion {
        let pairs = self
            .both_answered()
            .map(|(case, before, after)| self.pair(case, before.decision, after.decision));
        let declared = &self.scores.task.base.answer_rules.labels;
        confusion(
            &Vec::from_iter(pairs),
            declared.as_deref().unwrap_or_default(),
        )
    }

    fn pair(&self, case: usize, reference: Symbol, candidate: Symbol) -> Pair<'_> {
        Pair {
            reference: self.scores.text(reference),
            candidate: self.scores.text(candidate),
            weight: self.estimator.unit(case).weight,
        }
    }

    /// A decision that is not among `labels` is counted as [`OTHER`].
    pub fn strata(&self, labels: &[String]) -> IndexMap<String, StratumReport> {
        let estimator = &self.estimator;
        let labels: IndexSet<&str> = labels.iter().map(String::as_str).collect();
        let mut decisions = vec![Vec::new(); estimator.strata.len()];
        for (case, outcome) in self.outcomes_read() {
            let decision = self.scores.decision(outcome);
            decisions[estimator.stratum_of[case]]
                .extend(decision.map(|it| labels.get(it).copied().unwrap_or(OTHER)));
        }
        let uncertainty = estimator
            .measure_rate(|case| self.agrees(case))
            .fit
            .uncertainty_by_stratum();
        let mut reports = IndexMap::new();
        let agreement = estimator.by_stratum(|case| self.agrees(case));
        let invalid = estimator.by_stratum(|case| self.holds(case, |it| !it.is_valid()));
        for (index, stratum) in estimator.strata.iter().enumerate() {
            let (agreement, invalid) = (&agreement[index], &invalid[index]);
            let report = StratumReport {
                agreement: estimator.estimate(agreement),
                most_disagreement: 1.0 - agreement.fit.low(estimator.level),
                uncertainty: uncertainty[index],
                invalid: estimator.estimate(invalid),
                decisions: tally(&mut decisions[index].iter().map(|it| it.to_string())),
            };
            reports.insert(stratum.name.to_owned(), report);
        }
        reports
    }

    /// The fields that every arm which may write either side's answer has.
    pub fn fields(&self) -> IndexMap<String, FieldReport> {
        let sides = [self.arm, self.reference_name];
        let rules = sides
            .map(|arm| self.config.answer_rules_of(self.scores.task, arm))
            .concat();
        let names = rules.iter().take(1).flat_map(|first| first.fields.keys());
        let shared = names.filter(|name| rules.iter().all(|it| it.fields.contains_key(*name)));
        shared
            .map(|name| (name.clone(), self.field(name)))
            .collect()
    }

    fn field(&self, name: &str) -> FieldReport {
        let value = |outcome: &Outcome| {
            let mut fields = outcome.as_ref().ok()?.fields.iter();
            Some(fields.find(|field| self.scores.text(field.0) == name)?.1)
        };
        let pair = |case| {
            Some(self.pair(
                case,
                value(&self.reference[case])?,
                value(&self.candidate[case])?,
            ))
        };
        let is_same =
            |pair: Pair<'_>| pair.reference == pair.candidate && pair.candidate != INVALID;
        FieldReport {
            agreement: self
                .estimator
                .rate(|case| observed(pair(case).map(is_same))),
            confusion: confusion(
                &Vec::from_iter((0..self.candidate.len()).filter_map(pair)),
                &[],
            ),
        }
    }
}

/// How often each text occurs, most frequent first.
fn tally(texts: &mut dyn Iterator<Item = String>) -> IndexMap<String, u64> {
    let mut counts: IndexMap<String, u64> = IndexMap::new();
    texts.for_each(|text| *counts.entry(text).or_default() += 1);
    counts.sort_by(|a, a_count, b, b_count| b_count.cmp(a_count).then(a.cmp(b)));
    counts
}
