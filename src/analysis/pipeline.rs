//! A cascade's or a race's own figures: who answered, what slipped through, what each part took.

use indexmap::IndexMap;

use super::{Comparison, OTHER};
use crate::config::ArmKind;
use crate::records::report::{Estimate, PerRequest, PipelineReport};
use crate::scoring::{Score, observed};
use crate::stats::{Observation, Scale, Support};

impl Comparison<'_> {
    pub fn first_stage(&self) -> Option<Estimate> {
        self.is_cascade()
            .then(|| self.rate_of(Score::is_first_stage))
    }

    pub fn pipeline(&self, labels: &[String]) -> Option<PipelineReport> {
        let arm = self.config.arms.get(self.arm)?;
        let is_race = matches!(arm.kind, ArmKind::Race(_));
        arm.is_pipeline().then(|| PipelineReport {
            from_log: self
                .config
                .is_what_if(arm)
                .then(|| self.rate_of(|it| it.route.from_log)),
            slipped: (self.is_cascade()).then(|| self.estimator.rate(|case| self.slipped(case))),
            missed: self.missed(labels),
            greedy_alone: is_race.then(|| self.rate_of(|it| it.route.greedy_alone)),
            sampled_won: is_race.then(|| self.rate_of(|it| it.route.sampled_won)),
            usage: self.usage_by_arm(),
        })
    }

    fn is_cascade(&self) -> bool {
        let arm = self.config.arms.get(self.arm);
        arm.is_some_and(|arm| arm.is_cascade())
    }

    fn slipped(&self, case: usize) -> Observation {
        observed(
            self.answer(case)
                .and_then(|answer| match answer.is_first_stage() {
                    true => answer.agrees.map(|agrees| !agrees),
                    false => Some(false),
                }),
        )
    }

    fn missed(&self, labels: &[String]) -> IndexMap<String, Estimate> {
        let rules = &self.scores.task.base.answer_rules;
        let has_labels = rules.labels.is_some() || rules.decision.is_some();
        let among = |label: &String| {
            let observe = |case: usize| match &self.reference[case] {
                Ok(reference) if self.scores.text(reference.decision) == label => {
                    self.slipped(case)
                }
                Ok(_) => Observation::Outside,
                Err(_) => Observation::Unplaced,
            };
            let support = |stratum| match self.estimator.reference_decision(stratum) {
                Some(pinned) if pinned != label => Support::Never,
                _ => Scale::Rate.anything(),
            };
            let measured = self.estimator.measure(Scale::Rate, observe, support);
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
                Some((weight, self.answer(case)?))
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
            for step in &answer.route.steps {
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
