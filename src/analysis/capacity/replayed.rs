//! A task's replayed cases, beside what production's model made of the same requests.

use super::history::History;
use super::quantile_bounds::TaskSample;
use super::request::{Columns, Tokens};
use super::service_time::Baseline;
use super::speed;
use crate::analysis::Estimator;
use crate::config::{Capacity, Config};
use crate::expr::Scope;
use crate::records::Usage;
use crate::scoring::{Outcome, Score, TaskScores, at_case};
use crate::util::error::Result;

/// The log's requests are ranked by size against this many of them.
const LOGGED_TIMES: usize = 4096;

pub struct Replayed<'a> {
    pub outcomes: &'a TaskScores<'a>,
    pub sample: TaskSample<'a>,
    pub baselines: Vec<Baseline>,
    /// Times alone of the task's requests, ascending. Empty unless the cases can be ranked likewise.
    pub logged_times: Vec<f32>,
}

impl<'a> Replayed<'a> {
    /// `task` is the place of the outcomes' task in the config.
    pub fn new(
        config: &'a Config,
        capacity: &Capacity,
        history: &History,
        task: usize,
        outcomes: &'a TaskScores<'a>,
    ) -> Result<Self> {
        let columns = Columns::of_cases(capacity, outcomes.task);
        let mut baselines = Vec::new();
        for case in &outcomes.cases {
            let measures = columns.read(&Scope::of_row(case.load_row()?.row()));
            let measures = measures.map_err(|error| at_case(error, case))?;
            let logged = measures
                .service
                .map(|time| f64::from(time) * history.alone_over_logged);
            let modelled = history.speed.zip(measures.tokens);
            baselines.push(Baseline {
                alone: logged.or(modelled.map(|(speed, tokens)| speed::seconds(speed, tokens))),
                tokens: measures.tokens,
            });
        }

        let mut logged_times = logged_times(history, task);
        let total: f64 = logged_times.iter().copied().map(f64::from).sum();
        let mean = (total > 0.0).then(|| total / logged_times.len() as f64);
        if baselines.iter().all(|baseline| baseline.alone.is_none()) {
            logged_times.clear();
        }
        for baseline in &mut baselines {
            baseline.alone = baseline.alone.or(mean);
        }
        Ok(Self {
            outcomes,
            sample: TaskSample {
                estimator: Estimator::new(outcomes, outcomes.baseline, config.compare.level),
                weights: outcomes.cases.iter().map(|case| case.weight).collect(),
            },
            baselines,
            logged_times,
        })
    }

    /// An arm's outcomes on this task, unless it answered no case.
    pub fn answers_of(&self, arm: &str) -> Option<&'a [Outcome]> {
        let answers = self.outcomes.of_arm(arm);
        answers.iter().any(Result::is_ok).then_some(answers)
    }

    /// For each case that production's model was asked again: its logged time, and its time then.
    fn retimed(&self, production: &str) -> Vec<(f64, f64)> {
        let control = self.outcomes.task.control.as_ref();
        let is_control = control.is_some_and(|control| control.arm == production);
        let own = self.answers_of(production);
        let pair = |(case, baseline): (usize, &Baseline)| {
            let rerun = self.outcomes.control().get(case).filter(|_| is_control);
            let answer = rerun.or(own.map(|own| &own[case]))?.as_ref().ok()?;
            baseline.alone.zip(answer.usage.latency)
        };
        self.baselines.iter().enumerate().filter_map(pair).collect()
    }
}

/// How many times longer production's model took in the log than in the replay.
pub fn logged_over_replayed(replays: &[Option<Replayed<'_>>], production: &str) -> Option<f64> {
    let pairs = replays
        .iter()
        .flatten()
        .flat_map(|task| task.retimed(production));
    let (logged, replayed) = pairs.fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
    (replayed > 0.0).then(|| logged / replayed)
}

/// The model calls behind an answer, each with the arm that took it.
pub fn calls<'a>(arm: &'a str, answer: &'a Score) -> Vec<(&'a str, &'a Usage)> {
    if answer.route.steps.is_empty() {
        return vec![(arm, &answer.usage)];
    }
    answer
        .route
        .steps
        .iter()
        .map(|step| (step.arm.as_str(), &step.usage))
        .collect()
}

pub fn tokens_of(usage: &Usage) -> Option<Tokens> {
    Some(Tokens {
        prompt: usage.prompt_tokens? as f32,
        completion: usage.completion_tokens? as f32,
    })
}

/// Times evenly spaced by weight through the task's traffic, or through all if the task has none.
fn logged_times(history: &History, task: usize) -> Vec<f32> {
    let is_own = |own: Option<u16>| own == Some(task as u16);
    let has_any = history.requests.iter().any(|request| is_own(request.task));
    let rows = || {
        let rows = history.requests.iter().zip(&history.alone);
        rows.filter(move |(request, _)| is_own(request.task) || !has_any)
    };
    let total: f64 = rows().map(|(request, _)| f64::from(request.weight)).sum();
    let (mut picked, mut passed) = (Vec::new(), 0.0);
    for (request, alone) in rows() {
        passed += f64::from(request.weight);
        picked.resize(
            (passed / total * LOGGED_TIMES as f64).round() as usize,
            *alone,
        );
    }
    picked.sort_by(f32::total_cmp);
    picked
}
