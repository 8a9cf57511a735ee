//! The requests, tokens, time and money that are still to be spent.

use indexmap::IndexMap;

use crate::config::{Arm, Config, Endpoint, SpeedSource};
use crate::endpoint::{DEFAULT_CONCURRENCY, tokens_in};
use crate::records::plan::{ArmCost, Effort};
use crate::records::{Request, Usage};
use crate::scoring::{Outcome, Score, TaskScores};
use crate::verdict::{self, Next, Pace};

pub fn of_run<'a>(
    config: &'a Config,
    tasks: &'a [TaskScores<'a>],
    requests: &[Request],
) -> Vec<ArmCost> {
    let mut costs: IndexMap<(&str, bool), ArmCost> = IndexMap::new();
    for scores in tasks {
        for (arm, endpoint) in config.endpoints_for(scores.task) {
            let each = one_request(scores, requests, arm, endpoint);
            for work in work_of(scores, arm) {
                let cost = costs.entry((&arm.name, work.control)).or_insert(ArmCost {
                    arm: arm.name.clone(),
                    control: work.control,
                    stored: 0,
                    to_ask: Effort::NONE,
                    is_open_ended: false,
                });
                cost.stored += work.stored;
                cost.to_ask = cost.to_ask.plus(work.wanted - work.stored, each);
                cost.is_open_ended |= work.is_open_ended;
            }
        }
    }
    if let Some(budget) = config.compare.max_cases() {
        let pace = Pace {
            least: 1,
            doubles: false,
        };
        let goes_on =
            |arm: &String| matches!(verdict::next_step(config, tasks, arm, pace), Next::Ask(..));
        let open = Vec::from_iter(config.compare.candidates.iter().filter(|arm| goes_on(arm)));
        for cost in costs.values_mut().filter(|it| !it.control) {
            let is_settled = open.is_empty()
                || config.compare.candidates.contains(&cost.arm) && !open.contains(&&cost.arm);
            cost.to_ask = cost.to_ask.at_most(if is_settled {
                0
            } else {
                (budget as u64).saturating_sub(cost.stored).max(1)
            });
        }
    }
    costs.sort_by(|a, _, b, _| a.1.cmp(&b.1));
    costs.into_values().collect()
}

/// Without the control's reruns.
pub fn of_more_cases(
    config: &Config,
    scores: &TaskScores<'_>,
    requests: &[Request],
    cases: u64,
) -> Effort {
    let mut effort = Effort::NONE;
    for (arm, endpoint) in config.endpoints_for(scores.task) {
        if work_of(scores, arm).iter().any(|work| !work.control) {
            effort = effort.plus(cases, one_request(scores, requests, arm, endpoint));
        }
    }
    effort
}

/// The answers that an endpoint owes on one task, in one role.
struct Work {
    control: bool,
    wanted: u64,
    stored: u64,
    is_open_ended: bool,
}

fn work_of(scores: &TaskScores<'_>, arm: &Arm) -> Vec<Work> {
    let reruns = scores.reruns.get(arm.name.as_str());
    let cases = scores.cases.len() as u64;
    let mut work = Vec::new();
    match column(scores, arm) {
        Some(answers) => work.push(Work {
            control: false,
            wanted: cases,
            stored: answers.iter().flatten().count() as u64,
            is_open_ended: false,
        }),
        None if reruns.is_some() => {}
        // It is part of a pipeline, whose answers decide how often it is called.
        None => work.push(Work {
            control: false,
            wanted: cases,
            stored: 0,
            is_open_ended: true,
        }),
    }
    if let Some(reruns) = reruns {
        let task = scores.task;
        let takes_disagreements = task.is_base_arm(&arm.name)
            || task
                .control
                .iter()
                .any(|it| it.arm == arm.name && it.disagreements);
        let reruns = reruns.wanted.iter().zip((0..).map(|case| reruns.get(case)));
        let reruns: Vec<_> = reruns.filter(|(is_wanted, _)| **is_wanted).collect();
        let stored = reruns.iter().filter(|(_, it)| matches!(it, Some(Ok(_))));
        let some_unanswered = scores
            .candidates
            .values()
            .flat_map(|it| &it.outcomes)
            .any(Result::is_err);
        work.push(Work {
            control: true,
            wanted: reruns.len() as u64,
            stored: stored.count() as u64,
            is_open_ended: takes_disagreements && some_unanswered,
        });
    }
    work
}

/// An arm's answers as a candidate or as the reference.
fn column<'a>(scores: &'a TaskScores<'_>, arm: &Arm) -> Option<&'a [Outcome]> {
    Some(scores.of_arm(&arm.name)).filter(|own| !own.is_empty())
}

/// Each figure comes from the best witness at hand: the arm's own stored answers, then its `speed`,
/// then the log, and for tokens the length of the text.
fn one_request(
    scores: &TaskScores<'_>,
    requests: &[Request],
    arm: &Arm,
    endpoint: &Endpoint,
) -> Effort {
    let reruns = scores
        .reruns
        .get(arm.name.as_str())
        .into_iter()
        .flat_map(|it| it.asked());
    let own = column(scores, arm).into_iter().flatten().chain(reruns);
    let own: Vec<&Score> = own.flatten().collect();
    let logged: Vec<&Score> = scores.logged().iter().flatten().collect();
    let usual = |answers: &[&Score], figure: fn(&Usage) -> Option<f64>| {
        mean(answers.iter().filter_map(|it| figure(&it.usage)))
    };
    let reported = |figure| usual(&own, figure).or_else(|| usual(&logged, figure));

    let bodies = (requests.iter()).filter(|it| it.arm == arm.name && it.task == scores.task.name);
    let prompt_tokens = reported(|usage| Some(usage.prompt_tokens? as f64))
        .or_else(|| mean(bodies.map(|request| tokens_in(request.body.bytes()) as f64)))
        .unwrap_or(0.0);
    // Another model's prompt cache says nothing of this one's.
    let cached_tokens =
        usual(&own, |usage| Some(usage.cached_tokens.unwrap_or(0) as f64)).unwrap_or(0.0);
    let texts = own.iter().chain(&logged);
    let completion_tokens = reported(|usage| Some(usage.completion_tokens? as f64))
        .or_else(|| mean(texts.map(|answer| tokens_in(answer.bytes) as f64)))
        .unwrap_or(0.0);

    let by_speed = match &arm.hardware.speed {
        Some(SpeedSource::Given(speed)) => {
            Some(prompt_tokens / speed.prefill + completion_tokens / speed.decode)
        }
        _ => None,
    };
    let latency = usual(&own, |usage| usage.latency)
        .or(by_speed)
        .or_else(|| usual(&logged, |usage| usage.latency));
    let concurrency = endpoint.concurrency.unwrap_or(DEFAULT_CONCURRENCY) as f64;
    let pace = |amount: f64, per_minute: Option<std::num::NonZeroU32>| {
        per_minute.map_or(0.0, |limit| 60.0 * amount / f64::from(limit.get()))
    };
    let slowest_limit = pace(1.0, endpoint.requests_per_minute).max(pace(
        prompt_tokens + completion_tokens,
        endpoint.tokens_per_minute,
    ));
    Effort {
        requests: 1,
        prompt_tokens,
        completion_tokens,
        seconds: latency.map(|latency| (latency / concurrency).max(slowest_limit)),
        cost: (endpoint.price)
            .map(|price| price.cost(prompt_tokens, cached_tokens, completion_tokens)),
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
