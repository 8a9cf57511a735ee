//! One candidate's figures on one task.

use indexmap::IndexMap;

use super::confusion::{OTHER, Pair, confusion};
use super::estimator::{Estimator, observed};
use super::gate::Judged;
use super::{control, usage};
use crate::config::Config;
use crate::expr::Scope;
use crate::records::report::{
    CandidateReport, Confusion, FieldReport, LookReport, StratumReport, TaskReport,
};
use crate::records::{INVALID, Request};
use crate::scoring::{NOT_ASKED, Outcome, ParsedAnswer, TaskOutcomes, at_case};
use crate::stats::Observation;
use crate::util::error::Result;

/// A candidate's outcomes beside the reference's.
pub(super) struct Pairing<'a> {
    pub config: &'a Config,
    pub outcomes: &'a TaskOutcomes<'a>,
    pub estimator: &'a Estimator<'a>,
    pub arm: &'a str,
    pub reference: &'a [Outcome],
    pub candidate: &'a [Outcome],
}

impl<'a> Pairing<'a> {
    pub fn new(
        config: &'a Config,
        outcomes: &'a TaskOutcomes<'a>,
        estimator: &'a Estimator<'a>,
        arm: &'a str,
    ) -> Self {
        Self {
            config,
            outcomes,
            estimator,
            arm,
            reference: outcomes.reference(),
            candidate: &outcomes.candidates[arm],
        }
    }
}

