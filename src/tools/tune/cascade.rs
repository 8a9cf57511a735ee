//! A cascade's accept rules: sets of decisions, each from a high confidence down to any.

use std::cell::Cell;

use indexmap::IndexSet;

use super::sweep::{Sequence, StoredRun, Sweep, THRESHOLDS};
use super::{calibration, labels};
use crate::config::spelling::quoted;
use crate::config::{Arm, ArmKind};
use crate::expr::{Expr, Row, Scope};
use crate::records::tuning::{Calibration, Pipeline, Setting};
use crate::records::{Hop, LOGGED, Reply, Trace};
use crate::replay::arms::logged_hop;
use crate::scoring::{Missing, Outcome, ParsedAnswer, Score};
use crate::stats::Observation;
use crate::util::error::{Error, Result};

pub struct CascadeSweep<'a> {
    stored: &'a StoredRun<'a>,
    first: &'a str,
    then: &'a str,
    /// An error where the first stage gave no answer.
    forks: Vec<Result<Fork, Missing>>,
    /// How many settings could not be tried for lack of the second stage's answers.
    untried: Cell<usize>,
}

/// The two ways that a case can go.
struct Fork {
    first: ParsedAnswer,
    kept: Score,
    /// None where the second stage was never asked.
    passed_on: Option<Outcome>,
}

impl<'a> CascadeSweep<'a> {
    /// An arm that is no cascade is tried as the first stage before the reference.
    pub fn new(stored: &'a StoredRun<'a>, arm: &'a Arm) -> Result<Self> {
        let (first, then) = match &arm.kind {
            ArmKind::Cascade(cascade) => (cascade.first.as_str(), cascade.then.as_str()),
            _ => (arm.name.as_str(), stored.comparison.reference_name),
        };
        let mut sweep = Self {
            stored,
            first,
            then,
            forks: Vec::new(),
            untried: Cell::new(0),
        };
        for case in stored.cases() {
            let fork = match stored.reply(&arm.name, case) {
                Ok(reply) => Ok(sweep.fork(case, reply)?),
                Err(cause) => Err(cause),
            };
            sweep.forks.push(fork);
        }
        Ok(sweep)
    }

    fn fork(&self, index: usize, mut reply: Reply) -> Result<Fork> {
        let run = &self.stored.comparison;
        let (config, task, case) = (run.config, run.scores.task, run.case(index));
        let hop = |arm: &str, reply| Hop {
            arm: arm.to_owned(),
            reply,
        };
        let (first, then) = match reply.trace.take().map(|trace| *trace) {
            Some(Trace::Cascade { first, then }) => (first, then),
            _ => (hop(self.first, reply), None),
        };
        let then = match then {
            None if self.then == LOGGED => logged_hop(config, task, case)?.map(Ok),
            None => match self.stored.reply(self.then, index) {
                Err(Missing::NotAsked) => None,
                reply => Some(reply.map(|reply| hop(self.then, reply))),
            },
            then => then.map(Ok),
        };
        let score = |then| {
            self.stored
                .score(self.first, index, Reply::of_cascade(first.clone(), then))
        };
        Ok(Fork {
            first: self
                .stored
                .answers
                .reader(case)?
                .parse_stage(self.first, first.reply.clone())?,
            kept: score(None)?,
            passed_on: match then {
                Some(Ok(then)) => Some(Ok(score(Some(then))?)),
                Some(Err(cause)) => Some(Err(cause)),
                None => None,
            },
        })
    }

    /// The first stage's valid answers, each with its case's place.
    fn valid(&self) -> impl Iterator<Item = (usize, &Fork)> {
        let forks = self.forks.iter().enumerate();
        forks.filter_map(|(case, fork)| {
            Some((
                case,
                fork.as_ref().ok().filter(|fork| fork.first.is_valid())?,
            ))
        })
    }

