//! How often a model differs from itself, and the limit on `excess` that this allows.

use indexmap::IndexMap;

use crate::analysis::Estimator;
use crate::config::Config;
use crate::project::Workspace;
use crate::records::{Case, Request};
use crate::replay::{self, Replay};
use crate::scoring::{TaskAnswers, TaskScores, observed};
use crate::stats::Observation;
use crate::util::error::Result;

/// A harmless change passes where the limit is this many standard errors: 1.645 for the gate's bound,
/// and the rest for about 199 changes in 200.
const ERRORS: f64 = 4.2;
/// Any rewording moves a few answers, even of a model without noise.
const LEAST_LIMIT: f64 = 0.02;
/// Past this, the cases are too few for a limit to mean anything.
const GREATEST_LIMIT: f64 = 0.25;

pub struct Noise {
    /// Of the traffic: where a rerun differs, and where that cannot be told.
    pub share: f64,
    pub unknown: f64,
    /// Where the first answer is not the log's.
    pub unlike_the_log: f64,
    /// The standard error of a harmless change's `excess`, and its upper bound if no case differs.
    error: f64,
    bound_on_none: f64,
    /// How many cases have each decision.
    pub cases: IndexMap<String, u64>,
    pub tokens: u64,
}

impl Noise {
    /// Asks `config`'s reference twice about each case.
    pub fn measure(
        config: &Config,
        cases: &[Case],
        requests: &[Request],
        workspace: &Workspace,
    ) -> Result<IndexMap<String, Self>> {
        let options = replay::Options {
            cache: workspace.cache(),
            only: Vec::from_iter(config.compare.reference.clone()),
            ..Default::default()
        };
        let mut replay = Replay::new(config, &options, Vec::new())?;
        replay.run(cases, requests)?;
        let mut all = IndexMap::new();
        for answers in TaskAnswers::of_all(config, (cases, requests, replay.answers())) {
            let scores = answers?.score()?;
            all.insert(
                scores.task.name.clone(),
                Self::of(&scores, config.compare.level),
            );
        }
        replay.remember_noise(
            config.compare.reference_name(),
            all.values().map(|it| it.share).fold(0.0, f64::max),
        )?;
        replay.finish(true).map(|_| all)
    }

    fn of(scores: &TaskScores<'_>, level: f64) -> Self {
        let estimator = Estimator::new(scores, scores.baseline, level);
        let share = |test: &dyn Fn(usize) -> Option<bool>| {
            estimator
                .rate(|case| observed(test(case)))
                .value
                .unwrap_or(0.0)
        };
        let same = |case| scores.reproduced(scores.baseline, case);
        let noise = share(&|case| Some(!same(case)?));
        let squares: f64 = scores
            .cases
            .iter()
            .map(|it| (it.weight / scores.population()).powi(2))
            .sum();
        let first = scores.of_arm(scores.baseline);
        let mut cases = IndexMap::new();
        first
            .iter()
            .filter_map(|it| scores.decision(it))
            .for_each(|it| *cases.entry(it.to_owned()).or_default() += 1);
        let tokens = first
            .iter()
            .flatten()
            .flat_map(|it| [it.usage.prompt_tokens, it.usage.completion_tokens]);
        Self {
            share: noise,
            unknown: share(&|case| Some(same(case).is_none())),
            unlike_the_log: share(&|case| {
                Some(!scores.logged().get(case)?.as_ref().ok()?.reproduces?)
            }),
            // Exactly one of two further answers differs about as often as one rerun does.
            error: (noise * squares).sqrt(),
            bound_on_none: estimator.change(|_| Observation::Value(0)).fit.high(level),
            cases,
            tokens: tokens.flatten().sum(),
        }
    }

    /// To half a point. None where the cases are too few.
    pub fn limit(&self) -> Option<f64> {
        let limit = (ERRORS * self.error + self.bound_on_none).max(LEAST_LIMIT);
        (limit <= GREATEST_LIMIT).then(|| (200.0 * limit).ceil() / 200.0)
    }
}