impl Pairing<'_> {
    pub fn report(&self, task: &TaskReport, requests: &[Request]) -> Result<CandidateReport> {
        let estimator = self.estimator;
        let gates = self.outcomes.task.gates.iter().map(|gate| self.judge(gate));
        let gates = gates.collect::<Result<Vec<_>>>()?;
        let withheld = self.reasons_to_withhold_go(task, &gates);
        let answers = || self.candidate.iter().flatten();
        let causes = self.candidate.iter().filter_map(|it| it.as_ref().err());
        let failures = tally(causes.filter(|cause| !self.was_spared(cause)));
        let invalid_reasons = tally(answers().filter_map(|answer| answer.invalid.as_ref()));
        let invalid_rate = |reason: &String| {
            let observe = |case| self.holds(case, |answer| answer.invalid.as_ref() == Some(reason));
            (reason.clone(), estimator.rate(observe))
        };
        let confusion = self.decision_confusion();
        let mut report = CandidateReport {
            verdict: super::verdict::of_gates(gates.iter().map(|gate| &gate.report), &withheld),
            withheld,
            failed: failures.values().sum(),
            failures,
            notes: tally(
                answers()
                    .flat_map(|answer| &answer.reply.notes)
                    .map(ToString::to_string),
            ),
            agreement: estimator.rate(|case| self.agrees(case)),
            agreement_among_valid: estimator.rate(|case| match &self.candidate[case] {
                Ok(answer) if !answer.is_valid() => Observation::Outside,
                Err(_) => Observation::Unplaced,
                _ => self.agrees(case),
            }),
            invalid: estimator.rate(|case| self.is_invalid(case)),
            invalid_rates: invalid_reasons.keys().map(invalid_rate).collect(),
            invalid_reasons,
            shares: IndexMap::new(),
            labels: IndexMap::new(),
            kappa: None,
            accuracy: None,
            noise_floor: None,
            confidence: None,
            slices: IndexMap::new(),
            drift: None,
            review: None,
            early_stop: self.look_report(),
            fields: self.fields()?,
            strata: self.strata(&confusion),
            first_stage: self.first_stage(),
            pipeline: self.pipeline(&confusion.labels),
            confusion,
            noise: (task.control.as_ref())
                .and_then(|_| control::noise(self.outcomes, self.candidate)),
            usage: usage::beside(&task.reference_usage, &self.outcomes.cases, self.candidate),
            disagreements: self.costliest_disagreements(&gates, requests),
            gates: gates.iter().map(|gate| gate.report.clone()).collect(),
        };
        if !estimator.stopped_early() {
            self.add_tests(&mut report, &gates)?;
        }
        Ok(report)
    }

    /// The figures that assume a sample size which was fixed beforehand.
    fn add_tests(&self, report: &mut CandidateReport, gates: &[Judged]) -> Result<()> {
        let labels = &report.confusion.labels;
        let task = self.outcomes.task;
        // To a grader, another wording need not be another decision.
        if task.grader.is_none() || task.stratifies_by_decision() {
            report.shares = self.shares(labels);
        }
        report.labels = self.detections(labels);
        report.kappa = self.kappa(&report.agreement);
        report.accuracy = self.accuracy(labels);
        report.noise_floor = self.noise_floor(gates);
        report.confidence = self.audit_confidence(gates);
        report.slices = self.slices()?;
        report.drift = self.drift();
        Ok(())
    }

    /// Whether a case has no answer only because the run stopped early.
    fn was_spared(&self, cause: &str) -> bool {
        cause == NOT_ASKED && self.estimator.stopped_early()
    }

    fn look_report(&self) -> Option<LookReport> {
        let (stop_for, look) = self.estimator.look?;
        let was_asked = |it: &&Outcome| !it.as_ref().is_err_and(|cause| self.was_spared(cause));
        Some(LookReport {
            stop_for,
            look,
            level: self.estimator.level,
            asked: self.candidate.iter().filter(was_asked).count() as u64,
        })
    }

    pub fn agrees(&self, case: usize) -> Observation {
        observed(
            self.candidate[case]
                .as_ref()
                .ok()
                .and_then(|answer| answer.agrees),
        )
    }

    fn is_invalid(&self, case: usize) -> Observation {
        self.holds(case, |answer| !answer.is_valid())
    }

    fn holds(&self, case: usize, test: impl Fn(&ParsedAnswer) -> bool) -> Observation {
        observed(self.candidate[case].as_ref().ok().map(test))
    }

    /// The cases that both sides answered: the index, the reference's answer and the candidate's.
    pub fn both_answered(&self) -> impl Iterator<Item = (usize, &ParsedAnswer, &ParsedAnswer)> {
        let pairs = self.reference.iter().zip(self.candidate).enumerate();
        pairs.filter_map(|(case, (before, after))| {
            Some((case, before.as_ref().ok()?, after.as_ref().ok()?))
        })
    }

    fn decision_confusion(&self) -> Confusion {
        let pairs: Vec<Pair<'_>> = self
            .both_answered()
            .map(|(case, before, after)| Pair {
                reference: &before.decision,
                candidate: &after.decision,
                weight: self.estimator.unit(case).weight,
            })
            .collect();
        confusion(
            &pairs,
            self.outcomes
                .task
                .base
                .answer_rules
                .labels
                .as_deref()
                .unwrap_or_default(),
        )
    }

    fn strata(&self, confusion: &Confusion) -> IndexMap<String, StratumReport> {
        let estimator = self.estimator;
        let labels: indexmap::IndexSet<&str> =
            confusion.labels.iter().map(String::as_str).collect();
        let mut decisions = vec![Vec::new(); estimator.strata.len()];
        for (outcome, stratum) in self.candidate.iter().zip(&estimator.stratum_of) {
            let label = |answer: &ParsedAnswer| {
                labels
                    .get(answer.decision.as_str())
                    .copied()
                    .unwrap_or(OTHER)
            };
            decisions[*stratum].extend(outcome.as_ref().map(label));
        }
        let overall = estimator.measure_rate(|case| self.agrees(case));
        let uncertainty = overall.fit.uncertainty_by_stratum();
        let report = |(index, stratum): (usize, &super::estimator::Stratum<'_>)| {
            let agreement = estimator.within(index, |case| self.agrees(case));
            let report = StratumReport {
                agreement: estimator.estimate(&agreement),
                most_disagreement: 1.0 - agreement.fit.low(estimator.level),
                uncertainty: uncertainty[index],
                invalid: estimator.estimate(&estimator.within(index, |case| self.is_invalid(case))),
                decisions: tally(decisions[index].iter()),
            };
            (stratum.name.to_owned(), report)
        };
        estimator.strata.iter().enumerate().map(report).collect()
    }

    /// The fields that both sides' settings name.
    fn fields(&self) -> Result<IndexMap<String, FieldReport>> {
        let reference = self.config.compare.reference_name();
        let mut names = self.field_names(self.arm);
        let of_reference = self.field_names(reference);
        names.retain(|name| of_reference.contains(name));
        let mut fields = IndexMap::new();
        for name in names {
            let (before, after) = (
                self.values(name, reference, self.reference)?,
                self.values(name, self.arm, self.candidate)?,
            );
            let pair = |case: usize| {
                let (reference, candidate) = (before[case].as_deref()?, after[case].as_deref()?);
                Some(Pair {
                    reference,
                    candidate,
                    weight: self.estimator.unit(case).weight,
                })
            };
            let same =
                |pair: Pair<'_>| pair.reference == pair.candidate && pair.candidate != INVALID;
            let pairs: Vec<Pair<'_>> = (0..before.len()).filter_map(pair).collect();
            let agreement = self.estimator.rate(|case| observed(pair(case).map(same)));
            fields.insert(
                name.clone(),
                FieldReport {
                    agreement,
                    confusion: confusion(&pairs, &[]),
                },
            );
        }
        Ok(fields)
    }

    /// Those that every arm which may write the answer has.
    fn field_names(&self, arm: &str) -> Vec<&String> {
        let readings = self.config.answer_rules_of(self.outcomes.task, arm);
        let names = readings
            .iter()
            .take(1)
            .flat_map(|first| first.fields.keys());
        let is_shared = |name: &&String| readings.iter().all(|it| it.fields.contains_key(*name));
        names.filter(is_shared).collect()
    }

    /// A field's value in each answer that was had.
    fn values(&self, name: &str, arm: &str, answers: &[Outcome]) -> Result<Vec<Option<String>>> {
        let task = self.outcomes.task;
        let field = |answer: &ParsedAnswer| {
            &task
                .settings_for(answer.reply.author(arm))
                .answer_rules
                .fields[name]
        };
        let value = |(outcome, case): (&Outcome, &&crate::records::Case)| match outcome {
            Err(_) => Ok(None),
            Ok(answer) if !answer.is_valid() => Ok(Some(INVALID.to_owned())),
            Ok(answer) => match field(answer).label(&Scope::new(case.row(), answer)) {
                Ok(label) => Ok(Some(label.unwrap_or_else(|| "(none)".to_owned()))),
                Err(error) => Err(at_case(error, case)),
            },
        };
        answers
            .iter()
            .zip(&self.outcomes.cases)
            .map(value)
            .collect()
    }
}

/// How often each text occurs, most frequent first.
fn tally(texts: impl Iterator<Item = impl AsRef<str>>) -> IndexMap<String, u64> {
    let mut counts: IndexMap<String, u64> = IndexMap::new();
    for text in texts {
        *counts.entry(text.as_ref().to_owned()).or_default() += 1;
    }
    counts.sort_by(|a, a_count, b, b_count| b_count.cmp(a_count).then(a.cmp(b)));
    counts
}
