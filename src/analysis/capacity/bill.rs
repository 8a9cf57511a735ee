//! Hosted calls by cause, and what they and the arm's own tokens cost.

use super::history::History;
use super::queue::{Completion, Status};
use super::replayed::{Replayed, calls, tokens_of};
use super::request::Tokens;
use super::traffic::Traffic;
use crate::config::{Arm, Capacity, Config};
use crate::records::capacity::{HostedCalls, TaskCalls};
use crate::records::{LOGGED, Usage};
use crate::scoring;
use crate::stats::Bounded;
use crate::util::error::Result;

/// What one served request brings on, on average.
#[derive(Debug, Clone, Copy, Default)]
struct Rates {
    invalid: Bounded,
    review: Bounded,
    stage: Bounded,
    token_cost: Bounded,
}

/// An arm's rates for each task, and last for the requests that are in none.
pub struct CostModel<'a> {
    config: &'a Config,
    rates: Vec<Rates>,
    replayed: Vec<bool>,
    fallback_cost: Option<f64>,
}

pub struct Bill {
    pub hosted: HostedCalls,
    pub hosted_per_day: Bounded,
    /// The cost is unknown without a `fallback_cost`.
    pub cost_per_request: Option<Bounded>,
}

impl<'a> CostModel<'a> {
    pub fn new(
        arm: &str,
        config: &'a Config,
        capacity: &Capacity,
        history: &History,
        replays: &[Option<Replayed<'_>>],
    ) -> Result<Self> {
        let answered = replays.iter().map(Option::as_ref).chain([None]);
        let answered = Vec::from_iter(answered.map(|it| Some((it?, it?.answers_of(arm)?))));
        let replayed: Vec<bool> = answered.iter().map(Option::is_some).collect();
        // Where some tasks were put to the arm, the other requests stay with production's model.
        let is_replayed = replayed.contains(&true);
        let plain_arm = if is_replayed { LOGGED } else { arm };
        let plain = plain_rates(history, capacity.arm(&config.arms, plain_arm));
        let mut rates = Vec::new();
        for answered in answered {
            let mut own = match answered {
                Some((replay, answers)) => replayed_rates(arm, config, capacity, replay, answers)?,
                None => plain,
            };
            if arm == LOGGED {
                (own.stage, own.token_cost) = (plain.stage, plain.token_cost);
            }
            rates.push(own);
        }
        Ok(Self {
            config,
            rates,
            replayed,
            fallback_cost: capacity.fallback_cost,
        })
    }

    /// Every request that is not served goes to the hosted model.
    pub fn bill(&self, served: &[f64], overflow: Bounded, requests_per_day: f64) -> Bill {
        let per_served = |rate: fn(&Rates) -> Bounded| {
            let terms = self.rates.iter().zip(served);
            terms.fold(Bounded::default(), |sum, (it, share)| {
                sum + rate(it) * *share
            })
        };
        let per_request = |if_not_served: f64, if_served: Bounded| {
            let mixed = |overflow: f64| {
                Bounded::exact(overflow * if_not_served) + if_served * (1.0 - overflow)
            };
            let ends = mixed(overflow.low).covering(mixed(overflow.high));
            mixed(overflow.value).covering(ends)
        };
        let fallbacks = per_served(|rates| rates.invalid + rates.review);
        let stage = per_served(|rates| rates.stage);
        let hosted_per_day = per_request(1.0, fallbacks + stage) * requests_per_day;
        let cost = |price| per_request(price, fallbacks * price + per_served(|r| r.token_cost));

        let served_per_day = requests_per_day * (1.0 - overflow.value);
        let of_task = |(task, name): (usize, &String)| {
            let (rates, served) = (self.rates[task], served[task] * served_per_day);
            let calls = TaskCalls {
                invalid: rates.invalid.value * served,
                review: rates.review.value * served,
            };
            self.replayed[task].then(|| (name.clone(), calls))
        };
        let is_replayed = self.replayed.contains(&true);
        let if_known = |rate| is_replayed.then(|| per_served(rate).value * served_per_day);
        let tasks = self.config.tasks.keys().enumerate();
        Bill {
            hosted: HostedCalls {
                total: hosted_per_day.value,
                overflow: overflow.value * requests_per_day,
                invalid: if_known(|rates| rates.invalid),
                review: if_known(|rates| rates.review),
                stage: stage.value * served_per_day,
                tasks: tasks.filter_map(of_task).collect(),
            },
            hosted_per_day,
            cost_per_request: self.fallback_cost.map(cost),
        }
    }

    /// Each task's share of the served requests, in the order of the rates.
    pub fn served_mix(
        &self,
        history: &History,
        traffic: &Traffic,
        completions: &[Completion],
    ) -> Vec<f64> {
        let mut served = vec![0.0; self.rates.len()];
        for (row, completion) in traffic.rows.iter().zip(completions) {
            let task = history.requests[*row as usize].task;
            let task = task.map_or(self.rates.len() - 1, usize::from);
            served[task] += f64::from(completion.outcome == Status::Served);
        }
        let total = served.iter().sum::<f64>().max(1.0);
        served.into_iter().map(|count| count / total).collect()
    }
}

/// The rates without a replay, from the arm's price on the logged tokens.
fn plain_rates(history: &History, arm: Option<&Arm>) -> Rates {
    let rows = history.requests.iter().zip(&history.tokens);
    let costs =
        rows.filter_map(|(request, tokens)| Some(f64::from(request.weight) * cost(arm?, *tokens)?));
    let token_cost = costs.fold(0.0, |sum, cost| sum + cost) / history.population();
    let is_hosted = arm.is_some_and(|arm| arm.hardware.hosted);
    Rates {
        stage: Bounded::exact(f64::from(is_hosted)),
        token_cost: Bounded::exact(token_cost),
        ..Rates::default()
    }
}

fn cost(arm: &Arm, tokens: Tokens) -> Option<f64> {
    let price = arm.endpoint()?.price?;
    Some(price.cost(tokens.prompt.into(), 0.0, tokens.completion.into()))
}

fn replayed_rates(
    arm: &str,
    config: &Config,
    capacity: &Capacity,
    replay: &Replayed<'_>,
    answers: &[scoring::Outcome],
) -> Result<Rates> {
    // The mean over the answers of an amount that each call behind an answer has.
    let per_answer = |amount: fn(&Arm, &Usage) -> Option<f64>| {
        let total = |answer: &scoring::Outcome| {
            let calls = calls(arm, answer.as_ref().ok()?).into_iter();
            let amounts = calls
                .filter_map(|(callee, usage)| amount(capacity.arm(&config.arms, callee)?, usage));
            Some(amounts.fold(0.0, |sum, amount| sum + amount))
        };
        replay
            .sample
            .mean(&Vec::from_iter(answers.iter().map(total)))
    };
    let invalid = answers.iter().map(|it| Some(!it.as_ref().ok()?.is_valid()));
    let mut rates = Rates {
        invalid: replay.sample.rate(invalid),
        review: Bounded::default(),
        stage: per_answer(|arm, _| arm.hardware.hosted.then_some(1.0)),
        token_cost: per_answer(|arm, usage| cost(arm, tokens_of(usage)?)),
    };
    if capacity.review.contains_key(&replay.outcomes.task.name) {
        let escalated = answers
            .iter()
            .map(|answer| Some(answer.as_ref().ok()?.is_escalated));
        rates.review = replay.sample.rate(escalated);
    }
    Ok(rates)
}