    /// The fixed thresholds, on the scale that the confidence is stated in.
    fn thresholds(&self) -> Vec<f64> {
        let mut stated: Vec<f64> = self
            .valid()
            .filter_map(|(_, fork)| fork.first.confidence)
            .collect();
        stated.sort_by(f64::total_cmp);
        let rounded = |value: f64| (value * 1e3).round() / 1e3;
        let on_scale = |share: f64| match *stated.get(stated.len() / 2)? {
            log_probability if log_probability < 0.0 => Some(share.ln()),
            typical if typical > 10.0 => Some(100.0 * share),
            typical if typical > 1.0 => Some(10.0 * share),
            _ => Some(share),
        };
        THRESHOLDS
            .into_iter()
            .filter_map(on_scale)
            .map(rounded)
            .collect()
    }

    /// For each case, whether the first stage's answer stands.
    fn accepted(&self, accept: Option<&str>) -> Result<Vec<bool>> {
        let accept = accept.map(|text| Expr::compile(text, "tune")).transpose()?;
        let mut accepted = vec![false; self.forks.len()];
        for (case, fork) in self.valid() {
            // No rule that is tried reads the row.
            let scope = Scope::new(
                Row {
                    cells: self.stored.comparison.case(case).cells,
                    ..Row::EMPTY
                },
                &fork.first,
            );
            accepted[case] = accept
                .as_ref()
                .map_or(Ok(true), |accept| accept.holds(&scope))?;
        }
        Ok(accepted)
    }

    /// The rules for one set of decisions, or for all, from the highest threshold to none.
    fn by_confidence(&self, decisions: Option<String>) -> Vec<Option<String>> {
        let guard = match self
            .valid()
            .all(|(_, fork)| fork.first.confidence.is_some())
        {
            true => "",
            false => "confidence is not none and ",
        };
        let prefix = decisions
            .as_ref()
            .map(|rule| format!("{rule} and "))
            .unwrap_or_default();
        let thresholds = self.thresholds().into_iter();
        let rules = thresholds.map(|least| Some(format!("{prefix}{guard}confidence >= {least}")));
        rules.chain([decisions]).collect()
    }

    /// Of rules that accept the same cases the strictest stays, unless the plainest is among them.
    fn sequence(
        &self,
        rules: Vec<Option<String>>,
        held_out: Option<Vec<bool>>,
    ) -> Result<Sequence> {
        let mut distinct: Vec<(Option<String>, Vec<bool>)> = Vec::new();
        let last = rules.len().saturating_sub(1);
        for (place, rule) in rules.into_iter().enumerate() {
            let accepted = self.accepted(rule.as_deref())?;
            match distinct
                .last_mut()
                .filter(|(_, before)| *before == accepted)
            {
                Some((stricter, _)) if place == last => *stricter = rule,
                Some(_) => {}
                None => distinct.push((rule, accepted)),
            }
        }
        let mut settings = Vec::new();
        // A cascade that passes everything on is its second stage at a higher price.
        for (accept, accepted) in distinct
            .into_iter()
            .filter(|(_, accepted)| accepted.contains(&true))
        {
            let is_known = |(fork, kept): (&Result<Fork, Missing>, bool)| {
                kept || !fork.as_ref().is_ok_and(|fork| fork.passed_on.is_none())
            };
            match self.forks.iter().zip(accepted).all(is_known) {
                true => settings.push(Setting::Cascade { accept }),
                false => self.untried.set(self.untried.get() + 1),
            }
        }
        Ok(Sequence { settings, held_out })
    }

    /// Many decisions are put in order on half the cases, and tested on the other half.
    fn by_reliability(&self) -> Result<Sequence> {
        let run = &self.stored.comparison;
        let held_out = labels::held_out(run.config.seed, &run.scores.cases);
        let choosing = self.valid().filter(|(case, _)| !held_out[*case]);
        let seen =
            choosing.filter_map(|(case, fork)| match self.stored.is_good(case, &fork.kept) {
                Observation::Value(right) => Some((
                    fork.first.decision.as_str(),
                    run.case(case).weight,
                    right == 1,
                )),
                _ => None,
            });
        let sets = labels::growing_sets(seen);
        let rules = sets
            .iter()
            .map(|set| Some(labels::condition(set)))
            .collect();
        self.sequence(rules, Some(held_out))
    }

