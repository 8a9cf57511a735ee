//! A cascade's or a race's own figures: who answered, what slipped through, what each part took.

use indexmap::IndexMap;

use super::Pairing;
use super::confusion::OTHER;
use super::estimator::observed;
use crate::config::ArmKind;
use crate::records::report::{Estimate, PerRequest, PipelineReport, TaskReport, Verdict};
use crate::records::{GREEDY, LOGGED, Race, Stage, Trace};
use crate::scoring::ParsedAnswer;
use crate::stats::{Observation, Reach, Scale};

impl Pairing<'_> {
    pub(super) fn first_stage(&self) -> Option<Estimate> {
        self.is_cascade().then(|| self.rate_of(is_kept))
    }

    pub(super) fn pipeline(&self, labels: &[String]) -> Option<PipelineReport> {
        let arm = self.config.arms.get(self.arm)?;
        let is_race = matches!(arm.kind, ArmKind::Race(_));
        let of_race = |holds: fn(&Race) -> bool| {
            is_race.then(|| self.rate_of(|answer| race_of(answer).is_some_and(holds)))
        };
        let is_logged = |answer: &ParsedAnswer| answer.reply.author(self.arm) == LOGGED;
        arm.is_pipeline().then(|| PipelineReport {
            from_log: self.config.is_what_if(arm).then(|| self.rate_of(is_logged)),
            slipped: (self.is_cascade()).then(|| self.estimator.rate(|case| self.slipped(case))),
            missed: self.missed(labels),
            greedy_alone: of_race(|race| {
                let winner = race.winner();
                winner.is_some_and(|path| path.number == GREEDY && race.rule.stops_at(path))
            }),
            sampled_won: of_race(|race| race.winner().is_some_and(|path| path.number != GREEDY)),
            usage: self.usage_by_arm(),
        })
    }

    fn is_cascade(&self) -> bool {
        let arm = self.config.arms.get(self.arm);
        arm.is_some_and(|arm| arm.is_cascade())
    }

    fn rate_of(&self, holds: impl Fn(&ParsedAnswer) -> bool) -> Estimate {
        let observe = |case: usize| observed(self.candidate[case].as_ref().ok().map(&holds));
        self.estimator.rate(observe)
    }

    fn slipped(&self, case: usize) -> Observation {
        let answer = self.candidate[case].as_ref().ok();
        observed(answer.and_then(|answer| match is_kept(answer) {
            true => answer.agrees.map(|agrees| !agrees),
            false => Some(false),
        }))
    }

    fn missed(&self, labels: &[String]) -> IndexMap<String, Estimate> {
        let reading = &self.outcomes.task.base.answer_rules;
        let has_labels = reading.labels.is_some() || reading.decision.is_some();
        let among = |label: &String| {
            let observe = |case: usize| match &self.reference[case] {
                Ok(reference) if reference.decision == *label => self.slipped(case),
                Ok(_) => Observation::Outside,
                Err(_) => Observation::Unplaced,
            };
            let reach = |stratum| match self.estimator.reference_decision(stratum) {
                Some(pinned) if pinned != label => Reach::Never,
                _ => Scale::Rate.anything(),
            };
            let measured = self.estimator.measure(Scale::Rate, observe, reach);
            let missed = self.estimator.estimate(&measured);
            (missed.cases > 0).then(|| (label.clone(), missed))
        };
        let shown = |label: &&String| self.is_cascade() && has_labels && *label != OTHER;
        labels.iter().filter(shown).filter_map(among).collect()
    }

    fn usage_by_arm(&self) -> IndexMap<String, PerRequest> {
        let answered = || {
            let cases = self.estimator.cases();
            cases.filter_map(|case| {
                let weight = self.estimator.unit(case).weight;
                Some((weight, self.candidate[case].as_ref().ok()?))
            })
        };
        let total: f64 = answered().map(|(weight, _)| weight).sum();
        let mut arms: IndexMap<String, PerRequest> = IndexMap::new();
        for (weight, answer) in answered() {
            let share = weight / total;
            let add = |mean: &mut Option<f64>, value: Option<f64>| {
                if let Some(value) = value {
                    *mean.get_or_insert(0.0) += share * value;
                }
            };
            for step in &answer.reply.steps {
                let (mean, usage) = (arms.entry(step.arm.clone()).or_default(), &step.usage);
                mean.calls += share;
                add(&mut mean.seconds, usage.latency);
                add(
                    &mut mean.prompt_tokens,
                    usage.prompt_tokens.map(|n| n as f64),
                );
                add(
                    &mut mean.completion_tokens,
                    usage.completion_tokens.map(|n| n as f64),
                );
                add(&mut mean.cost, usage.cost);
            }
        }
        arms
    }
}

fn is_kept(answer: &ParsedAnswer) -> bool {
    answer.reply.stage == Some(Stage::First)
}

fn race_of(answer: &ParsedAnswer) -> Option<&Race> {
    match answer.reply.trace.as_deref()? {
        Trace::Race(race) => Some(race),
        Trace::Cascade { .. } => None,
    }
}

/// A what-if that gives the logged answer throughout passes any gate, and has shown nothing.
pub(super) fn withhold_go_from_idle_what_ifs(tasks: &mut IndexMap<String, TaskReport>) {
    let mut is_idle: IndexMap<String, bool> = IndexMap::new();
    for (arm, candidate) in tasks.values().flat_map(|task| &task.candidates) {
        let from_log = candidate.pipeline.as_ref().and_then(|it| it.from_log);
        *is_idle.entry(arm.clone()).or_insert(true) &=
            from_log.is_some_and(|share| share.hits as u64 == share.cases);
    }
    let candidates = tasks.values_mut().flat_map(|task| &mut task.candidates);
    for (_, candidate) in candidates.filter(|(arm, _)| is_idle[*arm]) {
        let reason = "the what-if passed every answer on, so production was compared with itself";
        candidate.withheld.push(reason.to_owned());
        if candidate.verdict == Verdict::Go {
            candidate.verdict = Verdict::Inconclusive;
        }
    }
}
