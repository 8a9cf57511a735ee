//! One candidate's scores on one task, beside its reference's.

use super::Estimator;
use super::reading::Reading;
use crate::config::Config;
use crate::records::Case;
use crate::records::report::{Estimate, GateReport, Quality};
use crate::scoring::{Gain, Missing, Outcome, Score, TaskScores, observed};
use crate::stats::{Observation, Support};

#[derive(Clone)]
pub struct Comparison<'a> {
    pub config: &'a Config,
    pub scores: &'a TaskScores<'a>,
    pub estimator: Estimator<'a>,
    pub arm: &'a str,
    pub reference_name: &'a str,
    pub reference: &'a [Outcome],
    pub candidate: &'a [Outcome],
    pub reading: Reading,
}

/// A gate as it was decided, with the evidence that other figures explain it by.
pub struct GateOutcome {
    pub report: GateReport,
    /// One for each case.
    pub observations: Vec<Observation>,
    /// One for each stratum.
    pub support: Vec<Support>,
}

impl<'a> Comparison<'a> {
    pub fn new(config: &'a Config, scores: &'a TaskScores<'a>, arm: &'a str) -> Self {
        let own = &scores.candidates[arm];
        Self {
            config,
            scores,
            estimator: Estimator::new(scores, own.reference, config.compare.level)
                .excluding(scores.own_rows(config, arm))
                .after_looks(own.earlier_looks),
            arm,
            reference_name: own.reference,
            reference: scores.of_arm(own.reference),
            candidate: &own.outcomes,
            reading: Reading::default(),
        }
    }

    /// With other scores in place of the candidate's own, as `tune` tries them.
    pub fn with_candidate(self, candidate: &'a [Outcome]) -> Self {
        Self { candidate, ..self }
    }

    pub fn at_level(self, level: f64) -> Self {
        Self {
            estimator: self.estimator.at_level(level),
            ..self
        }
    }

    /// Over a random part of each stratum, as a sample of its own.
    pub fn among(self, chosen: &[bool]) -> Self {
        Self {
            estimator: self.estimator.subset(chosen),
            ..self
        }
    }

    /// Whether the candidate has been asked about a case, and its reference too.
    pub fn is_asked(&self, case: usize) -> bool {
        [self.candidate, self.reference]
            .iter()
            .all(|it| !matches!(it[case], Err(Missing::NotAsked)))
    }

    /// Whether the candidate's answer is better (1), worse (-1) or as good. A review label has its say here.
    pub fn gain(&self, case: usize) -> Observation {
        let of = |answer: &Score| {
            let label = answer
                .label_key
                .and_then(|key| self.scores.candidates[self.arm].labels.get(&key));
            let is_distrusted = matches!(answer.gain, Gain::ByJudge(_))
                && self.scores.candidates[self.arm]
                    .judge
                    .is_some_and(|it| it.is_harsh);
            label
                .copied()
                .or(answer.gain.value().filter(|_| !is_distrusted))
        };
        self.answer(case)
            .and_then(of)
            .map_or(Observation::Missing, Observation::Value)
    }

    /// Whether only a label could tell a case's gain.
    pub fn needs_a_label(&self, case: usize) -> bool {
        self.gain(case) == Observation::Missing
            && self.answer(case).is_some_and(|it| it.label_key.is_some())
    }

    pub fn case(&self, index: usize) -> &'a Case {
        self.scores.cases[index]
    }

    /// The candidate's score, where it answered.
    pub fn answer(&self, case: usize) -> Option<&'a Score> {
        self.candidate[case].as_ref().ok()
    }

    /// The cases that both sides answered, with the reference's score and the candidate's.
    pub fn both_answered(&self) -> impl Iterator<Item = (usize, &'a Score, &'a Score)> {
        let pairs = self.reference.iter().zip(self.candidate).enumerate();
        let pairs = pairs
            .filter(|(case, _)| !self.estimator.is_excluded(*case) && self.reading.includes(*case));
        pairs.filter_map(|(case, (before, after))| {
            Some((case, before.as_ref().ok()?, after.as_ref().ok()?))
        })
    }

    /// Whether a rerun gave the reference's answer again, if that is known.
    pub fn reproduced(&self, case: usize) -> Option<bool> {
        self.scores.reproduced(self.reference_name, case)
    }

    pub fn agrees(&self, case: usize) -> Observation {
        observed(self.answer(case).and_then(|answer| answer.agrees))
    }

    pub fn holds(&self, case: usize, test: impl Fn(&Score) -> bool) -> Observation {
        observed(self.answer(case).map(test))
    }

    /// The share of the traffic whose answer passes a test.
    pub fn rate_of(&self, test: impl Fn(&Score) -> bool) -> Estimate {
        self.estimator.rate(|case| self.holds(case, &test))
    }

    /// Accuracy where any truth is known, since agreement would then punish a better answer.
    pub fn quality_measure(&self) -> Quality {
        match (0..self.candidate.len()).any(|case| self.scores.can_be_correct(case)) {
            true => Quality::Accuracy,
            false => Quality::Agreement,
        }
    }

    /// Whether an answer to a case is correct, or agrees, as `measure` says.
    pub fn is_good(&self, measure: Quality, case: usize, answer: Option<&Score>) -> Observation {
        match measure {
            Quality::Agreement => observed(answer.and_then(|answer| answer.agrees)),
            Quality::Accuracy if self.scores.can_be_correct(case) => {
                observed(answer.and_then(|answer| answer.correct))
            }
            Quality::Accuracy => Observation::Outside,
        }
    }

    pub fn quality(&self, measure: Quality) -> Estimate {
        self.estimator
            .rate(|case| self.is_good(measure, case, self.answer(case)))
    }
}