    fn how_to_get_every_answer(&self) -> String {
        format!(
            "`{0}` answered only the cases that were passed on; add `{0}` to `candidates`, or run \
             once with `accept = \"false\"`",
            self.then
        )
    }
}

impl Sweep for CascadeSweep<'_> {
    fn pipeline(&self) -> Pipeline {
        if self.then == LOGGED {
            Pipeline::WhatIf
        } else {
            Pipeline::Cascade
        }
    }

    fn sequences(&self) -> Result<Vec<Sequence>> {
        let seen: IndexSet<&str> = self
            .valid()
            .map(|(_, fork)| fork.first.decision.as_str())
            .collect();
        let mut decisions: Vec<&str> = seen.into_iter().collect();
        decisions.sort_unstable();
        let mut sequences = Vec::new();
        if decisions.len() <= labels::MOST_FOR_EVERY_SET {
            for set in labels::every_set(&decisions)
                .iter()
                .filter(|set| set.len() < decisions.len())
            {
                sequences
                    .push(self.sequence(self.by_confidence(Some(labels::condition(set))), None)?);
            }
        } else if 2 * decisions.len() <= self.valid().count() {
            // Where most answers differ, they are free text and no labels.
            sequences.push(self.by_reliability()?);
        }
        sequences.push(self.sequence(self.by_confidence(None), None)?);
        sequences.retain(|sequence| !sequence.settings.is_empty());
        if sequences.is_empty() && self.untried.get() > 0 {
            return Err(Error::input(self.how_to_get_every_answer()));
        }
        Ok(sequences)
    }

    fn answers(&self, setting: &Setting) -> Result<Vec<Outcome>> {
        let accept = match setting {
            Setting::Cascade { accept } => accept.as_deref(),
            Setting::Race { .. } => None,
        };
        let answer = |(fork, is_kept): (&Result<Fork, Missing>, bool)| match fork {
            Ok(fork) if is_kept => Ok(fork.kept.clone()),
            Ok(fork) => fork.passed_on.clone().unwrap_or(Err(Missing::NotAsked)),
            Err(cause) => Err(cause.clone()),
        };
        Ok(self
            .forks
            .iter()
            .zip(self.accepted(accept)?)
            .map(answer)
            .collect())
    }

    fn definition(&self, setting: &Setting) -> String {
        let accept = match setting {
            Setting::Cascade { accept: Some(rule) } => format!("accept = {}, ", quoted(rule)),
            _ => String::new(),
        };
        let (first, then) = (quoted(self.first), quoted(self.then));
        format!("cascade = {{ first = {first}, {accept}then = {then} }}")
    }

    fn calibration(&self) -> Result<Vec<Calibration>> {
        let scored = |(case, fork): (usize, &Result<Fork, Missing>)| {
            let fork = fork.as_ref().ok()?;
            let confidence = fork.first.confidence.filter(|_| fork.first.is_valid());
            let right = self.stored.is_good(case, &fork.kept);
            Some(
                confidence
                    .map(|confidence| (confidence, right))
                    .into_iter()
                    .collect(),
            )
        };
        let cases: Vec<_> = self.forks.iter().enumerate().map(scored).collect();
        Ok(calibration::table(
            &self.stored.comparison.estimator,
            &self.thresholds(),
            &cases,
        ))
    }

    fn notes(&self) -> Vec<String> {
        match self.untried.get() {
            0 => Vec::new(),
            untried => vec![format!(
                "Stricter rules ({untried}) could not be tried: {}.",
                self.how_to_get_every_answer()
            )],
        }
    }
}
